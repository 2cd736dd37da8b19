// Package history remembers when callers were delayed, challenged, refused or banned, so that any replica can say why.
// A decision only adds to a tally in memory. The tallies are saved in the background, under hashes of the callers' attributes.
package history

import (
	"cmp"
	"context"
	"hash/maphash"
	"time"

	"github.com/weir-rls/weir/internal/serving/record"
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/store"
)

const (
	// Kept is how long an entry lasts.
	Kept = 2 * algorithm.Day
	// MinMiB, DefaultMiB and MaxMiB are the sizes that the history may have in the store.
	MinMiB, DefaultMiB, MaxMiB = 16, 64, 1024
)

// Options configures a history. Only Records is required.
type Options struct {
	Records store.Records
	MiB     int
	// Shadow says that the service answers OK whatever the verdict.
	Shadow bool
	Clock  func() time.Time
}

// History is an engine.Observer.
type History struct {
	options Options
	seed    maphash.Seed
	tallies tallies
	unsaved record.Backlog
}

// New returns a history, which saves nothing until Save is called.
func New(options Options) *History {
	options.MiB = cmp.Or(options.MiB, DefaultMiB)
	if options.Clock == nil {
		options.Clock = time.Now
	}
	return &History{options: options, seed: maphash.MakeSeed()}
}

// SetPolicy implements engine.Observer. Entries name their limits, so they outlast a policy.
func (*History) SetPolicy(*policy.Policy) {}

// Observe implements engine.Observer.
func (h *History) Observe(_ context.Context, d *engine.Decision) {
	if d.Verdict == engine.Allow && d.ShadowVerdict == engine.Allow || d.Err != nil || d.Report {
		return
	}
	explained := d.Verdict == engine.Allow
	for i := range d.Outcomes {
		o := &d.Outcomes[i]
		gave := o.Decisive && o.Verdict == d.Verdict && d.Verdict != engine.Allow
		if explained = explained || gave; gave || o.WouldAct {
			h.note(d, o, cause{o.Limit.Name, verdictOf(o.Verdict, o.BannedFor > 0), o.WouldAct || h.options.Shadow, o.Degraded})
		}
	}
	if !explained {
		h.note(d, nil, cause{limit: d.Reason, verdict: verdictOf(d.Verdict, d.Reason == engine.ReasonBanned), shadow: h.options.Shadow})
	}
}

// note counts a call under each of its subjects. The outcome is nil if no limit gave the verdict.
func (h *History) note(d *engine.Decision, o *engine.Outcome, why cause) {
	now := d.Now
	if now == 0 {
		now = algorithm.At(h.options.Clock())
	}
	var bannedUntil algorithm.Millis
	if o != nil && o.BannedFor > 0 {
		bannedUntil = now + o.BannedFor
	}
	var buffer [maxSubjects]policy.Entry
	for i, subject := range subjectsOf(buffer[:0], d, o) {
		key := maphash.Comparable(h.seed, tallyKey{d.Domain.Name, subject, why, now / algorithm.Minute})
		seen := stop{cause: why, first: now, last: now, calls: 1, bannedUntil: bannedUntil, preferred: i == 0 && !isAddress(subject.Key)}
		h.tallies.add(key, &seen, func() {
			seen.subject, seen.signals = subjectID(d.Domain, subject), signalsOf(d)
			if o != nil {
				seen.used, seen.capacity, seen.cost = o.Before, o.Capacity, o.Cost
			}
		})
	}
}

// tallyKey is what the calls of one tally have in common.
type tallyKey struct {
	domain  string
	subject policy.Entry
	cause   cause
	minute  algorithm.Millis
}
