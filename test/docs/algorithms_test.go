package docs_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir-rls/weir/internal/offline/traffic"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/weir-rls/weir/internal/offline/simulate"
	"github.com/weir-rls/weir/internal/testenv"
	"github.com/weir-rls/weir/internal/testenv/policytest"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/store/redis"
)

func algorithms() []string {
	return []string{"sliding_counter", "token_bucket", "sliding_log", "fixed_window"}
}

func hundredAMinute(t testing.TB, algorithm string) *policy.Policy {
	return policytest.Limits(t, "{name: l, by: [account], limit: 100, per: 1m, algorithm: "+algorithm+"}")
}

// admittedOf replays one caller's requests, given in milliseconds, and returns those that passed.
func admittedOf(t *testing.T, algorithm string, times []int) (admitted []int) {
	var input, verdicts strings.Builder
	input.WriteString("at,account\n")
	for _, at := range times {
		fmt.Fprintf(&input, "%d.%03d,a\n", at/1000, at%1000)
	}
	_, err := simulate.Run(t.Context(), simulate.Options{Policy: hundredAMinute(t, algorithm), Verdicts: &verdicts}, traffic.Input{Reader: strings.NewReader(input.String())})
	require.NoError(t, err)
	for i, verdict := range slices.Collect(strings.Lines(verdicts.String())) {
		if strings.Contains(verdict, "allow") {
			admitted = append(admitted, times[i])
		}
	}
	return admitted
}

func mostInAMinute(times []int) (most int) {
	for i, at := range times {
		end, _ := slices.BinarySearch(times, at+60_000)
		most = max(most, end-i)
	}
	return most
}

func TestTheTableOfAlgorithmsHasTheFiguresOfSimulate(t *testing.T) {
	edge := slices.Concat(slices.Repeat([]int{59_999}, 200), slices.Repeat([]int{60_000}, 200))
	greedy := slices.Clone(edge)
	for at := 60_000; at < 180_000; at += 100 {
		greedy = append(greedy, at)
	}
	const minutes = 100
	var random []int
	for source, at := rand.New(rand.NewPCG(1, 1)), 0.0; at < minutes*60_000; at += source.ExpFloat64() * 60_000 / 120 {
		random = append(random, int(at))
	}
	lawful := admittedOf(t, "sliding_log", random)

	rows := make([]string, 5)
	for _, algorithm := range algorithms() {
		passed := admittedOf(t, algorithm, random)
		rows[0] += fmt.Sprintf("| %d ", len(admittedOf(t, algorithm, edge)))
		rows[1] += fmt.Sprintf("| %d ", mostInAMinute(admittedOf(t, algorithm, greedy)))
		rows[2] += fmt.Sprintf("| %.1f ", float64(len(passed))/minutes)
		rows[3] += fmt.Sprintf("| %d ", mostInAMinute(passed))
		rows[4] += fmt.Sprintf("| %.1f%% ", 100-100*float64(len(admittedOf(t, algorithm, lawful)))/float64(len(lawful)))
	}
	page := testenv.ReadFile(t, "docs/algorithms.md")
	for _, row := range rows {
		assert.True(t, strings.Contains(page, row+"|\n"), row)
	}
}

// BenchmarkRedisMemory gives the table's bytes for each key. Run it with -benchtime 1x.
func BenchmarkRedisMemory(b *testing.B) {
	for _, algorithm := range algorithms() {
		sizes := [][2]int{{20_000, 1}}
		// Only a log grows with use.
		if algorithm == "sliding_log" {
			sizes = append(sizes, [2]int{2000, 100})
		}
		for _, size := range sizes {
			b.Run(fmt.Sprintf("%s/%d hits", algorithm, size[1]), func(b *testing.B) {
				b.ReportMetric(bytesForEachKey(b, algorithm, size[0], size[1]), "B/key")
			})
		}
	}
}

func bytesForEachKey(b *testing.B, algorithm string, keys, hits int) float64 {
	node := testenv.StartNode(b, testenv.Guard{})
	var now atomic.Int64
	now.Store(time.Now().Add(time.Hour).Truncate(time.Minute).UnixMilli())
	counters, err := redis.Open(redis.Options{
		Connection: redis.Connection{URL: "redis://" + node.Addr}, Timeout: time.Minute, Clock: func() time.Time { return time.UnixMilli(now.Load()) },
	})
	require.NoError(b, err)
	defer counters.Close()
	counters.Warm(b.Context())
	decider := engine.New(engine.Options{Store: counters})
	decider.SetPolicy(hundredAMinute(b, algorithm))

	used := func() float64 {
		bytes, err := strconv.ParseFloat(node.Info("used_memory"), 64)
		require.NoError(b, err)
		return bytes
	}
	for range hits {
		var group errgroup.Group
		group.SetLimit(128)
		for key := range keys {
			group.Go(func() error {
				var decision engine.Decision
				call := policy.Call{Domain: "edge", Descriptors: []policy.Descriptor{{Entries: []policy.Entry{{Key: "account", Value: strconv.Itoa(key)}}}}}
				if err := decider.Decide(b.Context(), &call, &decision); err != nil || decision.Degraded || decision.Verdict != engine.Allow {
					return fmt.Errorf("key %d was not counted in Redis (%w)", key, err)
				}
				return nil
			})
		}
		require.NoError(b, group.Wait())
		now.Add(100)
	}
	require.NoError(b, counters.Close())
	full := used()
	node.Do("FLUSHALL", "SYNC")
	return (full - used()) / float64(keys)
}
