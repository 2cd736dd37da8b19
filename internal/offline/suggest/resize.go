package suggest

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/weir-rls/weir/internal/offline/simulate"
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
)

// resizer changes the sizes of a policy's limits, and nothing else.
type resizer struct {
	Options
	// limits is in the policy's order.
	limits []*resized
	// estimates holds those of each hold that has yet to end.
	estimates map[string][]estimate
}

// estimate is what a limit's meter was charged for a request that runs.
type estimate struct {
	limit *resized
	key   uint64
	at    algorithm.Millis
	cost  float64
}

// resized is one limit. Its quota is 0 if it keeps its size.
type resized struct {
	*policy.Limit
	meter *meter
	// counted holds the values that a distinct limit has met since its window began.
	counted map[[2]uint64]bool
	window  algorithm.Millis
	// reported is set once a report has been charged to the limit.
	reported bool
	// onlyMeters is set for a shadow that keeps usage. With a size and --enforce, it would become a quota.
	onlyMeters bool

	comment      []string
	quota, burst float64
}

func (r *resizer) survey() (*policy.Policy, error) {
	survey, err := r.compile(r.Files)
	if err != nil {
		return nil, err
	}
	r.estimates = map[string][]estimate{}
	for _, limit := range survey.Limits {
		window := limit.Rule.Window
		if limit.Rule.Kind == algorithm.TokenBucket {
			// Over a shorter time, a bucket's use is its burst.
			window.Length = max(window.Length, algorithm.Minute)
		}
		r.limits = append(r.limits, &resized{Limit: limit, meter: newMeter(window, limit.Rule.Kind.Fixed() || limit.Rule.Kind.Distinct()),
			onlyMeters: limit.Usage != nil && limit.Shadow && !limit.Domain.Shadow})
		limit.Shadow = true
	}
	return survey, nil
}

// observe meters an estimate for as long as it is held, since the limit must have room for it.
func (r *resizer) observe(seen simulate.Observation) {
	d := seen.Decision
	for _, held := range r.estimates[seen.Ends] {
		if d.ReplacesEstimate(held.limit.Limit) {
			held.limit.meter.takeBack(held.key, held.at, held.cost)
		}
	}
	delete(r.estimates, seen.Ends)
	for i := range d.Outcomes {
		// A limit that counts reports is only checked by other calls.
		if o := &d.Outcomes[i]; o.Limit.Index >= 0 && o.Cost > 0 && o.Quota > 0 && !o.Refund {
			limit := r.limits[o.Limit.Index]
			// A caller whose limit is scaled tenfold needs a tenth of the unscaled one.
			key, cost := xxhash.Sum64String(strings.Join(o.Key, "\x00")), o.Cost.Float()*float64(limit.Quota/o.Quota)
			limit.observe(o, key, seen.At, cost, isFailure(seen.Event.Status) && !d.Report)
			if limit.reported = limit.reported || d.Report; limit.Reserves() && d.Hold != "" {
				r.estimates[d.Hold] = append(r.estimates[d.Hold], estimate{limit, key, seen.At, cost})
			}
		}
	}
}

func (l *resized) observe(o *engine.Outcome, key uint64, at algorithm.Millis, cost float64, failed bool) {
	if l.Distinct != policy.NoAttr {
		if start, _ := l.Rule.Window.Bounds(at); start != l.window || l.counted == nil {
			l.window, l.counted = start, map[[2]uint64]bool{}
		}
		member := [2]uint64{key, binary.LittleEndian.Uint64(o.Member[:])}
		if l.counted[member] || len(l.counted) == maxKeys {
			cost = 0
		} else {
			l.counted[member] = true
		}
	}
	l.meter.add(key, at, cost, failed)
}

func (r *resizer) size(first *simulate.Report, proxy string) (warnings []string, err error) {
	covered := algorithm.Millis(first.Last.Sub(first.First).Milliseconds())
	found := abusers{}
	for _, limit := range r.limits {
		if !limit.Concurrent() {
			found.find(limit.meter, limit.harmless(), limit.byAddress())
		}
	}
	for _, limit := range r.limits {
		if why := limit.whyKept(covered, proxy != ""); why != "" {
			limit.comment = []string{"Kept as it was: " + why + "."}
		} else {
			limit.size(found)
		}
		limit.meter, limit.counted = nil, nil
	}
	if r.Enforce && slices.ContainsFunc(r.limits, func(l *resized) bool { return l.Domain.Shadow }) {
		warnings = append(warnings, "A domain has shadow: true, so its limits stop nobody until you remove that line.")
	}
	if proxy != "" && slices.ContainsFunc(r.limits, (*resized).byAddress) {
		warnings = append(warnings, proxy)
	}
	if warnings = append(warnings, first.Untested...); !slices.ContainsFunc(r.limits, func(l *resized) bool { return l.quota > 0 }) {
		for _, limit := range r.limits[:min(len(r.limits), maxActions)] {
			warnings = append(warnings, limit.Name+": "+limit.comment[0])
		}
		return nil, errors.New(strings.Join(append([]string{"this traffic can size none of the policy's limits"}, warnings...), "\n  "))
	}
	return warnings, nil
}

func (l *resized) byAddress() bool {
	if l.Tree != nil {
		return slices.ContainsFunc(l.Tree.Node.Lineage(), func(n *policy.Node) bool { return n.Key == "remote_address" })
	}
	return l.Domain.Feeds("remote_address", l.By...)
}

// whyKept is empty if the traffic can size the limit.
func (l *resized) whyKept(covered algorithm.Millis, proxy bool) string {
	onSignal := func(clause policy.Clause) bool { return slices.Contains(l.Domain.SignalAttrs(), clause.Attr) }
	switch keys := len(l.meter.keys); {
	case l.Quota == 0:
		return "it has no size"
	case l.onlyMeters:
		return "it is a shadow that keeps usage"
	case l.Concurrent():
		return "how many requests may run at once depends on what serves them"
	case l.Reserves() && keys > 0 && !l.reported:
		return "the traffic has no usage or other report, so only estimates were charged to it"
	case slices.ContainsFunc(l.When, onSignal):
		return "it is for callers whom a signal suspects"
	case keys == 0:
		return "nothing in the traffic was charged to it"
	case proxy && l.byAddress():
		return "the addresses are a proxy's"
	case 4*covered < 3*l.Rule.Window.Length:
		return "the traffic covers less than its window"
	case keys == 1:
		return fmt.Sprintf("with one counter, abusers cannot be told from the rest. Its peak in %s was %.0f", l.meter.windows[ownSpan].Window, l.meter.keys[0].peak(ownSpan))
	case isSparse(l.meter.keys):
		return fmt.Sprintf("too little traffic, %s from %s", count(int(l.meter.requests), "request"), count(keys, "key"))
	default:
		return ""
	}
}

// isGeneral reports whether the limit counts all of a caller's requests.
func (l *resized) isGeneral() bool {
	return len(l.When) == 0 && l.Counts == "" && l.Distinct == policy.NoAttr
}

func (l *resized) harmless() float64 {
	if l.isGeneral() {
		return harmlessRequests
	}
	return harmlessActions
}

// keepFloors keeps a limit from shrinking below the least that a new policy has, since a log may hold no burst that pages need.
func (l *resized) keepFloors() {
	least := 1.0
	switch window := l.Rule.Window.Length; {
	case window >= algorithm.Day:
		least = leastHoursInDay * leastPerHour
	case window >= algorithm.Hour:
		least = leastPerHour
	case window >= algorithm.Minute:
		least = leastPerMinute
	}
	// Where a request costs less than 1, the limit is in another unit, such as money.
	cost := min(l.meter.meanCost(), 1)
	l.quota = max(l.quota, min(roundUp(least*cost), l.Quota.Float()))
	if l.burst > 0 {
		l.burst = max(l.burst, min(roundUp(leastBurst*cost), l.Capacity.Float()))
	}
}

func (l *resized) size(found abusers) {
	// The dearest request must fit, though the traffic had none.
	dearest := l.Weight.Most() / min(l.Scale.LeastPositive(), 1)
	least := max(dearest, l.meter.meanCost()*leastActions/2)
	if l.Reserves() {
		least = max(least, headroom*l.Hold.Reserve.Default*dearest)
	}
	s := newSample(l.meter, found)
	l.comment = []string{fmt.Sprintf("It was %s. %s", l.Summary(l.Quota, l.Capacity), s.census("key"))}
	if l.Rule.Kind == algorithm.TokenBucket {
		l.quota = roundUp(max(s.limit(ownSpan), least) * float64(l.Rule.Window.Length) / float64(s.windows[ownSpan].Length))
		l.burst = roundUp(max(s.limit(burstSpan), least))
		l.comment = append(l.comment, s.percentiles(burstSpan))
	} else {
		l.quota = roundUp(max(s.limit(ownSpan), least))
	}
	if l.isGeneral() {
		l.keepFloors()
	}
	l.comment = append(l.comment, s.percentiles(ownSpan))
	switch {
	case l.Distinct != policy.NoAttr:
		l.quota = min(math.Ceil(l.quota), algorithm.MaxDistinct)
	case l.Tree != nil:
		l.quota, l.burst = min(math.Ceil(l.quota), math.MaxUint32), math.Ceil(l.burst)
	}
}

func (r *resizer) write(shadow bool, stopped func(domain, limit string) string) (files []policy.File, err error) {
	for _, file := range r.Files {
		text, err := newDocument(file)
		if err != nil {
			return nil, err
		}
		for _, limit := range r.limits {
			if limit.Pos.File == file.Name && (limit.Tree == nil || !limit.Tree.Unlimited) {
				if err := limit.write(text, shadow, stopped(limit.Domain.Name, limit.Name)); err != nil {
					return nil, fmt.Errorf("%s: %w", limit.Pos, err)
				}
			}
		}
		files = append(files, policy.File{Name: file.Name, Data: []byte(text.String()), Lists: file.Lists})
	}
	return files, nil
}

// write changes the shadow flag only of a limit that it resizes, since --enforce would never take another out of shadow.
func (l *resized) write(text *document, shadow bool, stopped string) error {
	owner := text.mappingAt(l.Pos)
	sized, quotaField, shadowField := owner, "limit", "shadow"
	if l.Tree != nil {
		owner = text.mappingAt(l.Tree.Node.Pos)
		sized, quotaField, shadowField = valueOf(owner, "rate_limit"), "requests_per_unit", "shadow_mode"
	}
	if owner == nil {
		return errors.New("cannot find this limit to rewrite it; write it out in full, with no alias")
	}
	lines, resize := l.comment, l.quota > 0
	if resize && (isShared(sized) || isShared(valueOf(sized, quotaField)) || isShared(valueOf(sized, "burst"))) {
		resize, lines = false, append(slices.Clip(lines), fmt.Sprintf("Kept as it was, since an anchor shares its size. It would be %s.", amount(l.quota)))
	}
	var err error
	if resize {
		if err = text.set(sized, quotaField, amount(l.quota)); l.burst > 0 {
			err = cmp.Or(err, text.set(sized, "burst", amount(l.burst)))
		}
	}
	if resize && (shadow || valueOf(owner, shadowField) != nil) {
		err = cmp.Or(err, text.set(owner, shadowField, fmt.Sprint(shadow)))
	}
	if resize || !strings.HasSuffix(stopped, "nobody.") {
		lines = append(slices.Clip(lines), stopped)
	}
	text.commentAbove(owner, lines)
	return err
}
