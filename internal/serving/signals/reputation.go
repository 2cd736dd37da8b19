package signals

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
)

const (
	reputationNew     = "new"
	reputationKnown   = "known"
	reputationTrusted = "trusted"
	reputationBad     = "bad"

	// A standing takes time, and also this many visits spread over it: neither a burst nor a wait is enough.
	knownVisits   = 3
	trustedVisits = 7
	// A caller with this share of the strikes that make it bad is one step lower.
	doubtfulShare = 0.2
	// strikeCap, a multiple of the strikes that make a caller bad, bounds recovery to three half-lives.
	strikeCap = 8
	// manyGroups stands for calls in more than one group.
	manyGroups group = -1
)

// conduct is the part of a profile that reputation reads.
type conduct struct {
	firstSeen millis
	// only is the group of all the caller's admitted calls, or manyGroups.
	only         group
	visits, days tally
	// oneStrikeAt is when the strikes will have decayed to one, which says how many there are at any time.
	oneStrikeAt millis
}

// tally counts visits that are some time apart.
type tally struct {
	count int64
	last  millis
}

func (t *tally) add(at, apart millis) {
	if t.count == 0 || at-t.last >= apart {
		t.count, t.last = t.count+1, at
	}
}

func (t *tally) merge(other tally) {
	t.count, t.last = max(t.count, other.count), max(t.last, other.last)
}

func (g group) with(other group) group {
	if g != 0 && other != 0 && g != other {
		return manyGroups
	}
	return cmp.Or(g, other)
}

func (c *conduct) merge(other *conduct) {
	c.firstSeen = min(cmp.Or(c.firstSeen, other.firstSeen), cmp.Or(other.firstSeen, c.firstSeen))
	c.only, c.oneStrikeAt = c.only.with(other.only), max(c.oneStrikeAt, other.oneStrikeAt)
	c.visits.merge(other.visits)
	c.days.merge(other.days)
}

// deeds is what a caller did on this replica since its profile was saved.
type deeds struct {
	visitedAt, struckAt millis
	only                group
	strikes             float64
}

func (d *deeds) add(more deeds) {
	*d = deeds{max(d.visitedAt, more.visitedAt), max(d.struckAt, more.struckAt), d.only.with(more.only), d.strikes + more.strikes}
}

func (d *deeds) remove(saved deeds) {
	if d.strikes = max(d.strikes-saved.strikes, 0); d.visitedAt == saved.visitedAt && d.only == saved.only {
		d.visitedAt, d.only = 0, 0
	}
}

func (c *conduct) add(d deeds, settings *policy.ReputationSignal) {
	if d.strikes > 0 {
		strikes := min(c.strikes(settings, d.struckAt)+d.strikes, strikeCap*settings.Strikes)
		c.oneStrikeAt = d.struckAt + millis(math.Ceil(math.Log2(strikes)*float64(settings.HalfLife)))
	}
	if d.visitedAt == 0 {
		return
	}
	c.firstSeen, c.only = cmp.Or(c.firstSeen, d.visitedAt), c.only.with(d.only)
	if !c.doubtful(settings, d.visitedAt) {
		c.visits.add(d.visitedAt, settings.KnownAfter/knownVisits)
		// With a week to earn trust, visits count if they are 17 hours apart: daily ones, at any usual hour.
		c.days.add(d.visitedAt, settings.TrustedAfter/10)
	}
}

func (c *conduct) strikes(settings *policy.ReputationSignal, now millis) float64 {
	if c.oneStrikeAt == 0 {
		return 0
	}
	return math.Exp2(float64(c.oneStrikeAt-now) / float64(settings.HalfLife))
}

func (c *conduct) doubtful(settings *policy.ReputationSignal, now millis) bool {
	return math.Round(c.strikes(settings, now)) >= doubtfulShare*settings.Strikes
}

// lasts forgets a caller who came once sooner, so that a flood of addresses does not fill the store for a month.
func (c *conduct) lasts(settings *policy.ReputationSignal, now millis) millis {
	lasts := settings.ForgetAfter
	if c.visits.count < 2 {
		lasts /= 10
	}
	return max(lasts, c.oneStrikeAt-now)
}

// standing judges a caller. One who is presumed known need not have earned it.
func (c *conduct) standing(settings *policy.ReputationSignal, presumed bool, now millis) string {
	age, doubtful := now-c.firstSeen, c.doubtful(settings, now)
	trusted := c.days.count >= trustedVisits && age >= settings.TrustedAfter
	switch {
	case math.Round(c.strikes(settings, now)) >= settings.Strikes:
		return reputationBad
	case trusted && !doubtful:
		return reputationTrusted
	case trusted || !doubtful && (presumed || c.visits.count >= knownVisits && age >= settings.KnownAfter):
		return reputationKnown
	default:
		return reputationNew
	}
}

// cameWith reports whether the caller is known for nothing but its part in a surge.
func (c *conduct) cameWith(r rush) bool {
	return r.on() && (c.firstSeen == 0 || c.only == r.group && c.firstSeen >= r.since-surgeOnset)
}

func (o *observation) judgeReputation(ctx context.Context, settings *policy.ReputationSignal, r rush) {
	who := o.caller(ctx, settings.By)
	epoch, dated := o.epoch.since.get(o.now)
	standing, available := reputationKnown, who.available && dated
	switch {
	case scoredBad(settings.Score, o.attributes):
		standing = reputationBad
	case available:
		grace, own := o.now-epoch < settings.Grace, who.conduct(settings)
		standing = own.standing(settings, grace && !own.cameWith(r), o.now)
		for i := 0; i < len(settings.VouchedBy) && standing == reputationNew && !own.doubtful(settings, o.now); i++ {
			voucher := o.caller(ctx, settings.VouchedBy[i:i+1]).conduct(settings)
			if theirs := voucher.standing(settings, grace && !voucher.cameWith(r), o.now); theirs == reputationKnown || theirs == reputationTrusted {
				standing = reputationKnown
			}
		}
	}
	o.set(settings.Attr, standing, available)
}

// conduct includes the deeds that are not saved yet.
func (c caller) conduct(settings *policy.ReputationSignal) (conduct conduct) {
	if c.entry != nil {
		c.Lock()
		defer c.Unlock()
		conduct = c.profile.conduct
		conduct.add(c.deeds, settings)
	}
	return conduct
}

func scoredBad(score *policy.RiskScore, attributes *policy.Attributes) bool {
	return score != nil && slices.ContainsFunc(attributes.Values(score.From), func(text string) bool {
		number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		return err == nil && (number > score.BadAbove || number < score.BadBelow)
	})
}

// recordConduct credits an admitted call to each of the caller's names, so that an address is known at
// its next login. A strike goes to the first name alone, so that an account does not spoil a shared address.
func (o *observation) recordConduct(settings *policy.ReputationSignal, d *engine.Decision, in group) {
	suspect := scoredBad(settings.Score, o.attributes)
	if d.Verdict.Admits() && !suspect {
		for _, names := range [...][]policy.Attr{settings.By, settings.VouchedBy} {
			for _, attr := range names {
				o.note(attr, deeds{visitedAt: o.now, only: in})
			}
		}
	} else if first := o.firstPresent(settings.By); first != policy.NoAttr && (suspect || o.overOwnLimit(d, first)) {
		o.note(first, deeds{struckAt: o.now, strikes: 1})
	}
}

// note adds to the deeds of the caller that an attribute names, without waiting for its profile.
func (o *observation) note(attr policy.Attr, done deeds) {
	if o.attributes.Value(attr) == "" {
		return
	}
	e := o.signals.profiles.find(o.identify(attr), o.now)
	e.Lock()
	defer e.Unlock()
	e.deeds.add(done)
	// Most visits follow another too closely to change anything.
	after := e.profile.conduct
	if after.add(e.deeds, o.domain.Signals.Reputation); after != e.profile.conduct {
		o.signals.profiles.markLocked(e, o.domain.Signals)
	}
}

// overOwnLimit reports whether a limit keyed on the caller stopped the call. Others can use up any other limit.
func (o *observation) overOwnLimit(d *engine.Decision, attr policy.Attr) bool {
	names := []string{o.attributes.Value(attr)}
	if attr == policy.IP {
		names = append(names, o.attributes.Value(policy.RemoteAddress))
	}
	for i := range d.Outcomes {
		outcome := &d.Outcomes[i]
		// Neither an outage nor a spent budget is misconduct.
		if outcome.Decisive && !outcome.Verdict.Admits() && !outcome.Degraded && outcome.Limit.Counts == "" &&
			slices.ContainsFunc(outcome.Key, func(value string) bool { return slices.Contains(names, value) }) {
			return true
		}
	}
	return false
}

// epochBoard knows since when the store has kept reputations. It goes when they do.
type epochBoard struct {
	record
	since snapshot[millis]
}

func (b *epochBoard) sync(ctx context.Context, now millis) error {
	var since millis
	err := b.update(ctx, 400*algorithm.Day, func(old []byte) []byte {
		if since = now; len(old) >= 8 {
			since = min(unpack[millis](old)[0], now)
		}
		// The day makes the value change, which renews the record.
		return pack(nil, []millis{since, now / algorithm.Day})
	})
	if err == nil {
		b.since.set(since, now)
	}
	return err
}
