package redis

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	goredis "github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/testenv"
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/store"
	"github.com/weir-rls/weir/pkg/store/storetest"
)

// BenchmarkScript reports the CPU time that Redis spends on a call with four counters, in batches of 48.
func BenchmarkScript(b *testing.B) {
	strikes := &algorithm.Rule{Kind: algorithm.Strikes, Window: algorithm.Window{Length: algorithm.Minute}, Ban: algorithm.Ban{After: 5, For: 1, Max: 1}}
	for _, c := range []struct {
		name    string
		kind    algorithm.Kind
		strikes *algorithm.Rule
	}{
		{"fixed", algorithm.FixedWindow, nil},
		{"sliding", algorithm.SlidingCounter, nil},
		{"sliding with bans", algorithm.SlidingCounter, strikes},
		{"bucket", algorithm.TokenBucket, nil},
		{"log", algorithm.SlidingLog, nil},
	} {
		b.Run(c.name, func(b *testing.B) {
			client := goredis.NewClient(&goredis.Options{Addr: testenv.StartRedis(b).Addr, ReadTimeout: time.Minute})
			defer func() { _ = client.Close() }()
			rule := &algorithm.Rule{Kind: c.kind, Window: algorithm.Window{Length: algorithm.Hour}}
			decide, p, calls := newScript(decideSource), plan{layout: newLayout("", "t", "r")}, make([]*store.Call, 48)
			now := algorithm.Day
			for b.Loop() {
				for i := range calls {
					calls[i] = new(store.Call)
					for limit, callers := range []int{20_000, 20_000, 500, 3} {
						id := policy.Digest(store.ID{byte(limit)}, strconv.Itoa(rand.N(callers)))
						calls[i].Checks = append(calls[i].Checks, store.Check{
							ID: id, Rule: rule, Limit: 1e9 * algorithm.One, Cost: algorithm.One, Room: 1e9 * algorithm.One,
							Strikes: c.strikes, StrikesID: policy.Digest(id),
						})
					}
				}
				now++
				p.prepare(calls, now, true)
				_, err := decide.run(b.Context(), client, p.keys, p.packed)
				require.NoError(b, err)
			}
			seconds, err := strconv.ParseFloat(client.InfoMap(b.Context(), "cpu").Item("CPU", "used_cpu_user"), 64)
			require.NoError(b, err)
			b.ReportMetric(seconds*1e6/float64(b.N*len(calls)), "redis-µs/call")
		})
	}
}

// BenchmarkLongStates sends 700 calls at once to full counters, and reports the longest script.
func BenchmarkLongStates(b *testing.B) {
	for _, c := range []struct {
		name           string
		kind           algorithm.Kind
		counters, size int
	}{
		{"one distinct count", algorithm.SlidingDistinct, 1, algorithm.MaxDistinct},
		{"many distinct counts", algorithm.SlidingDistinct, 50, algorithm.MaxDistinct},
		{"many logs", algorithm.SlidingLog, 700, 2 * algorithm.ExactLogEntries},
	} {
		b.Run(c.name, func(b *testing.B) {
			server, clock := testenv.StartNode(b, testenv.Guard{}, "--slowlog-log-slower-than", "100", "--slowlog-max-len", "100000"), storetest.NewClock()
			s, now := openApart(b, server.URL, clock.Now), algorithm.At(clock.Now())
			rule := &algorithm.Rule{Kind: c.kind, Window: algorithm.Window{Length: algorithm.Hour}}
			member := func(i int) algorithm.Member { return algorithm.Member(hitOf(i, 0).ID) }
			var state strings.Builder
			if c.kind == algorithm.SlidingLog {
				state.WriteString(words(float64(c.size) * 1e6))
			}
			for i := range c.size {
				if value := member(i); c.kind == algorithm.SlidingLog {
					state.WriteString(words(float64(now)+1000+float64(i), 1e6))
				} else {
					state.WriteString(words(float64(now)+1000) + string(value[:]))
				}
			}
			for i := range c.counters {
				id := hitOf(i, 0).ID
				server.Do("hset", s.shards[0].layout.hash(generationAt(rule, now)), id[:], state.String())
			}
			server.Do("slowlog", "reset")
			for b.Loop() {
				var callers sync.WaitGroup
				for i := range 700 {
					check := hitOf(i%c.counters, 1e9)
					check.Rule, check.Member = rule, member(rand.N(c.size))
					callers.Go(func() { assert.NoError(b, s.Decide(b.Context(), &store.Call{Checks: []store.Check{check}})) })
				}
				callers.Wait()
			}
			var scripts []time.Duration
			for _, entry := range server.Client.SlowLogGet(b.Context(), -1).Val() {
				if entry.Args[0] == "evalsha" {
					scripts = append(scripts, entry.Duration)
				}
			}
			slices.Sort(scripts)
			b.ReportMetric(scripts[len(scripts)/2].Seconds()*1000, "median-script-ms")
			b.ReportMetric(slices.Max(scripts).Seconds()*1000, "longest-script-ms")
		})
	}
}
