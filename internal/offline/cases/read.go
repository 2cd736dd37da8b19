package cases

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/weir-rls/weir/internal/offline/traffic"
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
)

// The bounds of a file, and of the requests and the time of one case.
const (
	MaxFileBytes = 1 << 20
	maxRequests  = 1_000_000
	maxSteps     = 100_000
	maxElapsed   = algorithm.MaxWindow
)

// defaultStart begins a year, a month and a week, so every calendar window is whole.
var defaultStart = time.Date(2024, time.January, 1, 0, 0, 0, 0, time.UTC)

// Read returns a policy.Error with every fault in the file.
func Read(name string, data []byte) (cases []*Case, err error) {
	r := &reader{file: name}
	if len(data) > MaxFileBytes {
		return nil, fmt.Errorf("%s is larger than %d MiB; split it", name, MaxFileBytes>>20)
	}
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		top := r.fields(document.Content[0], "the file", "cases", "domain")
		for _, item := range r.list(top["cases"], "cases") {
			cases = append(cases, r.readCase(item, r.text(top["domain"])))
		}
	}
	if len(cases) == 0 && len(r.faults) == 0 {
		return nil, fmt.Errorf("%s holds no cases; list them under \"cases:\"", name)
	}
	return cases, r.faults.Sorted().Err()
}

// reader notes each fault and carries on. Its methods take nil for a field that is absent.
type reader struct {
	file   string
	faults policy.Diagnostics
	// steps counts those read, which aliases can multiply.
	steps int
}

func (r *reader) pos(n *yaml.Node) policy.Pos {
	return policy.Pos{File: r.file, Line: n.Line, Column: n.Column}
}

func (r *reader) errorf(n *yaml.Node, format string, args ...any) {
	r.faults = append(r.faults, policy.Diagnostic{Pos: r.pos(n), Message: fmt.Sprintf(format, args...)})
}

func (r *reader) readCase(n *yaml.Node, domain string) *Case {
	f := r.fields(n, "a case", "name", "domain", "start", "steps")
	c := &Case{Name: r.text(f["name"]), Pos: r.pos(n), domain: cmp.Or(r.text(f["domain"]), domain), start: defaultStart}
	if at := f["start"]; at != nil && (at.Decode(&c.start) != nil || c.start.Year() < 1970 || c.start.Year() > 2200) {
		r.errorf(at, "start must be a time such as 2027-01-31T23:59:00Z")
	}
	var requests int
	var seconds float64
	for _, item := range r.list(f["steps"], "steps") {
		if r.steps++; r.steps > maxSteps {
			r.errorf(n, "the file has more than %d steps; split it", maxSteps)
			return c
		}
		s := r.step(item)
		c.steps, requests, seconds = append(c.steps, s), requests+s.times, seconds+s.wait.Seconds()+float64(s.times)*s.every.Seconds()
	}
	switch {
	case len(r.faults) > 0:
	case c.Name == "":
		r.errorf(n, "name is missing; say what the case shows")
	case !slices.ContainsFunc(c.steps, func(s step) bool { return s.expect != "" }):
		r.errorf(n, "the case expects nothing; give a step an expect")
	case requests > maxRequests || seconds > maxElapsed.Duration().Seconds():
		r.errorf(n, "a case sends at most %d requests, over at most %s", maxRequests, maxElapsed)
	}
	return c
}

func (r *reader) step(n *yaml.Node) step {
	f := r.fields(n, "a step", "send", "times", "every", "hits", "status", "lasts", "usage", "expect", "limit", "wait")
	s := step{
		pos: r.pos(n), wait: r.duration(f["wait"]), every: r.duration(f["every"]), expect: r.text(f["expect"]), limit: r.text(f["limit"]),
		times: r.whole(f["times"], 1, maxRequests), hits: uint64(r.whole(f["hits"], 1, math.MaxInt)),
		ending: traffic.Ending{Status: r.whole(f["status"], 100, 599), Duration: r.duration(f["lasts"]), Usage: r.usage(f["usage"])},
	}
	var verdicts []string
	for verdict := range engine.Verdict(engine.Verdicts) {
		verdicts = append(verdicts, verdict.String())
	}
	switch {
	case f == nil:
	case f["send"] == nil && (f["wait"] == nil || len(f) > 1):
		r.errorf(n, "send is missing; a step sends a request, or only waits")
	case f["send"] != nil && f["wait"] != nil:
		r.errorf(n, "a step sends or waits, and not both; make the wait a step of its own")
	case f["expect"] != nil && !slices.Contains(verdicts, s.expect):
		r.errorf(f["expect"], "expect cannot be %q; %s", s.expect, policy.Choices(s.expect, verdicts))
	case s.limit != "" && (s.expect == "" || s.expect == engine.Allow.String()):
		r.errorf(f["limit"], "limit names the one that delays, challenges or refuses; expect one of those")
	case f["send"] != nil:
		s.send, s.times = r.attributes(f["send"]), max(s.times, 1)
	}
	return s
}

// usage reads hits, or hits for each kind.
func (r *reader) usage(n *yaml.Node) (usage []traffic.Usage) {
	if n == nil {
		return nil
	}
	kinds := map[string]*yaml.Node{"": n}
	if n.Kind == yaml.MappingNode {
		kinds = r.fields(n, "usage")
	}
	for _, kind := range slices.Sorted(maps.Keys(kinds)) {
		usage = append(usage, traffic.Usage{Kind: kind, Hits: uint64(r.whole(kinds[kind], 0, math.MaxInt))})
	}
	return usage
}

// attributes keeps each value as it was written, so that +1202 is not a number.
func (r *reader) attributes(n *yaml.Node) (entries []policy.Entry) {
	f := r.fields(n, "send")
	for _, key := range slices.Sorted(maps.Keys(f)) {
		values := []*yaml.Node{f[key]}
		if f[key].Kind == yaml.SequenceNode {
			values = r.list(f[key], key)
		}
		for _, value := range values {
			if value.ShortTag() != "!!null" {
				entries = append(entries, policy.Entry{Key: key, Value: r.text(value)})
			}
		}
	}
	return entries
}

// fields reads a mapping. If any keys are named, it may have no others.
func (r *reader) fields(n *yaml.Node, what string, known ...string) map[string]*yaml.Node {
	var values map[string]yaml.Node
	if n.Kind != yaml.MappingNode {
		r.errorf(n, "%s must be a mapping, such as {key: value}", what)
		return nil
	} else if err := n.Decode(&values); err != nil {
		r.errorf(n, "%s", strings.Join(strings.Fields(err.Error()), " "))
		return nil
	}
	f := map[string]*yaml.Node{}
	for key, value := range values {
		if len(known) > 0 && !slices.Contains(known, key) {
			r.errorf(&value, "%s has no field %q; %s", what, key, policy.Choices(key, known))
			return nil
		}
		f[key] = cmp.Or(value.Alias, &value)
	}
	return f
}

func (r *reader) list(n *yaml.Node, what string) (items []*yaml.Node) {
	if n == nil {
		return nil
	} else if n.Kind != yaml.SequenceNode {
		r.errorf(n, `%s must be a list; start each item with "- "`, what)
		return nil
	}
	for _, item := range n.Content {
		items = append(items, cmp.Or(item.Alias, item))
	}
	return items
}

func (r *reader) text(n *yaml.Node) string {
	if n == nil {
		return ""
	} else if n.Kind != yaml.ScalarNode {
		r.errorf(n, "this must be a single value; put text with braces in quotes")
	}
	return n.Value
}

func (r *reader) whole(n *yaml.Node, least, most int) int {
	if n == nil {
		return 0
	}
	number, err := strconv.Atoi(strings.ReplaceAll(n.Value, "_", ""))
	if err != nil || number < least || number > most {
		r.errorf(n, "this must be a whole number from %d to %d", least, most)
		return 0
	}
	return number
}

func (r *reader) duration(n *yaml.Node) time.Duration {
	if n == nil {
		return 0
	}
	length, err := policy.ParseDuration(n.Value)
	if err != nil {
		r.errorf(n, "this %v", err)
	} else if length < 0 {
		r.errorf(n, "the clock does not go back")
	}
	return length
}
