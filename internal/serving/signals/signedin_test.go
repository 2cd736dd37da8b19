package signals

import (
	"context"
	"maps"
	"net/http"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/testenv"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/store/memory"
)

const signingIn = `
signals: {signed_in: {browser: browser, device: device, addresses: 2, remember: 30d}}
limits: [{name: failures, when: {action: login}, by: [ip], counts: failed_login, reserve: {default: 1}, limit: 100, per: 1h}]`

func login(name, address string, more ...string) []string {
	return append([]string{"action", "login", "target", name, "remote_address", address}, more...)
}

// answer sends a login and its report, and gives the browser's new cookie, if it got one.
func (r *rig) answer(report, status string, pairs []string) (browser string) {
	r.send(pairs...)
	if cookie, err := http.ParseSetCookie(r.decision.SetCookie); err == nil {
		browser = cookie.Value
	}
	r.send(append(pairs, "report", report, "status", status, "hold", r.decision.Hold)...)
	return browser
}

func (r *rig) signedIn(name, address string, more ...string) string {
	return r.agreed("signed_in", login(name, address, more...)...)
}

func TestANameIsKnownWhereItHasSignedIn(t *testing.T) {
	onEachStore(t, signingIn, func(t *testing.T, r *rig) {
		guesser := r.answer("failed_login", "401", login("ada", "192.0.2.9"))
		require.NotEmpty(t, guesser)
		hers := r.answer("succeeded_login", "302", login("Ada ", "192.0.2.1", "device", "phone"))
		assert.Empty(t, r.answer("succeeded_login", "302", login("bob", "192.0.2.1", "browser", hers)), "a browser keeps its cookie")

		assert.Equal(t, "address", r.signedIn("ada", "192.0.2.1"))
		assert.Equal(t, "browser", r.signedIn("ada", "192.0.2.2", "browser", hers))
		assert.Equal(t, "browser", r.signedIn("bob", "192.0.2.2", "browser", hers))
		assert.Equal(t, "browser", r.signedIn("ada", "192.0.2.2", "device", "phone"))
		assert.Equal(t, "others", r.signedIn("eve", "192.0.2.1", "browser", hers))
		assert.Equal(t, "others", r.signedIn("ada", "192.0.2.1", "target", "eve"), "two names")
		assert.Equal(t, "nobody", r.signedIn("ada", "192.0.2.9", "browser", guesser))
	})
}

func TestSignInsThatProveNothingAreNotRemembered(t *testing.T) {
	r := newRig(t, signingIn)
	r.answer("succeeded_login", "302", login("eve", "192.0.2.9", "target", "ada"))
	r.agreed("signed_in", login("ada", "192.0.2.9", "report", "succeeded_login")...)
	assert.Equal(t, "nobody", r.signedIn("ada", "192.0.2.9"), "beside another name, or only inspected")

	r.answer("succeeded_login", "302", login("ada", "192.0.2.1"))
	r.answer("succeeded_login", "200", login("ada", "192.0.2.9"))
	assert.Equal(t, "nobody", r.signedIn("ada", "192.0.2.9"), "200, where the right password redirects")
}

func TestANameKeepsAFewAddressesForAWhile(t *testing.T) {
	r := newRig(t, signingIn)
	for _, address := range []string{"192.0.2.1", "192.0.2.2", "192.0.2.3"} {
		r.answer("succeeded_login", "200", login("ada", address))
	}
	assert.Equal(t, "others", r.signedIn("ada", "192.0.2.3"), "the others were used this week")
	r.wait(7*day + time.Hour)
	r.answer("succeeded_login", "200", login("ada", "192.0.2.1"))
	r.answer("succeeded_login", "200", login("ada", "192.0.2.3"))
	for address, want := range map[string]string{"192.0.2.1": "address", "192.0.2.2": "others", "192.0.2.3": "address"} {
		assert.Equal(t, want, r.signedIn("ada", address), address)
	}
	r.records.down = true
	assert.Equal(t, "others", r.signedIn("ada", "192.0.2.1"), "in an outage")
	r.records.down = false
	r.wait(31 * day)
	assert.Equal(t, "nobody", r.signedIn("ada", "192.0.2.1"))
}

func TestALoginIsRefusedInTimeThoughItsRecordsDoNotCome(t *testing.T) {
	server := testenv.StartRedis(t)
	records := openRedis(t, server.URL, nil)
	_, err := records.Load(t.Context(), []string{"connect"})
	require.NoError(t, err)
	p := mustCompile(t, "{domain: edge, signals: [signed_in], limits: [{name: shut, unless: {signed_in: address}, by: [ip], limit: 0, per: 1h}]}")
	r := newReplica(p, memory.New(memory.Options{}), Options{Records: records, Remote: true})
	server.Signal(syscall.SIGSTOP)
	defer server.Signal(syscall.SIGCONT)

	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()
	var d engine.Decision
	require.NoError(t, r.engine.Decide(ctx, callWith(login("ada", "192.0.2.1")...), &d))
	require.NoError(t, ctx.Err())
	assert.Equal(t, engine.Refuse, d.Verdict)
	assert.Equal(t, "others", maps.Collect(d.Signals)["signed_in"])
}
