//go:build manual

package compat_test

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/weir-rls/weir/internal/serving/source"
	"github.com/weir-rls/weir/internal/serving/stats"
	"github.com/weir-rls/weir/internal/testenv"
	"github.com/weir-rls/weir/pkg/policy"
)

// These tests compare Weir with envoyproxy/ratelimit itself. They are optional, also in CI.

func reference(t *testing.T) string {
	binary := os.Getenv("WEIR_TEST_RATELIMIT")
	if binary == "" {
		t.Skip("optional: set WEIR_TEST_RATELIMIT to a binary of envoyproxy/ratelimit")
	}
	return binary
}

func forest(first, count uint64, starredKeys bool) (trees []*tree, files map[string]string) {
	files = map[string]string{}
	for seed := first; seed < first+count; seed++ {
		tree := newTree(seed, starredKeys)
		trees, files[tree.domain+".yaml"] = append(trees, tree), tree.text.String()
	}
	return trees, files
}

func TestDifferentialAnswers(t *testing.T) {
	const treesPerMode, callsPerTree = 100, 60
	binary := reference(t)
	for i, mode := range []string{"PLAIN", "SHADOW_MODE", "QUOTA_MODE"} {
		t.Run(mode, func(t *testing.T) {
			trees, files := forest(uint64(i*treesPerMode), treesPerMode, true)
			variables := env{mode: "true", "RESPONSE_DYNAMIC_METADATA": "true", "LIMIT_RESPONSE_HEADERS_ENABLED": "true", "DISABLE_STATS": "true"}
			theirs, ours := start(t, binary, files, variables), start(t, weir(t), files, variables)
			require.Equal(t, sortedLines(page(t, theirs.debugURL+"/rlconfig")), sortedLines(page(t, ours.debugURL+"/rlconfig")))
			askTheirs, askOurs, kinds := theirs.asker(), ours.asker(), map[string]int{}
			for _, tree := range trees {
				for range callsPerTree {
					call := tree.call(4)
					want, got := askTheirs(call), askOurs(call)
					refused := got.GetDynamicMetadata().GetFields()["verdict"] != nil
					if refused {
						askOurs(plainHitsOf(call))
					}
					kind := compare(t, call, want, got, refused)
					require.False(t, t.Failed(), "call %v in\n%s", call, &tree.text)
					kinds[kind]++
				}
			}
			t.Logf("%d trees, %d calls: %v", len(trees), len(trees)*callsPerTree, kinds)
		})
	}
}

// plainHitsOf charges what a refusal left uncharged, to bring Weir's counters level with the other's.
func plainHitsOf(call *rlsv3.RateLimitRequest) *rlsv3.RateLimitRequest {
	again := proto.CloneOf(call)
	for i, descriptor := range again.GetDescriptors() {
		descriptor.HitsAddend = wrapperspb.UInt64(map[bool]uint64{true: 1}[isPlain(call, i)])
	}
	return again
}

func isPlain(call *rlsv3.RateLimitRequest, descriptor int) bool {
	return call.GetHitsAddend() <= 1 && call.GetDescriptors()[descriptor].GetHitsAddend() == nil
}

func isCheck(call *rlsv3.RateLimitRequest, descriptor int) bool {
	hits := call.GetDescriptors()[descriptor].GetHitsAddend()
	return hits != nil && hits.GetValue() == 0
}

// compare checks that two answers are the same, or differ only as intended, and says which.
func compare(t *testing.T, call *rlsv3.RateLimitRequest, want, got *rlsv3.RateLimitResponse, refused bool) (kind string) {
	require.Len(t, got.GetStatuses(), len(want.GetStatuses()))
	kind = "same"
	for i, theirs := range want.GetStatuses() {
		ours := got.GetStatuses()[i]
		if isCheck(call, i) && theirs.GetCode() == ok && ours.GetCode() == over {
			assert.Zero(t, theirs.GetLimitRemaining())
			return "a check is refused when nothing is left"
		}
		if refused && theirs.GetCode() == ok && ours.GetLimitRemaining() > theirs.GetLimitRemaining() {
			// More may remain only by the call's own plain hits.
			plain := 0
			for j := range i + 1 {
				plain += map[bool]int{true: 1}[isPlain(call, j)]
			}
			assert.LessOrEqual(t, int(ours.GetLimitRemaining()-theirs.GetLimitRemaining()), plain)
			kind, ours.LimitRemaining = "a refused hit is not charged", theirs.GetLimitRemaining()
		}
		if theirs.GetCurrentLimit().GetUnit() == rlsv3.RateLimitResponse_RateLimit_DAY {
			assert.InDelta(t, theirs.GetDurationUntilReset().GetSeconds(), ours.GetDurationUntilReset().GetSeconds(), 5)
		}
	}
	// With more remaining, another descriptor may be the nearest to its limit.
	headers := kind == "same"
	assert.JSONEq(t, essenceOf(t, want, headers), essenceOf(t, got, headers))
	return kind
}

// essenceOf leaves out times, which are the calendar's in Weir, and what Weir adds to a refusal.
func essenceOf(t *testing.T, answer *rlsv3.RateLimitResponse, headers bool) string {
	for _, status := range answer.GetStatuses() {
		if status.GetDurationUntilReset() != nil {
			status.DurationUntilReset.Seconds = 1
		}
	}
	all := answer.GetResponseHeadersToAdd()
	answer.ResponseHeadersToAdd = nil
	for _, header := range all {
		if header.GetKey() == "RateLimit-Reset" {
			header.Value = ""
		}
		if headers && header.GetKey() != "Retry-After" {
			answer.ResponseHeadersToAdd = append(answer.ResponseHeadersToAdd, header)
		}
	}
	fields := answer.GetDynamicMetadata().GetFields()
	for _, own := range []string{"verdict", "limit", "shadow_verdict", "shadow_limit"} {
		delete(fields, own)
	}
	for _, descriptor := range fields["descriptors"].GetListValue().GetValues() {
		if members := descriptor.GetStructValue().GetFields(); members["limit"] != nil {
			members["limit"] = structpb.NewStringValue(strings.Join(strings.Fields(members["limit"].GetStringValue()), " "))
		}
	}
	text, err := protojson.Marshal(answer)
	require.NoError(t, err)
	return string(text)
}

func TestDifferentialStats(t *testing.T) {
	binary := reference(t)
	wanted := regexp.MustCompile(`^ratelimit.service.|^ratelimit_server|^hits\b`)
	for sink, variables := range map[string]env{
		"statsd":     {"USE_STATSD": "true", "EXTRA_TAGS": "zone:eu.1,app:rl", "SHADOW_MODE": "true"},
		"prometheus": {"USE_PROMETHEUS": "true", "NEAR_LIMIT_RATIO": "0.5"},
		"dogstatsd": {
			"USE_DOG_STATSD": "true", "EXTRA_TAGS": "zone:eu.1", "USE_DOG_STATSD_MOGRIFIERS": "hits", "DOG_STATSD_MOGRIFIER_HITS_NAME": "hits.$2",
			"DOG_STATSD_MOGRIFIER_HITS_PATTERN": `^ratelimit\.service\.rate_limit\.(.*)\.(total_hits)$`, "DOG_STATSD_MOGRIFIER_HITS_TAGS": "path:$1",
		},
	} {
		t.Run(sink, func(t *testing.T) {
			var readers []func() []string
			for _, binary := range []string{binary, weir(t)} {
				trees, files := forest(1000, 20, false)
				statsd := startStatsd(t, map[bool]string{true: "udp", false: "tcp"}[sink == "dogstatsd"])
				s := start(t, binary, files, variables.with(statsd.variables))
				ask := s.asker()
				for _, tree := range trees {
					for range 80 {
						// A check on a spent limit is meant to differ.
						if call := tree.call(1); !isCheck(call, 0) {
							ask(call)
						}
					}
				}
				readers = append(readers, func() []string {
					var lines []string
					if sink == "prometheus" {
						lines = strings.Split(page(t, s.promURL+"/metrics"), "\n")
					}
					for name, sum := range statsd.totals() {
						lines = append(lines, fmt.Sprint(name, " ", sum))
					}
					slices.Sort(lines)
					return slices.DeleteFunc(lines, func(line string) bool {
						return !wanted.MatchString(line) || strings.Contains(line, "_seconds_sum") || strings.Contains(line, "_bucket") && !strings.Contains(line, "Inf")
					})
				})
			}
			require.EventuallyWithT(t, func(c *assert.CollectT) { assert.Equal(c, readers[0](), readers[1]()) }, patience/3, 10*poll)
			require.Greater(t, len(readers[1]()), 100)
			t.Logf("%d series are the same", len(readers[1]()))
		})
	}
}

// theirRules gives the lines of /rlconfig for one file, if envoyproxy/ratelimit loads it.
func theirRules(t *testing.T, binary, redisAddr, file string) (rules []string, loaded bool) {
	s := start(t, binary, map[string]string{"file": file}, env{"REDIS_URL": redisAddr, "DISABLE_STATS": "true"})
	defer s.Kill()
	if strings.Contains(s.Output(), "Error loading new configuration") {
		return nil, false
	}
	return sortedLines(page(t, s.debugURL+"/rlconfig")), true
}

func TestDifferentialOddFiles(t *testing.T) {
	binary, redis := reference(t), testenv.StartRedis(t)
	for _, name := range slices.Sorted(maps.Keys(oddFiles())) {
		rules, loaded := theirRules(t, binary, redis.Addr, oddFiles()[name].text)
		if assert.True(t, loaded, name) {
			assert.Equal(t, oddFiles()[name].lines(), rules, name)
		}
	}
}

func TestDifferentialFilesOfItsRepository(t *testing.T) {
	binary, root := reference(t), os.Getenv("WEIR_TEST_RATELIMIT_SOURCE")
	if root == "" {
		t.Skip("optional: set WEIR_TEST_RATELIMIT_SOURCE to a clone of envoyproxy/ratelimit")
	}
	redis, kinds := testenv.StartRedis(t), map[string]int{}
	require.NoError(t, filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".yaml" {
			return err
		}
		data, err := os.ReadFile(path)
		want, loaded := theirRules(t, binary, redis.Addr, string(data))
		compiled, diagnostics := source.Compile([]policy.File{{Name: path, Data: data}}, compileOptions(t))
		if assert.Equal(t, loaded, compiled != nil, "%s: %v", path, diagnostics) && loaded {
			assert.Equal(t, want, sortedLines(stats.Rules(compiled)), path)
		}
		kinds[map[bool]string{true: "loaded", false: "refused"}[loaded]]++
		return err
	}))
	require.Positive(t, kinds["loaded"])
	t.Log(kinds)
}
