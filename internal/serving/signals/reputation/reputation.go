// Package reputation is the signal that follows how long and how well each caller has behaved.
package reputation

import (
	"context"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/weir-rls/weir/internal/serving/signals/signal"
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/policy/compile"
)

type millis = algorithm.Millis

const (
	name = "reputation"

	isKnown   = "known"
	isNew     = "new"
	isTrusted = "trusted"
	isBad     = "bad"

	year = 365 * algorithm.Day
)

// Definition describes the signal.
func Definition() signal.Definition {
	return signal.Definition{
		Signal: compile.Signal{
			Name: name, Values: []string{isKnown, isNew, isTrusted, isBad}, Read: read,
			Fields: []string{"by", "vouched_by", "known_after", "trusted_after", "forget_after", "grace", "strikes", "half_life", "score"},
		},
		Alarms: []string{isBad}, NewPart: func() signal.Part { return new(part) },
		New: func(env signal.Env) signal.Signal { return &reputation{env: env} },
	}
}

type settings struct {
	// VouchedBy holds attributes whose own good standing makes a new caller known.
	VouchedBy                             []policy.Attr
	KnownAfter, TrustedAfter, ForgetAfter millis
	// Grace is how long after an empty start callers are taken to be known.
	Grace millis
	// BadAt is how many offences make a caller bad. A policy sets it with strikes:.
	BadAt    float64
	HalfLife millis
	// Score holds another system's opinion of a call, or is NoAttr.
	Score              policy.Attr
	BadAbove, BadBelow float64

	ordered struct {
		sync.Once
		is bool
	}
}

func read(s compile.Section) any {
	config := &settings{
		VouchedBy: s.Callers("vouched_by"), Score: policy.NoAttr,
		KnownAfter: s.Duration("known_after", algorithm.Second, year, algorithm.Hour),
		Grace:      s.Duration("grace", 0, year, algorithm.Day),
		BadAt:      float64(s.Integer("strikes", 1, 1_000_000, 50)),
		HalfLife:   s.Duration("half_life", algorithm.Second, 30*algorithm.Day, algorithm.Hour),
	}
	config.TrustedAfter = s.Duration("trusted_after", config.KnownAfter, year, max(7*algorithm.Day, config.KnownAfter))
	config.ForgetAfter = s.Duration("forget_after", config.TrustedAfter, year, max(30*algorithm.Day, config.TrustedAfter))
	if score, given := s.Section("score", "from", "bad_above", "bad_below"); given {
		const most = 1e9
		config.Score = score.Attr("from", "risk_score")
		config.BadAbove, config.BadBelow = score.Number("bad_above", -most, most, math.Inf(1)), score.Number("bad_below", -most, most, math.Inf(-1))
		if score.Has("bad_above") == score.Has("bad_below") {
			score.Errorf("", "score needs one of bad_above and bad_below, as in {from: risk_score, bad_above: 80}")
		}
	}
	return config
}

// safeToGuess reports whether the domain is never stricter with a caller of better standing. A copy that
// lacks the latest visits then admits nothing that a fresh one would stop.
func (s *settings) safeToGuess(domain *policy.Domain) bool {
	s.ordered.Do(func() {
		attr := domain.Signal(name).Attr
		s.ordered.is = domain.NoStricter(attr, isKnown, isNew) && domain.NoStricter(attr, isTrusted, isKnown)
	})
	return s.ordered.is
}

func (s *settings) scoredBad(attributes *policy.Attributes) bool {
	return s.Score != policy.NoAttr && slices.ContainsFunc(attributes.Values(s.Score), func(text string) bool {
		number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		return err == nil && (number > s.BadAbove || number < s.BadBelow)
	})
}

type reputation struct {
	env signal.Env
	// since is when the store began to keep reputations. Its record is lost when they are.
	since signal.Snapshot[millis]
}

// Judge implements signal.Signal.
func (r *reputation) Judge(ctx context.Context, call *signal.Call) (string, bool) {
	config := policy.SettingsOf[settings](call.Domain)
	call.Wait = call.Wait || !config.safeToGuess(call.Domain)
	own, available := historyOf(ctx, call, call.By, config)
	since, dated := r.since.Get(call.Now)
	switch available = available && dated; {
	case config.scoredBad(call.Attributes):
		return isBad, available
	case !available:
		return isKnown, false
	}
	standingOf := func(h *history) string {
		return h.standing(config, call.Now-since < config.Grace && !h.cameWith(call.Surge), call.Now)
	}
	standing := standingOf(&own)
	for i := 0; i < len(config.VouchedBy) && standing == isNew && !own.doubtful(config, call.Now); i++ {
		voucher, _ := historyOf(ctx, call, config.VouchedBy[i:i+1], config)
		if theirs := standingOf(&voucher); theirs == isKnown || theirs == isTrusted {
			standing = isKnown
		}
	}
	return standing, true
}

func historyOf(ctx context.Context, call *signal.Call, by []policy.Attr, config *settings) (h history, available bool) {
	profile, available := call.Profile(ctx, by)
	if profile != nil {
		profile.Lock()
		defer profile.Unlock()
		p := signal.PartOf[*part](profile)
		h = p.current(config)
		call.Guessed = call.Guessed || available && !call.Wait && !profile.FreshLocked(call.Now) && p.stored.mayHaveRisen(config, call.Surge, call.Now)
	}
	return h, available
}

// Learn credits an admitted call to each of the caller's names, so that an address is known at its
// next login. An offence goes to the first name alone, so that an account does not spoil a shared address.
func (r *reputation) Learn(call *signal.Call, d *engine.Decision) {
	config := policy.SettingsOf[settings](call.Domain)
	suspect := config.scoredBad(call.Attributes)
	if d.Verdict.Admits() && !suspect {
		for _, names := range [...][]policy.Attr{call.By, config.VouchedBy} {
			for _, attr := range names {
				if call.Attributes.Value(attr) != "" {
					note(call, attr, activity{visitedAt: call.Now, only: call.Surge.Group}, config)
				}
			}
		}
	} else if caller := call.Attributes.Caller(call.By); caller != policy.NoAttr && (suspect || overOwnLimit(d, caller)) {
		note(call, caller, activity{offendedAt: call.Now, offences: 1}, config)
	}
}

// note adds to a caller's activity if that changes its history, which most visits are too soon to do.
func note(call *signal.Call, caller policy.Attr, done activity, config *settings) {
	profile := call.View(call.ProfileID(caller))
	profile.Lock()
	after := *signal.PartOf[*part](profile)
	profile.Unlock()
	if after.unsaved.add(done); after.current(config) == after.stored {
		return
	}
	profile = call.Open(profile)
	profile.Lock()
	defer profile.Unlock()
	signal.PartOf[*part](profile).unsaved.add(done)
	profile.ChangedLocked(call.Domain)
}

// overOwnLimit reports whether a limit keyed on the caller stopped the call. Others can use up any other limit.
func overOwnLimit(d *engine.Decision, caller policy.Attr) bool {
	attributes := d.Attributes()
	sent := attributes.Root(caller)
	for i := range d.Outcomes {
		// Neither an outage nor a spent budget is misconduct.
		o := &d.Outcomes[i]
		if !o.Decisive || !o.Offends() || o.Degraded || o.Limit.Counts != "" {
			continue
		}
		for place, value := range o.Key {
			// The part must be made from the caller's own attribute, and not be wider than it, as a subnet is.
			attr, known := d.Domain.Attr(o.KeyName(place, d.Call))
			if known && attributes.Root(attr) == sent && (value == attributes.Value(caller) || value == attributes.Value(sent)) {
				return true
			}
		}
	}
	return false
}

// Sync implements signal.Signal.
func (r *reputation) Sync(ctx context.Context, _ *policy.Domain, now millis) error {
	var since millis
	err := r.env.Update(ctx, "epoch", 400*algorithm.Day, func(old []byte) []byte {
		if since = now; len(old) >= 8 {
			since = min(signal.Unpack[millis](old)[0], now)
		}
		// The day makes the value change, which renews the record.
		return signal.Pack(nil, []millis{since, now / algorithm.Day})
	})
	if err == nil {
		r.since.Set(since, now)
	}
	return err
}

// States implements signal.Signal.
func (*reputation) States(*policy.Domain, millis) []signal.State { return nil }
