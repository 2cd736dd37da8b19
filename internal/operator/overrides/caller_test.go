package overrides_test

import (
	"log/slog"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/weir-rls/weir/internal/operator/overrides"
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/policy/compile"
)

// banning returns a mirror with a ban on each key, and a function that prepares a call for it.
func banning(t testing.TB, keys ...[]policy.Entry) (*overrides.Mirror, func([]policy.Entry) *engine.Decision) {
	f := onMemory(t, 1000)
	mirror := overrides.NewMirror(f.table, f.clock.Now, slog.New(slog.DiscardHandler))
	for _, key := range keys {
		ban := overrides.Entry{Counter: overrides.CallerID("d", key), Kind: overrides.Ban, Expires: algorithm.Never, Detail: overrides.Detail{Domain: "d"}}
		for _, entry := range key {
			ban.By = append(ban.By, entry.Key)
		}
		require.NoError(t, mirror.Set(t.Context(), []overrides.Entry{ban}))
	}
	compiled, diagnostics := compile.Files([]policy.File{{Name: "p.yaml", Data: []byte("domain: d\nlimits: [{name: a, by: [account], limit: 1, per: 1s}]")}}, compile.Options{})
	require.NoError(t, diagnostics.Err())
	e := engine.New(engine.Options{})
	e.SetPolicy(compiled)
	return mirror, func(entries []policy.Entry) *engine.Decision {
		d := new(engine.Decision)
		e.Prepare(&policy.Call{Domain: "d", Descriptors: []policy.Descriptor{{Entries: entries}}}, d)
		return d
	}
}

func TestACallIsBannedIfItHasAllOfABansKey(t *testing.T) {
	entry := rapid.Custom(func(t *rapid.T) policy.Entry {
		return policy.Entry{Key: rapid.SampledFrom([]string{"account", "tenant"}).Draw(t, "key"), Value: strconv.Itoa(rapid.IntRange(0, 3).Draw(t, "value"))}
	})
	one, two := policy.Entry{Key: "account", Value: "1"}, policy.Entry{Key: "account", Value: "2"}
	tenant := policy.Entry{Key: "tenant", Value: "3"}
	mirror, prepare := banning(t, []policy.Entry{one}, []policy.Entry{two, tenant})
	rapid.Check(t, func(t *rapid.T) {
		entries, has := rapid.SliceOfN(entry, 1, 6).Draw(t, "entries"), map[policy.Entry]bool{}
		for _, entry := range entries {
			has[entry] = true
		}
		require.Equal(t, has[one] || has[two] && has[tenant], mirror.BannedFor(prepare(entries)) > 0)
	})
}

func TestLookingForABanAllocatesNothing(t *testing.T) {
	mirror, prepare := banning(t, []policy.Entry{{Key: "account", Value: "bob"}}, []policy.Entry{{Key: "tenant", Value: "t"}})
	d := prepare([]policy.Entry{{Key: "account", Value: "ada"}, {Key: "tenant", Value: "u"}})
	require.Zero(t, testing.AllocsPerRun(100, func() { mirror.BannedFor(d) }))
}

func BenchmarkBannedFor(b *testing.B) {
	for name, keys := range map[string][][]policy.Entry{"no bans": nil, "bans by account": {{{Key: "account", Value: "bob"}}}} {
		b.Run(name, func(b *testing.B) {
			mirror, prepare := banning(b, keys...)
			d := prepare([]policy.Entry{{Key: "account", Value: "ada"}})
			for b.Loop() {
				mirror.BannedFor(d)
			}
		})
	}
}
