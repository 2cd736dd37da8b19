package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weir-rls/weir/internal/operator/live"
	"github.com/weir-rls/weir/internal/periodic"
)

const (
	// answerTime is how long the first request for figures waits for the other replicas.
	answerTime    = 4 * pollInterval
	answerPolling = 50 * time.Millisecond
)

// Replica is a member of the fleet.
type Replica struct {
	Name string `json:"name"`
	// Self is set for the replica that was asked.
	Self bool `json:"self,omitempty"`
	Health
	ReportedAt time.Time `json:"reported_at"`
	// Silent is set if the replica has stopped, or if it or the one that was asked cannot reach the store.
	Silent bool `json:"silent,omitempty"`

	id     string
	sealed []byte
}

// Replicas lists the replicas in order of name. While the store is out of reach, the others are as they were last read.
func (f *Fleet) Replicas(ctx context.Context) []Replica {
	reports := f.readOthers(ctx)
	reports[f.id] = f.ownReport()
	namesakes := map[string]int{}
	for _, r := range reports {
		namesakes[r.Name]++
	}
	var replicas []Replica
	for id, r := range reports {
		if namesakes[r.Name] > 1 {
			r.Name += "#" + strings.ToLower(id[:min(len(id), 4)])
		}
		replicas = append(replicas, Replica{
			Name: r.Name, Self: id == f.id, Health: r.Health, ReportedAt: r.At.Time(), Silent: f.options.Now()-r.At > silentAfter,
			id: id, sealed: r.Sealed[f.id],
		})
	}
	slices.SortFunc(replicas, func(a, b Replica) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.id, b.id)) })
	return replicas
}

func (f *Fleet) readOthers(ctx context.Context) map[string]report {
	reports, err := f.loadReports(ctx)
	f.mu.Lock()
	defer f.mu.Unlock()
	if err == nil {
		f.lastRead = reports
	}
	others := map[string]report{}
	maps.Copy(others, f.lastRead)
	return others
}

func (f *Fleet) loadReports(ctx context.Context) (map[string]report, error) {
	members, err := f.loadRoster(ctx)
	if delete(members, f.id); err != nil || len(members) == 0 {
		return nil, err
	}
	var ids, names []string
	for id := range members {
		ids, names = append(ids, id), append(names, reportName(id))
	}
	values, err := f.options.Records.Load(ctx, names)
	reports := map[string]report{}
	for i, value := range values {
		if r := (report{}); json.Unmarshal(value, &r) == nil {
			reports[ids[i]] = r
		}
	}
	return reports, err
}

// Sum is the figures of the whole fleet.
type Sum struct {
	live.Snapshot
	// Replicas is how many the figures cover, and Missing names those whose latest figures they lack.
	Replicas int      `json:"replicas"`
	Missing  []string `json:"missing"`
	// Names says whom bans and overrides are for, as far as any replica remembers.
	Names map[string]string `json:"-"`
}

// Sum adds up the replicas' figures. After a time when nobody asked, it waits for the others to send theirs.
func (f *Fleet) Sum(ctx context.Context) Sum {
	replicas := f.await(ctx)
	sum := Sum{Missing: []string{}, Names: map[string]string{}}
	var snapshots []live.Snapshot
	for _, replica := range replicas {
		figures, err := f.figuresOf(replica)
		if err != nil || replica.Silent {
			sum.Missing = append(sum.Missing, replica.Name)
		} else {
			sum.Replicas++
		}
		snapshots = append(snapshots, figures.Live)
		maps.Copy(sum.Names, figures.Names)
		for _, caller := range figures.Live.MostRefused {
			sum.Names[caller.ID] = caller.Name
		}
	}
	sum.Snapshot = live.Merge(snapshots)
	return sum
}

func (f *Fleet) figuresOf(replica Replica) (Figures, error) {
	if replica.Self {
		return f.options.Source.Figures(), nil
	}
	figures, err := f.keys.open(replica.sealed)
	if err == nil && replica.Silent {
		figures.Live.StepsAgo = int(f.options.Now().Time().Sub(replica.ReportedAt) / live.Step)
	}
	return figures, err
}

// await lists the replicas once each has sent its figures, or has had the time to.
func (f *Fleet) await(ctx context.Context) []Replica {
	began, err := f.watch(ctx)
	f.mu.Lock()
	if began && err == nil {
		f.answersDue = time.Now().Add(answerTime)
	}
	waiting, stop := context.WithDeadline(ctx, f.answersDue)
	f.mu.Unlock()
	defer stop()

	replicas := f.Replicas(ctx)
	awaited := func(r Replica) bool { return !r.Self && !r.Silent && r.sealed == nil }
	if slices.ContainsFunc(replicas, awaited) {
		for range periodic.Ticks(waiting, answerPolling) {
			if replicas = f.Replicas(ctx); !slices.ContainsFunc(replicas, awaited) {
				break
			}
		}
	}
	return replicas
}
