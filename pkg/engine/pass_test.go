package engine_test

import (
	"crypto/sha256"
	"encoding/binary"
	"math/bits"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/serving/challenge"
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/engine"
)

const (
	navigation = " accept=text/html"
	image      = " accept=image/avif,*/*"
	fetch      = " accept=*/*"
)

// form makes a call that must be challenged.
func (r *ladderRig) form(words string) challenge.Form {
	r.t.Helper()
	d := r.decide(words)
	require.Equal(r.t, engine.Challenge, d.Verdict, words)
	form, passable := r.gate.Form(d)
	require.True(r.t, passable)
	return form
}

// solution returns a word to add to a call. Its work is exactly what was asked, and never more by luck.
func solution(form challenge.Form) string {
	for n := 0; ; n++ {
		if sum := sha256.Sum256([]byte(form.Seed + strconv.Itoa(n))); bits.LeadingZeros64(binary.BigEndian.Uint64(sum[:])) == form.Difficulty {
			return " cookie=" + form.Ticket + strconv.Itoa(n)
		}
	}
}

func TestAProofOfWorkIsAnAllowance(t *testing.T) {
	run := onBothStores(t)
	const limit = "limits: [{name: l, by: [ip], limit: 2, per: 1h, algorithm: sliding_log, escalate: {challenge: {difficulty: 2, %s}}}]"

	run("each buys its requests, never past up_to, for more work up to a bound", func(t *testing.T, r *ladderRig) {
		r.load(limit, "requests: 3, up_to: 800%, max_difficulty: 4")
		r.expect("ip=1", "aa")
		for _, difficulty := range []int{2, 3, 4, 4} {
			form := r.form("ip=1")
			assert.Equal(t, difficulty, form.Difficulty)
			assert.EqualValues(t, 3, form.Requests)
			r.expect("ip=1"+solution(form), "aaac")
		}
		r.expect("ip=1"+solution(r.form("ip=1")), "aar")
		r.expect("ip=2", "aa")
		assert.Equal(t, 2, r.form("ip=2").Difficulty, "another caller")
		r.clock.Advance(time.Hour)
		r.expect("ip=1", "aa")
		assert.Equal(t, 2, r.form("ip=1").Difficulty, "an hour later")
	})
	run("tickets that were collected beforehand are too easy", func(t *testing.T, r *ladderRig) {
		r.load(limit, "requests: 2, up_to: 10000%")
		r.expect("ip=1", "aa")
		first, second := solution(r.form("ip=1")), solution(r.form("ip=1"))
		r.expect("ip=1"+first, "aac")
		r.expect("ip=1"+first+second+solution(r.form("ip=1"+second)), "aac")
	})
	run("it is spent only past the limit", func(_ *testing.T, r *ladderRig) {
		r.load(limit, "requests: 2, up_to: 10000%, pass_for: 1d")
		r.expect("ip=1", "aa")
		pass := solution(r.form("ip=1"))
		r.clock.Advance(time.Hour)
		r.expect("ip=1"+pass, "aaaac")
	})
	run("calls at once get no more", func(t *testing.T, r *ladderRig) {
		r.load(limit, "requests: 5, up_to: 10000%")
		r.expect("ip=1", "aa")
		words := "ip=1" + solution(r.form("ip=1"))
		var admitted atomic.Int64
		var callers sync.WaitGroup
		for i := range 40 {
			callers.Go(func() {
				var d engine.Decision
				if assert.NoError(t, r.replicas[i%2].Decide(t.Context(), r.call(words), &d)) && d.Verdict != engine.Challenge {
					admitted.Add(1)
				}
			})
		}
		callers.Wait()
		assert.EqualValues(t, 5, admitted.Load())
		assert.Equal(t, algorithm.Hits(7), r.inspect("ip=1").Used)
	})
	run("the operator's pass is not counted", func(_ *testing.T, r *ladderRig) {
		r.load(limit, "requests: 1, up_to: 500%")
		r.expect("ip=1"+r.pass("ip=1"), "aaaaaaaaaar")
	})
	run("always asks from the first call", func(t *testing.T, r *ladderRig) {
		r.load(limit, "always: true")
		r.expect("ip=1"+solution(r.form("ip=1")), "aar")
		r.clock.Advance(time.Minute)
		d := r.decide("ip=1")
		assert.Equal(t, 59*algorithm.Minute, d.RetryAfter)
		assert.False(t, d.Outcomes[0].NeverFits)
	})
	run("a refusal by another limit spends nothing", func(_ *testing.T, r *ladderRig) {
		r.load(`limits: [{name: l, by: [ip], limit: 1, per: 1h, escalate: {challenge: {difficulty: 2, requests: 1}}}, {name: shut, by: [door], limit: 0, per: 1h}]`)
		r.expect("ip=1", "a")
		pass := solution(r.form("ip=1"))
		r.expect("ip=1 door=1"+pass, "rr")
		r.expect("ip=1"+pass, "a")
	})
	run("hits that a tree charges in any case are charged once", func(t *testing.T, r *ladderRig) {
		r.load(`descriptors: [{key: ip, rate_limit: {unit: hour, requests_per_unit: 2, escalate: {challenge: {difficulty: 2, up_to: 500%%}}}}]`)
		r.expect("ip=1", "aa")
		call := r.call("ip=1" + solution(r.form("ip=1")))
		call.Hits = 3
		var d engine.Decision
		require.NoError(t, r.replicas[0].Decide(t.Context(), call, &d))
		assert.Equal(t, engine.Allow, d.Verdict)
		assert.Equal(t, algorithm.Hits(5), r.inspect("ip=1").Used)
	})
}

func TestOnlyIgnoredChallengesAreStrikes(t *testing.T) {
	run := onBothStores(t)
	const limit = "limits: [{name: l, by: [ip], limit: 1, per: 1h, escalate: {challenge: {difficulty: 2, requests: 2, up_to: %s}, ban: {after: 3}}}]"

	run("requests that cannot solve earn none", func(t *testing.T, r *ladderRig) {
		r.load(limit, "200%")
		r.expect("ip=1"+image, "accccc")
		r.expect("ip=1"+fetch, "ccccc")
		r.expect("ip=1"+image+solution(r.form("ip=1"+fetch)), "arrrrr")
		assert.Zero(t, r.bannedFor("ip=1"))
		r.expect("ip=1"+fetch, "rrr")
		assert.NotZero(t, r.bannedFor("ip=1"), "a program that goes on past up_to")
	})
	run("solving forgives them", func(t *testing.T, r *ladderRig) {
		r.load(limit, "1000%")
		r.expect("ip=1", "a")
		for range 3 {
			r.expect("ip=1"+navigation, "c")
			r.expect("ip=1"+solution(r.form("ip=1"+fetch))+navigation, "a")
		}
		assert.Zero(t, r.bannedFor("ip=1"))
	})
	run("whoever has just solved is not refused for the challenges of others", func(t *testing.T, r *ladderRig) {
		r.load(limit, "1000%")
		r.expect("ip=1", "a")
		hers := r.form("ip=1" + navigation)
		r.expect("ip=1"+navigation, "crr")
		r.expect("ip=1"+solution(hers), "aar")
		assert.NotZero(t, r.bannedFor("ip=1"))
	})
}

func TestNobodyBrowsesThroughBrokenPages(t *testing.T) {
	run := onBothStores(t)
	const limit = "limits: [{name: l, by: [ip], limit: 5, per: 1s, algorithm: token_bucket, burst: 40, escalate: {ban: {}, challenge: {difficulty: 2, up_to: 1000%%, %s}}}]"
	// browse opens a page of 15 images each second, solves what she is asked, and gives a letter for each: whole, solved or broken.
	browse := func(r *ladderRig, pages int) (story string) {
		pass := ""
		for range pages {
			r.clock.Advance(time.Second)
			letter := "w"
			if d := r.decide("ip=1" + navigation + pass); d.Verdict == engine.Challenge {
				form, _ := r.gate.Form(d)
				pass, letter = solution(form), "s"
				r.calls-- // she comes back to the same replica
				r.expect("ip=1"+navigation+pass, "a")
			}
			for range 15 {
				if !r.decide("ip=1" + image + pass).Verdict.Admits() {
					letter = "b"
				}
			}
			story += letter
		}
		return story
	}
	run("after one broken page the next navigation is challenged, and later ones leave room", func(t *testing.T, r *ladderRig) {
		r.load(limit, "")
		story := browse(r, 14)
		assert.Contains(t, story, "wwwbs")
		assert.Equal(t, 1, strings.Count(story, "b"), story)
	})
	run("with page, none breaks", func(t *testing.T, r *ladderRig) {
		r.load(limit, "page: 15, requests: 60")
		assert.Regexp(t, "^w+(sw+)+s?$", browse(r, 14))
	})
}
