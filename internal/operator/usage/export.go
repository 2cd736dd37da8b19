package usage

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/weir-rls/weir/internal/serving/record"
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/store"
)

const (
	// Pages is how many an export has, whatever its size.
	Pages = 32
	// peeksAtOnce bounds one call to the store, so that decisions get their turn in between.
	peeksAtOnce = 128
)

// Report is a limit's usage, or one page of it. api/openapi.yaml says what each field means.
type Report struct {
	Domain     string    `json:"domain"`
	Limit      string    `json:"limit"`
	By         []string  `json:"by"`
	Period     string    `json:"period"`
	Start      time.Time `json:"start"`
	End        time.Time `json:"end"`
	Finished   bool      `json:"finished"`
	Incomplete bool      `json:"incomplete"`
	Rows       []Row     `json:"rows"`
	Next       int       `json:"next,omitempty"`
}

// Row is what one key used.
type Row struct {
	Key  Key     `json:"key"`
	Used float64 `json:"used"`
}

// Export reads one page of the usage of a limit that keeps it. Each key is on one page, and those that used nothing are left out.
func (m *Meter) Export(ctx context.Context, limit *policy.Limit, period string, page int) (Report, error) {
	now, zone := m.store.Now(), limit.Usage.Window.Zone
	s, err := parseSpan(limit.Usage, period, now)
	if err != nil {
		return Report{}, err
	}
	report := Report{
		Domain: limit.Domain.Name, Limit: limit.Name, By: limit.KeyNames(), Period: s.name, Rows: []Row{}, Next: (page + 1) % Pages,
		Start: s.periods[0].Start.Time().In(zone), End: s.last().End.Time().In(zone), Finished: s.last().End <= now,
	}
	all, err := m.listed(ctx, limit, page)
	if err != nil {
		return Report{}, err
	}
	report.Incomplete = all.Lost >= s.periods[0].Expires
	used, err := m.used(ctx, all.Entries, s.periods)
	if err != nil {
		return Report{}, err
	}
	// A key has a counter for each algorithm and window that its limit has had.
	sums := map[string]algorithm.Amount{}
	for i, e := range all.Entries {
		sums[e.Key.String()] += used[i]
	}
	for _, e := range all.Entries {
		if name := e.Key.String(); sums[name] > 0 {
			report.Rows = append(report.Rows, Row{e.Key, sums[name].Float()})
			delete(sums, name)
		}
	}
	return report, nil
}

// listed joins the records of one page.
func (m *Meter) listed(ctx context.Context, limit *policy.Limit, page int) (all list, err error) {
	if err := m.Save(ctx); err != nil {
		return all, err
	}
	names := make([]string, listRecords/Pages)
	for i := range names {
		names[i] = recordName(limit, page*len(names)+i)
	}
	records, err := record.Load(ctx, m.store, names)
	if err != nil {
		return all, err
	}
	for i := range records {
		l, err := readList(records[i])
		if err != nil || slices.ContainsFunc(l.Entries, func(e entry) bool { return len(e.Counter) != len(store.ID{}) }) {
			return all, fmt.Errorf("the record %s holds data of another format", names[i])
		}
		all.Entries, all.Lost = append(all.Entries, l.Entries...), max(all.Lost, l.Lost)
	}
	return all, nil
}

// used adds up each entry's counters. It fails while the store is out of reach, since a replica's copy is no bill.
func (m *Meter) used(ctx context.Context, entries []entry, periods []*policy.Period) ([]algorithm.Amount, error) {
	used := make([]algorithm.Amount, len(entries))
	for _, period := range periods {
		for from := 0; from < len(entries); from += peeksAtOnce {
			var call store.Call
			for _, e := range entries[from:min(from+peeksAtOnce, len(entries))] {
				peek := period.Check(store.ID(e.Counter), store.Peek, 0)
				peek.Role, peek.OnFailure = store.Required, store.Fail
				call.Checks = append(call.Checks, peek)
			}
			if err := m.store.Decide(ctx, &call); err != nil {
				return nil, err
			}
			for i, result := range call.Results {
				used[from+i] += result.Before
			}
		}
	}
	return used, nil
}
