package challenge

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/store"
)

func TestWorkMakesAPassForOneCallerOnOneLimit(t *testing.T) {
	r := startAlone(t, challenging("l", "account", "difficulty: 8, pass_for: 10m"))
	form := r.form("account=a")
	assert.Equal(t, 600, form.ExpiresIn)
	pass := withWork(form, 8)

	assert.True(t, r.admits(pass, "account=a"))
	assert.True(t, r.admits("theme=dark; weir_pass_junk; "+r.solve("account=b")+"; "+pass+" ; x=y", "account=a"), "among other cookies")
	assert.True(t, r.admits(pass, "account=a", "cookie=theme=dark"), "in a second header")
	assert.False(t, r.admits(pass, "account=b"), "borrowed")
	assert.False(t, r.admits(withWork(form, 7), "account=a"), "too little work")

	r.load(challenging("other", "account", "difficulty: 8"))
	assert.False(t, r.admits(pass, "account=a"), "another limit")
	r.load(challenging("l", "account", "difficulty: 9"))
	assert.False(t, r.admits(pass, "account=a"), "the difficulty was raised")
	r.load(challenging("l", "account", "difficulty: 8"))
	r.clock.Advance(10*time.Minute - time.Second)
	assert.True(t, r.admits(pass, "account=a"))
	r.clock.Advance(time.Second)
	assert.False(t, r.admits(pass, "account=a"), "expired")
}

func TestAnAlteredPassIsNoPass(t *testing.T) {
	r := startAlone(t, challenging("l", "account", "difficulty: 1"))
	form := r.form("account=a")
	for at := nameLength; at < len(form.Ticket); at++ {
		altered := []byte(form.Ticket)
		if altered[at] = 'A'; string(altered) == form.Ticket {
			altered[at] = 'B'
		}
		// The work is done again, so only the signature stands in the way.
		forged := Form{Ticket: string(altered), Seed: string(altered[nameLength+1:][:seedLength])}
		require.False(t, r.admits(withWork(forged, 1), "account=a"), "character %d of %s", at, altered)
	}
	stranger := startReplica(t, r.clock, SecretOptions{Given: secretTwo}, challenging("l", "account", "difficulty: 1"))
	assert.False(t, r.admits(stranger.solve("account=a"), "account=a"))
}

func TestOneCallersWorkCannotBeSplicedOntoAnothersGrant(t *testing.T) {
	r := startAlone(t, challenging("l", "", "difficulty: 8"))
	solved, _ := parsePass(r.solve("ip=1"))
	unsolved, _ := parsePass(r.form("ip=2").Ticket)
	spliced := strings.Replace(solved.ticket, solved.grants, solved.grants+unsolved.grants, 1) + solved.proof
	assert.True(t, r.admits(spliced, "ip=1"))
	assert.False(t, r.admits(spliced, "ip=2"))
}

func TestOneSolutionMeetsEveryLimitThatAsked(t *testing.T) {
	r := startAlone(t, challenging("a", "account", "difficulty: 4, pass_for: 1m"), challenging("b", "ip", "difficulty: 9, pass_for: 1h"))
	caller := []string{"account=a", "account=twin", "ip=1"}
	form := r.form(caller...)
	assert.Equal(t, 9, form.Difficulty)
	assert.Equal(t, 3600, form.ExpiresIn)
	pass := withWork(form, 9)
	assert.True(t, r.admits(pass, caller...))

	r.clock.Advance(time.Minute)
	assert.False(t, r.admits(pass, caller...), "each limit keeps its own pass_for")
	again := r.solve(append(caller, "cookie="+pass)...)
	assert.NotEqual(t, pass[:nameLength], again[:nameLength], "the new cookie must not replace one that is still needed")
	assert.True(t, r.admits(pass+"; "+again, caller...))
}

func TestMoreLimitsThanATicketHoldsTakeASecondRound(t *testing.T) {
	var limits []string
	for _, name := range "abcdefghij" {
		limits = append(limits, challenging(string(name), "account", "difficulty: 2"))
	}
	r := startAlone(t, limits...)
	first := r.solve("account=a")
	assert.True(t, r.admits(first+"; "+r.solve("account=a", "cookie="+first), "account=a"))
}

func TestAnOperatorsChallengeIsMetOnlyByItsApproval(t *testing.T) {
	r := startAlone(t, challenging("captcha", "account", "url: /verify, difficulty: 1"), challenging("login", "ip", "url: /login"))
	form := r.form("account=a")
	assert.Empty(t, form.Seed)
	ticket, _ := parsePass(form.Ticket)
	assert.False(t, r.admits(withWork(Form{Ticket: form.Ticket, Seed: ticket.seed}, 4), "account=a"), "work is no way round it")

	cookie, err := r.gate.Approve(r.engine.Policy(), "/verify", form.Ticket)
	require.NoError(t, err)
	assert.Equal(t, pairOf(cookie)+"; Path=/; Max-Age=1800; HttpOnly; SameSite=Lax", cookie.String())
	assert.True(t, r.admits(pairOf(cookie), "account=a"))
	assert.False(t, r.admits(pairOf(cookie), "account=b"))

	signature := hmac.New(sha256.New, []byte(secretOne))
	signature.Write([]byte("/verify " + form.Ticket))
	assert.Equal(t, form.Ticket+hex.EncodeToString(signature.Sum(nil)), pairOf(cookie), "the documented way to sign")

	cookie, err = r.gate.Approve(r.engine.Policy(), "/verify", r.form("ip=1").Ticket)
	require.NoError(t, err)
	assert.False(t, r.admits(pairOf(cookie), "ip=1"), "a CAPTCHA cannot stand in for a login")
}

func TestDifferentKindsOfChallengeComeInTurn(t *testing.T) {
	r := startAlone(t, challenging("work", "account", "difficulty: 2"), challenging("own", "account", "url: /verify"))
	worked := r.solve("account=a")
	cookie, err := r.gate.Approve(r.engine.Policy(), "/verify", r.form("account=a", "cookie="+worked).Ticket)
	require.NoError(t, err)
	assert.True(t, r.admits(worked+"; "+pairOf(cookie), "account=a"))
}

func TestApproveSaysWhatIsWrong(t *testing.T) {
	r := startAlone(t, challenging("l", "account", "url: /verify"), challenging("work", "ip", "difficulty: 1"))
	ticket := r.form("account=a").Ticket
	refuses := func(url, ticket, why string) {
		t.Helper()
		_, err := r.gate.Approve(r.engine.Policy(), url, ticket)
		require.ErrorIs(t, err, ErrNoPass)
		assert.ErrorContains(t, err, why)
	}
	refuses("/other", ticket, "has the url")
	refuses("", ticket, "has the url")
	refuses("/verify", "", "not a ticket")
	refuses("/verify", ticket+"proof", "not a ticket")
	refuses("/verify", ticket[:nameLength+1]+";\r\n"+ticket[nameLength+4:], "not a ticket")
	r.clock.Advance(30 * time.Minute)
	refuses("/verify", ticket, "expired")
}

func TestIssue(t *testing.T) {
	r := startAlone(t, challenging("l", "account", "url: /verify"), "{name: plain, by: [ip], limit: 1, per: 1s}")
	o := r.inspect("account=a").Outcomes[0]
	cookie, err := r.gate.Issue(o.Limit, o.Subject, 2*time.Hour)
	require.NoError(t, err)
	r.clock.Advance(time.Hour)
	assert.True(t, r.admits(pairOf(cookie), "account=a"))
	r.clock.Advance(time.Hour)
	assert.False(t, r.admits(pairOf(cookie), "account=a"))

	for _, lasts := range []time.Duration{-time.Hour, time.Millisecond, MaxPassLife + time.Second} {
		_, err = r.gate.Issue(o.Limit, o.Subject, lasts)
		require.ErrorIs(t, err, ErrNoPass)
	}
	_, err = r.gate.Issue(r.inspect("ip=1").Outcomes[0].Limit, store.ID{}, 0)
	assert.ErrorContains(t, err, "plain has no challenge")
}

func TestAStuffedCookieHeaderIsReadOnlySoFar(t *testing.T) {
	r := startAlone(t, challenging("l", "account", "difficulty: 8"))
	form := r.form("account=a")
	pass := withWork(form, 8)
	for filler, bound := range map[string]int{CookiePrefix + ";": maxPassesRead, withWork(form, 0) + ";": maxGrantsChecked} {
		assert.True(t, r.admits(strings.Repeat(filler, bound-1)+pass, "account=a"))
		assert.False(t, r.admits(strings.Repeat(filler, bound)+pass, "account=a"))
	}
}

func FuzzPass(f *testing.F) {
	r := startAlone(f, challenging("l", "account", "url: /verify"))
	o := r.inspect("account=a").Outcomes[0]
	// Each fuzzing process must arrive at the same pass, so its seed is fixed.
	const seed = "AAAAAAAAAAAAAAAA"
	now := r.clock.Now()
	signer := r.secrets.signer(now)
	ticket := sealTicket(signer, seed, []claim{{o.Subject, now.Add(time.Hour)}})
	genuine := ticket.ticket + ticket.approval(signer, "/verify")
	require.True(f, r.admits(genuine, "account=a"))
	for _, header := range []string{genuine, ticket.ticket, "a=b; " + genuine + ";", genuine[:len(genuine)-1], CookiePrefix + "000000=..", "\xff"} {
		f.Add(header)
	}
	f.Fuzz(func(t *testing.T, header string) {
		if approved, proofs := r.gate.Find(attributesOf(r, header), o.Limit, o.Subject); approved || proofs != nil {
			require.Contains(t, header, genuine)
		}
		if cookie, err := r.gate.Approve(r.engine.Policy(), "/verify", header); err == nil {
			require.NoError(t, cookie.Valid())
			require.True(t, strings.HasPrefix(pairOf(cookie), header))
		}
	})
}

func attributesOf(r *replica, cookie string) *policy.Attributes {
	var attributes policy.Attributes
	attributes.Load(r.engine.Policy().Domains["edge"], callOf("cookie="+cookie), nil)
	return &attributes
}
