package signals

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir-rls/weir/internal/testenv/redistest"

	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/serving/signals/signal"
	"github.com/weir-rls/weir/internal/testenv"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/policy/compile"
	"github.com/weir-rls/weir/pkg/store"
	"github.com/weir-rls/weir/pkg/store/memory"
	"github.com/weir-rls/weir/pkg/store/redis"
)

const day = 24 * time.Hour

func callWith(pairs ...string) *policy.Call {
	var entries []policy.Entry
	for i := 0; i < len(pairs); i += 2 {
		entries = append(entries, policy.Entry{Key: pairs[i], Value: pairs[i+1]})
	}
	return &policy.Call{Domain: "edge", Descriptors: []policy.Descriptor{{Entries: entries}}}
}

type replica struct {
	*Signals
	engine *engine.Engine
}

func newReplica(p *policy.Policy, counters store.Store, options Options) replica {
	r := replica{Signals: New(options)}
	r.engine = engine.New(engine.Options{Store: counters, Signals: r.Signals})
	r.engine.SetPolicy(p)
	return r
}

// rig is two replicas on one store and one virtual clock, which take calls at random.
type rig struct {
	t        *testing.T
	millis   atomic.Int64
	random   *rand.Rand
	store    store.Store
	records  *faultyRecords
	replicas []replica
	decision engine.Decision
}

// faultyRecords can be cut off, or replaced by empty ones.
type faultyRecords struct {
	store.Records
	down bool
	// contended makes every swap fail. loads and swaps count the callers' profiles that are read and written.
	contended    bool
	loads, swaps int
}

func (f *faultyRecords) Load(ctx context.Context, names []string) ([][]byte, error) {
	if f.down {
		return nil, store.ErrUnavailable
	}
	if strings.HasPrefix(names[0], "caller") {
		f.loads += len(names)
	}
	return f.Records.Load(ctx, names)
}

func (f *faultyRecords) Swap(ctx context.Context, swaps []store.Swap) ([]bool, error) {
	switch {
	case f.down:
		return nil, store.ErrUnavailable
	case f.contended:
		return make([]bool, len(swaps)), nil
	case strings.HasPrefix(swaps[0].Name, "caller"):
		f.swaps += len(swaps)
	}
	return f.Records.Swap(ctx, swaps)
}

func newRig(t *testing.T, text string) *rig { return newRigOn(t, "", text) }

func newRigOn(t *testing.T, redisURL, text string) *rig {
	r := &rig{t: t, random: rand.New(rand.NewPCG(7, 7))}
	r.millis.Store(time.Date(2029, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli())
	if r.store = memory.New(memory.Options{Clock: r.now}); redisURL != "" {
		r.store = openRedis(t, redisURL, r.now)
	}
	r.records = &faultyRecords{Records: r.store}
	compiled := mustCompile(t, "domain: edge\n"+text)
	for range 2 {
		r.replicas = append(r.replicas, newReplica(compiled, r.store, Options{Records: r.records, Remote: true, Virtual: r.now}))
	}
	return r
}

func openRedis(t testing.TB, url string, clock func() time.Time) *redis.Store {
	return redistest.Open(t, redis.Options{Connection: redis.Connection{URL: url}, Clock: clock})
}

func onEachStore(t *testing.T, text string, test func(*testing.T, *rig)) {
	t.Run("memory", func(t *testing.T) { test(t, newRig(t, text)) })
	t.Run("redis", func(t *testing.T) { test(t, newRigOn(t, testenv.StartRedis(t).URL, text)) })
	t.Run("cluster", func(t *testing.T) { test(t, newRigOn(t, testenv.StartCluster(t, testenv.Guard{}).URL, text)) })
	t.Run("sentinel", func(t *testing.T) { test(t, newRigOn(t, testenv.StartSentinel(t, testenv.Guard{}, "").URL, text)) })
}

func (r *rig) now() time.Time { return time.UnixMilli(r.millis.Load()) }

// wait lets time pass, in which replicas sync as they would by themselves.
func (r *rig) wait(d time.Duration) {
	for _, step := range []time.Duration{min(d, 500*time.Millisecond), max(d-500*time.Millisecond, 0)} {
		r.millis.Add(step.Milliseconds())
		for _, each := range r.replicas {
			each.catchUp(r.t.Context(), each.now())
		}
	}
}

// send decides a call, and gives its signals.
func (r *rig) send(pairs ...string) map[string]string {
	require.NoError(r.t, r.replicas[r.random.IntN(2)].engine.Decide(r.t.Context(), callWith(pairs...), &r.decision))
	return maps.Collect(r.decision.Signals)
}

// agreed lets 2 s pass, and gives a signal's value for a call, which must be the same on both replicas.
func (r *rig) agreed(name string, pairs ...string) string {
	r.t.Helper()
	for range 4 {
		r.wait(500 * time.Millisecond)
	}
	var values []string
	for _, each := range r.replicas {
		require.NoError(r.t, each.engine.Inspect(r.t.Context(), callWith(pairs...), &r.decision))
		values = append(values, maps.Collect(r.decision.Signals)[name])
	}
	require.Equal(r.t, values[0], values[1], "the replicas disagree")
	return values[0]
}

func (r *rig) unavailable(name string) (count uint64) {
	for _, each := range r.replicas {
		count += each.unavailable(name)
	}
	return count
}

func (r *rig) randomGap(mean time.Duration) time.Duration {
	return time.Duration(r.random.ExpFloat64() * float64(mean))
}

func numbered(n int) string { return fmt.Sprint("caller-", n) }

func compileText(text string) (*policy.Policy, policy.Diagnostics) {
	return compile.Files([]policy.File{{Name: "p.yaml", Data: []byte(text)}}, compile.Options{Signals: Compilable()})
}

func mustCompile(t testing.TB, text string) *policy.Policy {
	t.Helper()
	compiled, diagnostics := compileText(text)
	require.NoError(t, diagnostics.Err())
	return compiled
}

func (r replica) unavailable(name string) uint64 {
	all := (*r.domains.Load())["edge"].all
	return all[slices.IndexFunc(r.definitions, func(d signal.Definition) bool { return d.Name == name })].unavailable.Load()
}
