package engine_test

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/weir-rls/weir/internal/testenv/redistest"

	"github.com/weir-rls/weir/internal/testenv/policytest"

	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/serving/challenge"
	"github.com/weir-rls/weir/internal/testenv"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/policy/compile"
	"github.com/weir-rls/weir/pkg/store"
	"github.com/weir-rls/weir/pkg/store/memory"
	"github.com/weir-rls/weir/pkg/store/redis"
	"github.com/weir-rls/weir/pkg/store/storetest"
)

// ladderRig is two replicas on one store, which take calls in turn.
type ladderRig struct {
	t        *testing.T
	clock    *storetest.Clock
	gate     *challenge.Gate
	replicas [2]*engine.Engine
	calls    int
}

// onBothStores returns a way to run subtests, each on a new memory store and on an empty Redis.
func onBothStores(t *testing.T) func(name string, test func(*testing.T, *ladderRig)) {
	server := testenv.StartRedis(t)
	return func(name string, test func(*testing.T, *ladderRig)) {
		t.Run(name+"/memory", func(t *testing.T) {
			clock := storetest.NewClock()
			shared := memory.New(memory.Options{Clock: clock.Now})
			test(t, newLadderRig(t, clock, func() store.Store { return shared }))
		})
		t.Run(name+"/redis", func(t *testing.T) {
			clock, prefix := storetest.NewClock(), rand.Text()
			test(t, newLadderRig(t, clock, func() store.Store {
				return redistest.Open(t, redis.Options{Connection: redis.Connection{URL: server.URL}, KeyPrefix: prefix, Clock: clock.Now})
			}))
		})
	}
}

func newLadderRig(t *testing.T, clock *storetest.Clock, open func() store.Store) *ladderRig {
	secrets, err := challenge.NewSecrets(challenge.SecretOptions{Given: strings.Repeat("s", 32), Clock: clock.Now})
	require.NoError(t, err)
	r := &ladderRig{t: t, clock: clock, gate: challenge.NewGate(secrets)}
	for i := range r.replicas {
		r.replicas[i] = engine.New(engine.Options{Store: open(), Passes: r.gate})
	}
	return r
}

// load puts the rules of domain edge in force, and returns the compiler's warnings.
func (r *ladderRig) load(format string, args ...any) policy.Diagnostics {
	r.t.Helper()
	text := "domain: edge\n" + fmt.Sprintf(format, args...)
	compiled, diagnostics := compile.Files([]policy.File{{Name: "edge.yaml", Data: []byte(text)}}, compile.Options{})
	require.NoError(r.t, diagnostics.Err())
	for _, replica := range r.replicas {
		replica.SetPolicy(compiled)
	}
	return diagnostics
}

// call makes a descriptor of each key=value word.
func (r *ladderRig) call(words string) *policy.Call {
	return policytest.Call("edge", strings.Fields(words)...)
}

func (r *ladderRig) decide(words string) *engine.Decision {
	r.t.Helper()
	r.calls++
	var d engine.Decision
	require.NoError(r.t, r.replicas[r.calls%2].Decide(r.t.Context(), r.call(words), &d))
	return &d
}

func (r *ladderRig) inspect(words string) *engine.Outcome {
	r.t.Helper()
	var d engine.Decision
	require.NoError(r.t, r.replicas[0].Inspect(r.t.Context(), r.call(words), &d))
	return &d.Outcomes[0]
}

// expect makes a call for each letter, which is the initial of the verdict that it must get.
func (r *ladderRig) expect(words, initials string) {
	r.t.Helper()
	got := ""
	for range initials {
		got += r.decide(words).Verdict.String()[:1]
	}
	require.Equal(r.t, initials, got, words)
}

func (r *ladderRig) bannedFor(words string) time.Duration {
	r.t.Helper()
	return time.Duration(r.inspect(words).BannedFor) * time.Millisecond
}

// pass returns a word to add to a call: the caller's pass for the first limit that applies.
func (r *ladderRig) pass(words string) string {
	r.t.Helper()
	o := r.inspect(words)
	require.True(r.t, o.HasSubject)
	cookie, err := r.gate.Issue(o.Limit, o.Subject, 0)
	require.NoError(r.t, err)
	return " cookie=" + cookie.Name + "=" + cookie.Value
}
