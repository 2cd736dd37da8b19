package traffic

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/weir-rls/weir/internal/offline/sandbox"
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/policy"
)

// The fields that tell how a request ended.
const (
	duration   = "duration"
	durationMS = "duration_ms"
	// requestTime is nginx's, in seconds. The time on its line is the request's end.
	requestTime = "request_time"
	usage       = "usage"
	usageIn     = "usage_in"
	usageOut    = "usage_out"
)

// Ending is what is known of a request once it has been answered.
type Ending struct {
	// Status is that of the response, or 0.
	Status int
	// Duration is 0, and Timed false, if the line gives none.
	Duration time.Duration
	Timed    bool
	Usage    []Usage
	// Partial is set if the usage is only a part of the whole.
	Partial bool
	// loggedAtEnd is set if the line's time is that of the request's end.
	loggedAtEnd bool
}

// Usage is the hits of one report. Its kind may be empty.
type Usage struct {
	Kind string
	Hits uint64
}

// OptionsFor reads the fields that policies can use. A policy may be nil.
func OptionsFor(policies ...*policy.Policy) Options {
	options := Options{Known: Known(policies...)}
	for _, p := range policies {
		if p != nil && slices.ContainsFunc(p.Limits, func(l *policy.Limit) bool { return l.Hold != nil || l.Counts == policy.TokensReport }) {
			options.Endings = true
			options.Known = append(options.Known, duration, durationMS, requestTime, usage, usageIn, usageOut)
		}
	}
	return options
}

// note passes over a field that says nothing of the ending.
func (s *setter) note(e *Event, name, value string) error {
	if name != status && !s.endings || value == "" || value == "-" {
		return nil
	}
	switch name {
	case status:
		// Other text gives 0, since a policy may have an attribute of its own that is called status.
		e.Status, _ = strconv.Atoi(strings.TrimSuffix(value, ".0"))
	case duration, durationMS, requestTime:
		return e.noteDuration(name, value)
	case usage:
		return e.addUsage("", value)
	case usageIn, usageOut:
		return e.addUsage(strings.TrimPrefix(name, "usage_"), value)
	}
	return nil
}

func (e *Ending) noteDuration(name, value string) error {
	text := value
	switch {
	case name == requestTime:
		text, e.loggedAtEnd = value+"s", true
	// Envoy writes whole milliseconds. A fraction is some other server's, which may mean seconds.
	case name == durationMS, strings.Trim(value, "0123456789") == "":
		text = value + "ms"
	}
	length, err := policy.ParseDuration(text)
	if err != nil || length < 0 || length > algorithm.MaxWindow.Duration() {
		return fmt.Errorf("%s is %s; write a duration in whole milliseconds, or with its unit as in 1.5s", name, sandbox.Printable(value))
	}
	e.Duration, e.Timed = length, true
	return nil
}

func (e *Ending) addUsage(kind, value string) error {
	hits, err := parseCount(usage, value)
	e.Usage = append(e.Usage, Usage{kind, hits})
	return err
}

// readUsage takes hits by kind, and also the usage that OpenAI's and Anthropic's answers hold.
func (e *Ending) readUsage(kinds gjson.Result) (err error) {
	kinds.ForEach(func(key, value gjson.Result) bool {
		switch kind, text := key.Str, textOf(value); {
		case text == "", text == "-", value.Type == gjson.JSON, kind == "total_tokens", kind == "service_tier":
		case kind == "partial":
			e.Partial = value.Bool()
		case kind == "prompt_tokens", strings.HasSuffix(kind, "input_tokens"):
			err = cmp.Or(err, e.addUsage(policy.InputKind, text))
		case kind == "completion_tokens", kind == "output_tokens":
			err = cmp.Or(err, e.addUsage("out", text))
		default:
			err = cmp.Or(err, e.addUsage(kind, text))
		}
		return true
	})
	return err
}

// moveToStart makes the event's time that of the request's start.
func (e *Event) moveToStart() {
	if e.loggedAtEnd {
		e.At = e.At.Add(-e.Duration)
	}
}
