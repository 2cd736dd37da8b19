package compat_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/serving/source"
	"github.com/weir-rls/weir/internal/serving/stats"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
)

// manyRules gives each rule a path of its own, which ends in the suffix.
func manyRules(count int, suffix string) []policy.File {
	var text strings.Builder
	text.WriteString("domain: d\ndescriptors:\n")
	for i := range count {
		fmt.Fprintf(&text, "  - key: path\n    value: /api/%d/%s\n    rate_limit:\n      unit: minute\n      requests_per_unit: 100\n", i, suffix)
	}
	return []policy.File{{Data: []byte(text.String())}}
}

func BenchmarkLoad(b *testing.B) {
	for _, count := range []int{10, 10_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			files, options := manyRules(count, "x"), compileOptions(b)
			for b.Loop() {
				compiled, _ := source.Compile(files, options)
				require.Len(b, compiled.Limits, count)
			}
		})
	}
}

// BenchmarkMatch calls ten of the rules, or all of them in a scattered order, which misses the processor's caches.
func BenchmarkMatch(b *testing.B) {
	for _, kind := range []struct{ name, suffix string }{{"exact", "x"}, {"wildcard", "*"}} {
		for _, size := range [][2]int{{10, 10}, {10, 10_000}, {10_000, 10_000}} {
			called, count := size[0], size[1]
			b.Run(fmt.Sprintf("%s/%d_of_%d", kind.name, called, count), func(b *testing.B) {
				compiled, _ := source.Compile(manyRules(count, kind.suffix), compileOptions(b))
				calls := make([]policy.Call, called)
				for i := range calls {
					calls[i].Descriptors = []policy.Descriptor{{Entries: []policy.Entry{{Key: "path", Value: fmt.Sprintf("/api/%d/x", i*7919%count)}}}}
				}
				var matcher policy.Matcher
				for i := 0; b.Loop(); i++ {
					matcher.Load(compiled.Domains["d"], &calls[i%called], nil)
					matcher.Match(&calls[i%called])
				}
				require.Len(b, matcher.Matches, 1)
			})
		}
	}
}

// BenchmarkStats shows what counting adds to a decision on four descriptors in the memory store.
func BenchmarkStats(b *testing.B) {
	for _, mode := range []string{"off", "on", "detailed"} {
		b.Run(mode, func(b *testing.B) {
			rules := fmt.Sprintf("domain: d\ndescriptors: [{key: k, detailed_metric: %t, rate_limit: {unit: day, requests_per_unit: 4000000000}}]", mode == "detailed")
			r := atNoon(b, rules, env{"DISABLE_STATS": fmt.Sprint(mode == "off")})
			if r.stats != nil {
				r.scraper(stats.PrometheusOptions{})
			}
			call, decision := policy.Call{Domain: "d"}, engine.Decision{}
			for _, value := range []string{"a", "b", "c", "d"} {
				call.Descriptors = append(call.Descriptors, policy.Descriptor{Entries: []policy.Entry{{Key: "k", Value: value}}})
			}
			b.ReportAllocs()
			for b.Loop() {
				_ = r.engine.Decide(b.Context(), &call, &decision)
			}
			require.Len(b, decision.Outcomes, 4)
		})
	}
}
