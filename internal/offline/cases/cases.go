// Package cases tests a policy: it sends the requests of written cases on a virtual clock, and compares the verdicts.
package cases

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weir-rls/weir/internal/offline/sandbox"
	"github.com/weir-rls/weir/internal/offline/simulate"
	"github.com/weir-rls/weir/internal/offline/traffic"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
)

// counterMark in a value stands for the number of the request within its step, from 1.
const counterMark = "{n}"

// Case is a story that starts with nothing counted.
type Case struct {
	Name   string
	Pos    policy.Pos
	domain string
	start  time.Time
	steps  []step
}

// step waits, and then sends a request a number of times, which may be none.
type step struct {
	pos         policy.Pos
	wait, every time.Duration
	send        []policy.Entry
	times       int
	hits        uint64
	ending      traffic.Ending
	// expect is empty if any verdict will do, and limit if any limit will.
	expect, limit string
}

// Failure is the first request of a case that got another verdict than expected.
type Failure struct {
	Pos                 policy.Pos
	Case, Expected, Got string
	// Request is its number among the step's Requests.
	Request, Requests int
}

func (f *Failure) String() string {
	which := ""
	if f.Requests > 1 {
		which = fmt.Sprintf(" on request %d of %d", f.Request, f.Requests)
	}
	return fmt.Sprintf("%s: %s: expected %s, got %s%s", f.Pos, f.Case, f.Expected, f.Got, which)
}

// Run returns nil if the case passes. It fails for a case that does not fit the policy.
func (c *Case) Run(ctx context.Context, p *policy.Policy, geography policy.Geography) (failure *Failure, err error) {
	domain, err := p.Domain(c.domain)
	if err != nil {
		return nil, fmt.Errorf("%s: %s", c.Pos, strings.Replace(err.Error(), "with --domain", "with domain:", 1))
	}
	answered := make([]int, len(c.steps))
	options := simulate.Options{Policy: p, Domain: domain.Name, Sandbox: sandbox.Options{Geography: geography, Suppose: true}}
	options.Observe = func(seen simulate.Observation) {
		if seen.FollowUp || failure != nil {
			return
		}
		s, d := &c.steps[seen.Event.Line], seen.Decision
		if answered[seen.Event.Line]++; s.expect != "" && (s.expect != d.Verdict.String() || s.limit != "" && !gave(d, s.limit)) {
			failure = &Failure{s.pos, c.Name, by(s.expect, s.limit), describe(d), answered[seen.Event.Line], s.times}
		}
	}
	_, err = simulate.Replay(ctx, &requests{steps: c.steps, now: c.start}, options)
	return failure, err
}

// gave reports whether a limit gave the verdict. Several may have at once.
func gave(d *engine.Decision, limit string) bool {
	return d.Reason == limit || slices.ContainsFunc(d.Outcomes, func(o engine.Outcome) bool { return o.Decisive && o.Verdict == d.Verdict && o.Limit.Name == limit })
}

func by(verdict, limit string) string {
	if limit == "" {
		return verdict
	}
	return verdict + " by " + limit
}

// describe words a verdict, with the likely reason for an allow that was not expected.
func describe(d *engine.Decision) string {
	got := by(d.Verdict.String(), d.Reason)
	held := slices.IndexFunc(d.Outcomes, func(o engine.Outcome) bool { return o.Held > 0 && o.Limit.Name == d.Reason })
	switch {
	case d.ShadowVerdict > d.Verdict:
		return fmt.Sprintf("%s (%s would %s, but is in shadow)", got, d.ShadowReason, d.ShadowVerdict)
	case held >= 0:
		return fmt.Sprintf("%s (%s of %s is held by requests that have not ended)", got, d.Outcomes[held].Held, d.Outcomes[held].Capacity)
	case d.Listing == policy.Allowed:
		return got + " (by the allow list)"
	case d.Verdict == engine.Allow && len(d.Outcomes) == 0:
		return got + " (no limit applies; weir explain says why)"
	default:
		return got
	}
}

// Misspelt warns of each attribute that the policy does not read and that is nearly one that it does.
// A case that expects an allow would pass for that reason alone.
func (c *Case) Misspelt(p *policy.Policy) (warnings policy.Diagnostics) {
	known := traffic.Known(p)
	for _, s := range c.steps {
		for _, entry := range s.send {
			if nearest, found := policy.Nearest(entry.Key, known); found && !slices.Contains(known, entry.Key) {
				warnings = append(warnings, policy.Diagnostic{Pos: s.pos, Warning: true, Message: fmt.Sprintf("the policy does not read %q; did you mean %q?", entry.Key, nearest)})
			}
		}
	}
	return warnings
}

// requests reads steps as traffic. An event's Line is the index of its step.
type requests struct {
	steps       []step
	now         time.Time
	index, sent int
}

func (r *requests) Read(e *traffic.Event) error {
	for ; r.index < len(r.steps); r.index, r.sent = r.index+1, 0 {
		s := &r.steps[r.index]
		if r.sent == 0 {
			r.now = r.now.Add(s.wait)
		} else if r.sent < s.times {
			r.now = r.now.Add(s.every)
		}
		if r.sent == s.times {
			continue
		}
		r.sent++
		*e = traffic.Event{Line: r.index, At: r.now, Hits: s.hits, Ending: s.ending, Explicit: true, Attributes: e.Attributes[:0]}
		for _, entry := range s.send {
			e.Attributes = append(e.Attributes, policy.Entry{Key: entry.Key, Value: strings.ReplaceAll(entry.Value, counterMark, strconv.Itoa(r.sent))})
		}
		return nil
	}
	return io.EOF
}
