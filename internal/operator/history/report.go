package history

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/weir-rls/weir/internal/serving/record"
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/policy"
)

// Report is a caller's history. api/openapi.yaml says what each field means.
type Report struct {
	Since time.Time `json:"since"`
	// Entries has the latest first.
	Entries []Entry `json:"entries"`
	// Gaps are the times when more callers were stopped than the history holds.
	Gaps []Gap `json:"gaps"`
}

// Entry is a run of calls that one limit gave one verdict.
type Entry struct {
	Of          policy.Entry      `json:"of"`
	Shared      bool              `json:"shared"`
	Limit       string            `json:"limit"`
	Verdict     string            `json:"verdict"`
	Shadow      bool              `json:"shadow"`
	Degraded    bool              `json:"degraded"`
	First       time.Time         `json:"first"`
	Last        time.Time         `json:"last"`
	Calls       uint64            `json:"calls"`
	Used        float64           `json:"used"`
	Capacity    float64           `json:"capacity"`
	Cost        float64           `json:"cost"`
	BannedUntil time.Time         `json:"banned_until,omitzero"`
	Signals     map[string]string `json:"signals,omitempty"`
}

// Gap is a stretch of time for which entries may be missing.
type Gap struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

// Latest is the latest entry that was enforced, or nil. One that may be another caller's counts only if there is no other.
func (r *Report) Latest() *Entry {
	for _, shared := range []bool{false, true} {
		if at := slices.IndexFunc(r.Entries, func(e Entry) bool { return !e.Shadow && e.Shared == shared }); at >= 0 {
			return &r.Entries[at]
		}
	}
	return nil
}

// Of reads the history of the attributes that a call gives, for a length of time up to Kept.
func (h *History) Of(ctx context.Context, domain *policy.Domain, call *policy.Call, attributes *policy.Attributes, length time.Duration) (Report, error) {
	now := algorithm.At(h.options.Clock())
	since := now - min(algorithm.Millis(length.Milliseconds()), Kept)
	report, incomplete := Report{Since: since.Time(), Entries: []Entry{}}, map[algorithm.Millis]bool{}
	subjects := subjectsAsked(domain, call, attributes)
	// Of the entries that tell of the same calls, the one under the caller's name is kept.
	slices.SortStableFunc(subjects, func(a, b policy.Entry) int { return cmp.Compare(distance(domain, a), distance(domain, b)) })
	var told []stop
	for _, subject := range subjects {
		// The store's clock may be ahead of this replica's.
		stops, err := h.read(ctx, subjectID(domain, subject), since, now+sliceLength, incomplete)
		if err != nil {
			return Report{}, err
		}
		for _, s := range stops {
			if s.subject = 0; s.last >= since && !slices.Contains(told, s) {
				told, report.Entries = append(told, s), append(report.Entries, s.entry(subject, !namesCaller(domain, subject.Key)))
			}
		}
	}
	slices.SortStableFunc(report.Entries, func(a, b Entry) int { return b.Last.Compare(a.Last) })
	report.Gaps = gapsOf(slices.Sorted(maps.Keys(incomplete)))
	return report, nil
}

// distance orders subjects from the one that names a caller best.
func distance(domain *policy.Domain, subject policy.Entry) int {
	switch {
	case !namesCaller(domain, subject.Key):
		return 2
	case isAddress(subject.Key):
		return 1
	default:
		return 0
	}
}

// read gives a subject's stops, joined across slices, and notes the slices that may lack some.
func (h *History) read(ctx context.Context, subject uint64, from, until algorithm.Millis, incomplete map[algorithm.Millis]bool) ([]stop, error) {
	var names []string
	for start := sliceAt(from); start <= until; start += sliceLength {
		names = append(names, placeOf(subject, start).name())
	}
	records, err := record.Load(ctx, h.options.Records, names)
	if err != nil {
		return nil, err
	}
	var joined bucket
	for i := range records {
		start := sliceAt(from) + algorithm.Millis(i)*sliceLength
		b := decode(records[i], start)
		if b.incomplete {
			incomplete[start] = true
		}
		b.stops = slices.DeleteFunc(b.stops, func(s stop) bool { return s.subject != subject })
		slices.SortFunc(b.stops, func(a, b stop) int { return cmp.Compare(a.first, b.first) })
		for _, s := range b.stops {
			if nearest, _ := joined.nearest(&s); nearest != nil && nearest.apart(&s) <= pause {
				nearest.join(&s)
			} else {
				joined.stops = append(joined.stops, s)
			}
		}
	}
	return joined.stops, nil
}

func (s *stop) entry(subject policy.Entry, shared bool) Entry {
	entry := Entry{
		Of: subject, Shared: shared,
		Limit: s.limit, Verdict: s.verdict.String(), Shadow: s.shadow, Degraded: s.degraded,
		First: s.first.Time(), Last: s.last.Time(), Calls: s.calls,
		Used: s.used.Float(), Capacity: s.capacity.Float(), Cost: s.cost.Float(), Signals: parseSignals(s.signals),
	}
	if s.bannedUntil > 0 {
		entry.BannedUntil = s.bannedUntil.Time()
	}
	return entry
}

// gapsOf joins the slices that follow each other.
func gapsOf(starts []algorithm.Millis) []Gap {
	gaps := []Gap{}
	for _, start := range starts {
		if len(gaps) == 0 || !gaps[len(gaps)-1].To.Equal(start.Time()) {
			gaps = append(gaps, Gap{From: start.Time()})
		}
		gaps[len(gaps)-1].To = (start + sliceLength).Time()
	}
	return gaps
}
