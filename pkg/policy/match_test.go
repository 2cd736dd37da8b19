package policy_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/weir-rls/weir/internal/testenv/policytest"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/policy/compile"
	"github.com/weir-rls/weir/pkg/store"
)

func TestIndexLosesNoLimit(t *testing.T) {
	names := rapid.SampledFrom([]string{"a", "b", "ip"})
	rapid.Check(t, func(t *rapid.T) {
		text := "domain: d\nlimits:\n"
		for i := range rapid.IntRange(1, 8).Draw(t, "limits") {
			when := ""
			for _, name := range rapid.SliceOfNDistinct(names, 0, 2, rapid.ID).Draw(t, "when") {
				when += fmt.Sprintf("%s: %q,", name, rapid.SampledFrom([]string{"x", "*", "x*", "*y", "192.0.2.0/24"}).Draw(t, "pattern"))
			}
			by := strings.Join(rapid.SliceOfNDistinct(names, 0, 2, rapid.ID).Draw(t, "by"), ",")
			text += fmt.Sprintf("- {name: l%d, when: {%s}, by: [%s], limit: 1, per: 1s}\n", i, when, by)
		}
		compiled, diagnostics := compile.Files([]policy.File{{Data: []byte(text)}}, compile.Options{})
		require.NoError(t, diagnostics.Err())
		call := &policy.Call{Descriptors: make([]policy.Descriptor, 1)}
		for _, key := range rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "remote_address"}), 0, 4).Draw(t, "keys") {
			value := rapid.SampledFrom([]string{"x", "xy", "", "192.0.2.1"}).Draw(t, "value")
			call.Descriptors[0].Entries = append(call.Descriptors[0].Entries, policy.Entry{Key: key, Value: value})
		}

		var matcher policy.Matcher
		matcher.Load(compiled.Domains["d"], call, nil)
		require.True(t, matcher.Match(call))
		found := map[*policy.Limit]bool{}
		for _, match := range matcher.Matches {
			found[match.Limit] = true
		}
		for _, limit := range compiled.Limits {
			applies := limit.When.Selects(&matcher.Attributes)
			for _, attr := range limit.By {
				applies = applies && matcher.Value(attr) != ""
			}
			require.Equal(t, applies, found[limit], limit.Name)
		}
	})
}

func TestOperatorFindsAKeyInEveryLimitOfALargePolicy(t *testing.T) {
	const limits = 2 * store.MaxChecks
	var text strings.Builder
	text.WriteString("domain: d\nlimits:\n")
	for i := range limits {
		fmt.Fprintf(&text, "- {name: l%d, when: {path: /%[1]d}, by: [account], limit: 1, per: 1s}\n", i)
	}
	compiled := policytest.Compile(t, text.String())
	call := &policy.Call{Descriptors: []policy.Descriptor{{Entries: []policy.Entry{{Key: "account", Value: "a"}}}}}
	var matcher policy.Matcher
	matcher.Load(compiled.Domains["d"], call, nil)
	require.True(t, matcher.MatchKeys(call))
	require.Len(t, matcher.Matches, limits)
}
