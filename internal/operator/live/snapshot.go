package live

import (
	"cmp"
	"maps"
	"slices"

	"github.com/weir-rls/weir/pkg/engine"
)

const (
	shownLimits  = 60
	shownCallers = 10
	// sharedCallers is more than are shown, since a caller who is eleventh on every replica may be first overall.
	sharedCallers = 40
)

// Series is the count of each verdict in each Step, oldest first.
type Series struct {
	Allow     []uint32 `json:"allow"`
	Delay     []uint32 `json:"delay"`
	Challenge []uint32 `json:"challenge"`
	Refuse    []uint32 `json:"refuse"`
	// Failed counts the calls that got no verdict. A limit has none.
	Failed []uint32 `json:"failed"`
}

// failed is the place of Series.Failed, after the verdicts.
const failed = engine.Verdicts

func (s *Series) parts() [failed + 1]*[]uint32 {
	return [...]*[]uint32{&s.Allow, &s.Delay, &s.Challenge, &s.Refuse, &s.Failed}
}

func (s *Series) total() (total uint64) {
	for _, counts := range s.parts() {
		for _, count := range *counts {
			total += uint64(count)
		}
	}
	return total
}

// add adds a series that ended some steps ago to one that ends now.
func (s *Series) add(other Series, stepsAgo int) {
	for part, counts := range s.parts() {
		added := *other.parts()[part]
		for i, count := range added {
			if at := len(*counts) - stepsAgo - len(added) + i; at >= 0 {
				(*counts)[at] += count
			}
		}
	}
}

func emptySeries(length int) (s Series) {
	for _, counts := range s.parts() {
		*counts = make([]uint32, length)
	}
	return s
}

// LimitSeries is one limit's own verdicts.
type LimitSeries struct {
	Domain   string `json:"domain"`
	Limit    string `json:"limit"`
	Shadow   bool   `json:"shadow"`
	Verdicts Series `json:"verdicts"`
}

// Snapshot is what the page shows.
type Snapshot struct {
	StepSeconds float64 `json:"step_seconds"`
	Verdicts    Series  `json:"verdicts"`
	// Limits holds the busiest limits, in the policy's order. ActiveLimits counts them all.
	Limits       []LimitSeries `json:"limits"`
	ActiveLimits int           `json:"active_limits"`
	Heaviest     []Caller      `json:"heaviest"`
	MostRefused  []Caller      `json:"most_refused"`
	// WouldStop ranks the callers whom shadow limits would slow or stop.
	WouldStop []Caller `json:"would_stop"`
	// StepsAgo is how long ago the series ended. It is zero unless the replica has fallen silent.
	StepsAgo int `json:"-"`
}

// Rankings lists the snapshot's lists of callers.
func (s *Snapshot) Rankings() [3]*[]Caller {
	return [...]*[]Caller{&s.Heaviest, &s.MostRefused, &s.WouldStop}
}

// keepBusiest leaves the limits that are shown.
func (s *Snapshot) keepBusiest() {
	if s.ActiveLimits = max(s.ActiveLimits, len(s.Limits)); len(s.Limits) <= shownLimits {
		return
	}
	totals := make([]uint64, len(s.Limits))
	for i := range s.Limits {
		totals[i] = s.Limits[i].Verdicts.total()
	}
	slices.Sort(totals)
	least := totals[len(totals)-shownLimits]
	s.Limits = slices.DeleteFunc(s.Limits, func(l LimitSeries) bool { return l.Verdicts.total() < least })[:shownLimits]
}

// Merge adds up the snapshots of replicas.
func Merge(snapshots []Snapshot) Snapshot {
	length := 0
	for i := range snapshots {
		length = min(max(length, len(snapshots[i].Verdicts.Allow)+snapshots[i].StepsAgo), Points)
	}
	merged := Snapshot{StepSeconds: Step.Seconds(), Verdicts: emptySeries(length), Limits: []LimitSeries{}}
	places := map[[2]string]int{}
	for _, s := range snapshots {
		merged.Verdicts.add(s.Verdicts, s.StepsAgo)
		merged.ActiveLimits = max(merged.ActiveLimits, s.ActiveLimits)
		for _, limit := range s.Limits {
			name := [2]string{limit.Domain, limit.Limit}
			if _, known := places[name]; !known {
				places[name] = len(merged.Limits)
				merged.Limits = append(merged.Limits, LimitSeries{limit.Domain, limit.Limit, limit.Shadow, emptySeries(length)})
			}
			merged.Limits[places[name]].Verdicts.add(limit.Verdicts, s.StepsAgo)
		}
	}
	merged.keepBusiest()
	for ranking, callers := range merged.Rankings() {
		for i := range snapshots {
			*callers = append(*callers, *snapshots[i].Rankings()[ranking]...)
		}
		*callers = heaviest(*callers, shownCallers)
	}
	return merged
}

// heaviest adds up the rows of each caller, of which the last gives the details, and keeps the first few.
func heaviest(rows []Caller, most int) []Caller {
	merged := map[string]Caller{}
	for _, caller := range rows {
		caller.Calls += merged[caller.ID].Calls
		merged[caller.ID] = caller
	}
	callers := slices.AppendSeq([]Caller{}, maps.Values(merged))
	slices.SortFunc(callers, func(a, b Caller) int { return cmp.Or(cmp.Compare(b.Calls, a.Calls), cmp.Compare(a.Name, b.Name)) })
	return callers[:min(len(callers), most)]
}
