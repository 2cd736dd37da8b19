package engine_test

import (
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir-rls/weir/internal/testenv/redistest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/testenv"
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/store"
	"github.com/weir-rls/weir/pkg/store/redis"
	"github.com/weir-rls/weir/pkg/store/storetest"
)

// onEveryRule runs a test for each algorithm, store and kind of rule, with four hits a day for each account.
func onEveryRule(t *testing.T, escalate string, test func(*testing.T, *ladderRig)) {
	run := onBothStores(t)
	for _, name := range []string{"sliding_counter", "token_bucket", "sliding_log", "fixed_window"} {
		for kind, rules := range map[string]string{
			"limits":      "limits: [{name: l, by: [account], limit: 4, per: 1d, algorithm: %s, escalate: %s}]",
			"descriptors": "descriptors: [{key: account, rate_limit: {unit: day, requests_per_unit: 4, algorithm: %s, escalate: %s}}]",
		} {
			run(name+"/"+kind, func(t *testing.T, r *ladderRig) {
				r.load(rules, name, escalate)
				test(t, r)
			})
		}
	}
}

func TestACallerClimbsTheWholeLadder(t *testing.T) {
	onEveryRule(t, "{delay: {up_to: 150%}, challenge: {up_to: 200%}, ban: {after: 5, for: 10m}}", func(t *testing.T, r *ladderRig) {
		r.expect("account=a", "aaaaddcc")
		assert.Equal(t, algorithm.Hits(6), r.inspect("account=a").Used, "delays are charged, and challenges are not")
		pass := r.pass("account=a")
		r.expect("account=a"+pass, "aarr")
		assert.Equal(t, algorithm.Hits(8), r.inspect("account=a").Used)
		assert.Zero(t, r.bannedFor("account=a"))
		r.expect("account=a", "r")
		assert.Equal(t, 10*time.Minute, r.bannedFor("account=a"))
		r.expect("account=b"+pass, "aaaaddc")
	})
}

func TestIgnoredChallengesEndInABanThatNoPassLifts(t *testing.T) {
	onEveryRule(t, "{challenge: {up_to: 200%}, ban: {after: 3, for: 10m}}", func(t *testing.T, r *ladderRig) {
		r.expect("account=a", "aaaaccrr")
		pass := r.pass("account=a")
		r.expect("account=a"+pass, "rr")
		assert.GreaterOrEqual(t, r.decide("account=a"+pass).RetryAfter, 10*algorithm.Minute)
		r.clock.Advance(10*time.Minute - time.Millisecond)
		r.expect("account=a"+pass, "rr")
		r.clock.Advance(time.Millisecond)
		r.expect("account=a"+pass, "aa")
	})
}

func TestBansDoubleUpToTheCapAndAreForgotten(t *testing.T) {
	onEveryRule(t, "{ban: {after: 2, within: 10s, for: 1m, max: 5m}}", func(t *testing.T, r *ladderRig) {
		r.expect("account=a", "aaaa")
		for _, minutes := range []int{1, 2, 4, 5, 5} {
			ban := time.Duration(minutes) * time.Minute
			r.expect("account=a", "rrrrrr")
			require.Equal(t, ban, r.bannedFor("account=a"), "refusals during a ban must not lengthen it")
			r.clock.Advance(ban)
			require.Zero(t, r.bannedFor("account=a"))
		}
		r.clock.Advance(5 * time.Minute)
		r.expect("account=a", "rr")
		assert.Equal(t, time.Minute, r.bannedFor("account=a"))
	})
}

func TestOldStrikesDoNotCount(t *testing.T) {
	onEveryRule(t, "{ban: {after: 3, within: 1m}}", func(t *testing.T, r *ladderRig) {
		r.expect("account=a", "aaaa")
		for range 5 {
			r.expect("account=a", "rr")
			require.Zero(t, r.bannedFor("account=a"))
			r.clock.Advance(time.Minute)
		}
	})
}

func TestAPassExpires(t *testing.T) {
	onEveryRule(t, "{challenge: {up_to: 300%, pass_for: 5m}}", func(_ *testing.T, r *ladderRig) {
		pass := r.pass("account=a")
		r.clock.Advance(5*time.Minute - time.Second)
		r.expect("account=a"+pass, "aaaaa")
		r.clock.Advance(time.Second)
		r.expect("account=a"+pass, "c")
	})
}

func TestSingleLadders(t *testing.T) {
	run := onBothStores(t)
	for name, c := range map[string]struct{ fields, verdicts string }{
		"no ladder":          {"limit: 2", "aarr"},
		"delay alone":        {"limit: 2, escalate: {delay: {up_to: 200%}}", "aaddrr"},
		"challenge alone":    {"limit: 2, escalate: {challenge: {}}", "aacc"},
		"a share of burst":   {"limit: 1, algorithm: token_bucket, burst: 4, escalate: {delay: {}}", "aaaaddr"},
		"a share of a scale": {"limit: 2, scale: 2, escalate: {delay: {}}", "aaaaddr"},
		"a cost that jumps":  {"limit: 4, weight: 4, escalate: {delay: {}, challenge: {up_to: 175%}}", "ar"},
		"a limit of zero":    {"limit: 0, escalate: {delay: {}, challenge: {}}", "rr"},
	} {
		run(name, func(_ *testing.T, r *ladderRig) {
			r.load("limits: [{name: l, by: [account], per: 1h, %s}]", c.fields)
			r.expect("account=a", c.verdicts)
		})
	}
	run("distinct values", func(_ *testing.T, r *ladderRig) {
		r.load("limits: [{name: l, by: [ip], distinct: target, limit: 2, per: 1h, escalate: {delay: {}, challenge: {}}}]")
		for target, verdicts := range []string{"aa", "aa", "da", "cc"} {
			r.expect(fmt.Sprint("ip=1 target=", target), verdicts)
		}
	})
	run("a ban outlasts the window", func(_ *testing.T, r *ladderRig) {
		r.load("limits: [{name: l, by: [account], limit: 1, per: 1s, escalate: {ban: {after: 1}}}]")
		r.expect("account=a", "ar")
		r.clock.Advance(9 * time.Minute)
		r.expect("account=a", "rr")
		r.clock.Advance(time.Minute)
		r.expect("account=a", "a")
	})
	run("jitter", func(t *testing.T, r *ladderRig) {
		r.load("limits: [{name: l, by: [], limit: 3, per: 1h, escalate: {delay: {for: 200ms, jitter: 3ms, up_to: 10000%%}}}]")
		r.expect("account=a", "aaa")
		seen := map[algorithm.Millis]bool{}
		for range 200 {
			seen[r.decide("account=a").Delay] = true
		}
		assert.Equal(t, map[algorithm.Millis]bool{200: true, 201: true, 202: true, 203: true}, seen)
	})
}

func TestSeveralLadders(t *testing.T) {
	run := onBothStores(t)
	run("the strictest verdict and the longest delay win", func(t *testing.T, r *ladderRig) {
		r.load(`limits:
  - {name: short, by: [account], limit: 1, per: 1h, escalate: {delay: {for: 100ms, up_to: 900%%}}}
  - {name: long, by: [account], limit: 2, per: 1h, escalate: {delay: {for: 300ms}, challenge: {}}}`)
		r.expect("account=a", "a")
		assert.EqualValues(t, 100, r.decide("account=a").Delay)
		assert.EqualValues(t, 300, r.decide("account=a").Delay)
		d := r.decide("account=a")
		assert.Equal(t, engine.Challenge, d.Verdict)
		assert.Equal(t, "long", d.Reason)
		assert.Zero(t, d.Delay)
		assert.Equal(t, algorithm.Hits(3), r.inspect("account=a").Used)
	})
	run("only the limit that refused strikes", func(t *testing.T, r *ladderRig) {
		r.load(`limits:
  - {name: wide, by: [account], limit: 100, per: 1h, escalate: {ban: {after: 1}}}
  - {name: narrow, when: {action: sms}, by: [account], limit: 1, per: 1h, escalate: {ban: {after: 2}}}`)
		r.expect("account=a action=sms", "arrr")
		r.expect("account=a", "aa")
	})
	run("a pass is for one limit", func(_ *testing.T, r *ladderRig) {
		r.load(`limits:
  - {name: first, by: [account], limit: 1, per: 1h, escalate: {challenge: {up_to: 900%%}}}
  - {name: second, by: [account], limit: 3, per: 1h, escalate: {challenge: {}}}`)
		r.expect("account=a"+r.pass("account=a"), "aaac")
	})
}

func TestAShadowLadderShowsAndDoesNothing(t *testing.T) {
	const escalate = "escalate: {delay: {}, challenge: {}, ban: {after: 3}}"
	run := onBothStores(t)
	for kind, rules := range map[string]string{
		"limits":      "limits: [{name: l, by: [account], limit: 2, per: 1h, shadow: %t, %s}]",
		"descriptors": "descriptors: [{key: account, shadow_mode: %t, rate_limit: {unit: hour, requests_per_unit: 2, %s}}]",
	} {
		run(kind, func(t *testing.T, r *ladderRig) {
			r.load(rules, true, escalate)
			for _, wouldBe := range []engine.Verdict{engine.Allow, engine.Allow, engine.Delay, engine.Challenge, engine.Challenge, engine.Refuse} {
				d := r.decide("account=a")
				require.Equal(t, wouldBe, d.Outcomes[0].Verdict)
				require.Equal(t, engine.Allow, d.Verdict)
				require.Zero(t, d.Delay)
			}
			assert.Equal(t, 10*time.Minute, r.bannedFor("account=a"))
			r.load(rules, false, escalate)
			assert.Zero(t, r.bannedFor("account=a"), "a shadow ban must not come alive with its limit")
		})
	}
}

func TestSharedKeys(t *testing.T) {
	const (
		attacker = "action=sms target=victim remote_address=192.0.2.1"
		other    = "action=sms target=victim remote_address=192.0.2.2"
	)
	run := onBothStores(t)
	for name, rules := range map[string]string{
		"everyone":         "limits: [{name: l, by: [], limit: 2, per: 1m, escalate: %s}]",
		"an action":        "limits: [{name: l, by: [action], limit: 2, per: 1m, escalate: %s}]",
		"a victim":         "limits: [{name: l, by: [target], limit: 2, per: 1m, escalate: %s}]",
		"a tree's action":  "descriptors: [{key: action, value: sms, rate_limit: {unit: minute, requests_per_unit: 2, escalate: %s}}]",
		"a tree's victim":  "descriptors: [{key: target, rate_limit: {unit: minute, requests_per_unit: 2, escalate: %s}}]",
		"a derived victim": "attributes: {whom: {first_of: [target, email]}}\nlimits: [{name: l, by: [whom], limit: 2, per: 1m, escalate: %s}]",
	} {
		run(name+"/bans nobody", func(t *testing.T, r *ladderRig) {
			warnings := r.load(rules, "{ban: {after: 2}}")
			assert.Contains(t, fmt.Sprint(warnings), "bans nobody")
			r.expect(attacker, "aarrrr")
			r.expect(other, "rrrr")
			r.clock.Advance(2 * time.Minute)
			r.expect(other, "aa")
		})
		run(name+"/bans a named caller alone", func(_ *testing.T, r *ladderRig) {
			r.load(rules, "{by: [ip], ban: {after: 2}}")
			r.expect(attacker, "aarr")
			r.clock.Advance(2 * time.Minute)
			r.expect(attacker, "rr")
			r.expect(other, "aa")
		})
		run(name+"/a pass is one caller's", func(_ *testing.T, r *ladderRig) {
			r.load(rules, "{challenge: {up_to: 900%}}")
			pass := r.pass(attacker)
			r.expect(attacker+" device=d"+pass, "aaaa")
			r.expect(other+" device=d"+pass, "cc")
		})
		run(name+"/an unknown caller has no pass", func(t *testing.T, r *ladderRig) {
			r.load(rules, "{challenge: {}}")
			r.expect("action=sms target=victim", "aacc")
			assert.False(t, r.inspect("action=sms target=victim").HasSubject)
		})
	}
	run("envoyproxy/ratelimit's example of a victim's key", func(_ *testing.T, r *ladderRig) {
		r.load("descriptors: [{key: to_number, rate_limit: {unit: minute, requests_per_unit: 2, escalate: {ban: {after: 1}}}}]")
		r.expect("to_number=1", "aarr")
		r.clock.Advance(time.Minute)
		r.expect("to_number=1", "a")
	})
	run("a group's key bans the caller, not the group", func(_ *testing.T, r *ladderRig) {
		r.load("limits: [{name: l, by: [subnet], limit: 2, per: 1m, escalate: {ban: {after: 2}}}]")
		r.expect(attacker, "aarr")
		r.clock.Advance(2 * time.Minute)
		r.expect(attacker, "rr")
		r.expect(other, "a")
		r.expect(attacker+" account=neighbour", "a")
	})
	run("callers says whose a key is", func(_ *testing.T, r *ladderRig) {
		r.load("callers: [tenant]\nlimits: [{name: l, by: [tenant], limit: 2, per: 1m, escalate: {ban: {after: 2}}}]")
		r.expect(attacker+" tenant=t", "aarr")
		r.clock.Advance(2 * time.Minute)
		r.expect(other+" tenant=t", "r")
		r.expect(attacker+" tenant=u", "a")
	})
}

type tripCounter struct{ atomic.Int64 }

func (c *tripCounter) RoundTrip(calls int, _ time.Duration, _ error) { c.Add(int64(min(calls, 1))) }

func TestEveryStepTakesOneRoundTripAndAStrikeOneMore(t *testing.T) {
	var trips tripCounter
	clock := storetest.NewClock()
	shared := redistest.Open(t, redis.Options{Connection: redis.Connection{URL: testenv.StartRedis(t).URL}, Clock: clock.Now, Observer: &trips})
	r := newLadderRig(t, clock, func() store.Store { return shared })
	r.load("limits: [{name: l, by: [account], limit: 2, per: 1h, escalate: {delay: {}, challenge: {}, ban: {after: 2}}}]")
	pass := r.pass("account=a")
	trips.Store(0)
	r.expect("account=a", "aad")
	assert.EqualValues(t, 3, trips.Swap(0))
	r.expect("account=a", "c")
	assert.EqualValues(t, 3, trips.Swap(0), "a challenge also looks up its difficulty")
	r.expect("account=a"+pass, "aaa")
	assert.EqualValues(t, 3, trips.Swap(0))
	r.expect("account=a"+pass, "r")
	assert.LessOrEqual(t, trips.Load(), int64(2))
}
