// Package fleet lets any replica show all that share its store. Each replica writes a report to a record of
// its own, away from any decision. While someone watches, the report also holds its figures, encrypted for
// the watching replica, since they name callers.
package fleet

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/weir-rls/weir/internal/operator/live"
	"github.com/weir-rls/weir/internal/outage"
	"github.com/weir-rls/weir/internal/periodic"
	"github.com/weir-rls/weir/internal/serving/record"
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/store"
)

const (
	// pollInterval is how soon a replica learns of a new watcher.
	pollInterval   = 500 * time.Millisecond
	reportInterval = algorithm.Millis(live.Step / time.Millisecond)
	// A replica is silent after silentAfter without a report, and is no longer shown after reportLife.
	silentAfter = 4 * reportInterval
	reportLife  = time.Minute
	leaveTime   = time.Second
)

// Health is what a replica says of itself.
type Health struct {
	PolicyHash string `json:"policy_hash"`
	// PolicyRejected is set if a later policy failed to load.
	PolicyRejected bool `json:"policy_rejected,omitempty"`
	// Problem and Detail are those of the replica's store.
	Problem store.Problem `json:"store_problem,omitempty"`
	Detail  string        `json:"store_detail,omitempty"`
}

// Figures is what a replica holds in memory alone.
type Figures struct {
	Live live.Snapshot `json:"live"`
	// Names says whom bans and overrides are for, by their IDs.
	Names map[string]string `json:"names"`
}

// Source is the replica that a Fleet reports on.
type Source interface {
	Health() Health
	Figures() Figures
}

// Options configures a Fleet.
type Options struct {
	Records store.Records
	Source  Source
	// Name names the replica to operators.
	Name string
	// Secret, which may be empty, must be the same on two replicas for one to read the other's figures.
	Secret string
	// Now is the store's time.
	Now func() algorithm.Millis
}

// report is a replica's record. It is stored data, which docs/storage.md describes.
type report struct {
	Name string           `json:"name"`
	At   algorithm.Millis `json:"at"`
	Health
	// Sealed holds the Figures for each watcher, by its ID.
	Sealed map[string][]byte `json:"sealed,omitempty"`
}

func reportName(id string) string { return "fleet:" + id }

// Fleet is one replica's view of all of them.
type Fleet struct {
	options Options
	id      string
	roster  record.Record
	keys    keys

	// reported and sealedFor are of the latest report, and only Report uses them.
	reported  algorithm.Millis
	sealedFor []string

	mu sync.Mutex
	// lastRead holds the other replicas' latest reports, for when the store is out of reach.
	lastRead map[string]report
	// answersDue is when the others have had time to notice that this replica began to watch.
	answersDue time.Time
}

// New returns a replica's view. It joins the others with its first Report.
func New(options Options) (*Fleet, error) {
	keys, err := newKeys(options.Secret)
	return &Fleet{options: options, id: rand.Text(), roster: record.Record{Store: options.Records, Name: "fleet"}, keys: keys}, err
}

// Run reports until the context ends, and then leaves.
func (f *Fleet) Run(ctx context.Context, log *slog.Logger) {
	failures := outage.NewLog(log, "cannot report to the other replicas, whose live pages will leave this one out", "")
	periodic.Run(ctx, pollInterval, func() { failures.Note(f.Report(ctx)) })

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaveTime)
	defer cancel()
	_ = f.updateRoster(ctx, func(r roster) { delete(r, f.id) }) // at worst the report expires
}

// Report writes this replica's report, if one is due or there is a new watcher. Only one goroutine may call it.
func (f *Fleet) Report(ctx context.Context) error {
	members, err := f.join(ctx)
	if err != nil {
		return err
	}
	now := f.options.Now()
	watchers := members.watchers(f.id, now)
	ids := slices.Sorted(maps.Keys(watchers))
	if since := now - f.reported; since >= 0 && since < reportInterval && slices.Equal(ids, f.sealedFor) {
		return nil
	}
	r := f.ownReport()
	if len(watchers) > 0 {
		if r.Sealed, err = f.keys.seal(f.options.Source.Figures(), watchers); err != nil {
			return err
		}
	}
	value, err := json.Marshal(r)
	if err != nil {
		return err
	}
	own := record.Record{Store: f.options.Records, Name: reportName(f.id)}
	if err := own.Update(ctx, reportLife, func([]byte) []byte { return value }); err != nil {
		return err
	}
	f.reported, f.sealedFor = now, ids
	return nil
}

func (f *Fleet) ownReport() report {
	return report{Name: f.options.Name, At: f.options.Now(), Health: f.options.Source.Health()}
}
