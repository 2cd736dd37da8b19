package challenge

import (
	"crypto/sha256"
	"math/big"
	"net/http"
	"strconv"
	"testing"

	"github.com/weir-rls/weir/internal/testenv/policytest"

	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/store/memory"
	"github.com/weir-rls/weir/pkg/store/storetest"
)

const (
	secretOne = "11111111111111111111111111111111"
	secretTwo = "22222222222222222222222222222222"
)

// replica is a gate behind an engine of its own.
type replica struct {
	t       testing.TB
	clock   *storetest.Clock
	secrets *Secrets
	gate    *Gate
	engine  *engine.Engine
}

// challenging is a limit whose first call costs more than it allows without a pass.
func challenging(name, by, step string) string {
	return "{name: " + name + ", by: [" + by + "], limit: 1000, weight: 1001, per: 1ms, escalate: {challenge: {up_to: 10000%, " + step + "}}}"
}

func startReplica(t testing.TB, clock *storetest.Clock, options SecretOptions, limits ...string) *replica {
	t.Helper()
	options.Clock = clock.Now
	secrets, err := NewSecrets(options)
	require.NoError(t, err)
	r := &replica{t: t, clock: clock, secrets: secrets, gate: NewGate(secrets)}
	r.engine = engine.New(engine.Options{Store: memory.New(memory.Options{Clock: clock.Now}), Passes: r.gate})
	r.load(limits...)
	return r
}

func startAlone(t testing.TB, limits ...string) *replica {
	t.Helper()
	return startReplica(t, storetest.NewClock(), SecretOptions{Given: secretOne}, limits...)
}

func (r *replica) load(limits ...string) {
	compiled := policytest.Limits(r.t, limits...)
	r.engine.SetPolicy(compiled)
}

func callOf(entries ...string) *policy.Call {
	return &policy.Call{Domain: "edge", Descriptors: []policy.Descriptor{policytest.Descriptor(entries...)}}
}

// inspect decides a call of key=value entries, and charges nothing.
func (r *replica) inspect(entries ...string) *engine.Decision {
	r.t.Helper()
	var d engine.Decision
	require.NoError(r.t, r.engine.Inspect(r.t.Context(), callOf(entries...), &d))
	return &d
}

func (r *replica) admits(cookie string, entries ...string) bool {
	r.t.Helper()
	return r.inspect(append(entries, "cookie="+cookie)...).Verdict.Admits()
}

func (r *replica) form(entries ...string) Form {
	r.t.Helper()
	d := r.inspect(entries...)
	require.Equal(r.t, engine.Challenge, d.Verdict)
	form, passable := r.gate.Form(d)
	require.True(r.t, passable)
	return form
}

func (r *replica) solve(entries ...string) string {
	r.t.Helper()
	form := r.form(entries...)
	return withWork(form, form.Difficulty)
}

// withWork completes a ticket with a proof of exactly that many zero bits.
func withWork(form Form, zeros int) string {
	for n := 0; ; n++ {
		if sum := sha256.Sum256([]byte(form.Seed + strconv.Itoa(n))); new(big.Int).SetBytes(sum[:]).BitLen() == 256-zeros {
			return form.Ticket + strconv.Itoa(n)
		}
	}
}

func pairOf(cookie *http.Cookie) string { return cookie.Name + "=" + cookie.Value }
