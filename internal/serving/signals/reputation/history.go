package reputation

import (
	"cmp"
	"math"

	"github.com/weir-rls/weir/internal/serving/signals/signal"
	"github.com/weir-rls/weir/pkg/policy"
)

const (
	// A standing takes time, and also this many visits spread over it: neither a burst nor a wait is enough.
	knownVisits   = 3
	trustedVisits = 7
	// A caller with this share of the offences that make it bad is one step lower.
	doubtfulShare = 0.2
	// offenceCap, a multiple of the offences that make a caller bad, bounds recovery to three half-lives.
	offenceCap = 8
	// manyGroups stands for calls in more than one group.
	manyGroups signal.Group = -1
)

// history is what a caller has done, as it is stored.
type history struct {
	firstSeen millis
	// only is the group of all the caller's admitted calls, or manyGroups.
	only         signal.Group
	visits, days visitCount
	// oneOffenceAt is when the offences will have decayed to one, which says how many there are at any time.
	oneOffenceAt millis
}

// visitCount counts visits that are some time apart.
type visitCount struct {
	count int64
	last  millis
}

func (v *visitCount) add(at, apart millis) {
	if v.count == 0 || at-v.last >= apart {
		v.count, v.last = v.count+1, at
	}
}

func (v *visitCount) merge(other visitCount) {
	v.count, v.last = max(v.count, other.count), max(v.last, other.last)
}

// bothGroups is the group of calls that were in either.
func bothGroups(g, other signal.Group) signal.Group {
	if g != 0 && other != 0 && g != other {
		return manyGroups
	}
	return cmp.Or(g, other)
}

func (h *history) merge(other *history) {
	h.firstSeen = min(cmp.Or(h.firstSeen, other.firstSeen), cmp.Or(other.firstSeen, h.firstSeen))
	h.only, h.oneOffenceAt = bothGroups(h.only, other.only), max(h.oneOffenceAt, other.oneOffenceAt)
	h.visits.merge(other.visits)
	h.days.merge(other.days)
}

// activity is what a caller did on this replica since its profile was saved.
type activity struct {
	visitedAt, offendedAt millis
	only                  signal.Group
	offences              float64
}

func (a *activity) add(more activity) {
	*a = activity{max(a.visitedAt, more.visitedAt), max(a.offendedAt, more.offendedAt), bothGroups(a.only, more.only), a.offences + more.offences}
}

func (a *activity) remove(saved activity) {
	if a.offences = max(a.offences-saved.offences, 0); a.visitedAt == saved.visitedAt && a.only == saved.only {
		a.visitedAt, a.only = 0, 0
	}
}

func (h *history) add(a activity, config *settings) {
	if a.offences > 0 {
		offences := min(h.offences(config, a.offendedAt)+a.offences, offenceCap*config.BadAt)
		h.oneOffenceAt = a.offendedAt + millis(math.Ceil(math.Log2(offences)*float64(config.HalfLife)))
	}
	if a.visitedAt == 0 {
		return
	}
	h.firstSeen, h.only = cmp.Or(h.firstSeen, a.visitedAt), bothGroups(h.only, a.only)
	if !h.doubtful(config, a.visitedAt) {
		h.visits.add(a.visitedAt, config.visitsApart())
		h.days.add(a.visitedAt, config.daysApart())
	}
}

func (s *settings) visitsApart() millis { return s.KnownAfter / knownVisits }

// daysApart is 17 hours if trust takes a week, so that daily visits count at any usual hour.
func (s *settings) daysApart() millis { return s.TrustedAfter / 10 }

// nextVisit is the earliest time at which a visit would count.
func (h *history) nextVisit(config *settings) millis {
	return min(h.visits.last+config.visitsApart(), h.days.last+config.daysApart())
}

func (h *history) offences(config *settings, now millis) float64 {
	if h.oneOffenceAt == 0 {
		return 0
	}
	return math.Exp2(float64(h.oneOffenceAt-now) / float64(config.HalfLife))
}

func (h *history) doubtful(config *settings, now millis) bool {
	return math.Round(h.offences(config, now)) >= doubtfulShare*config.BadAt
}

// lasts forgets a caller who came once sooner, so that a flood of addresses does not fill the store for a month.
func (h *history) lasts(config *settings, now millis) millis {
	lasts := config.ForgetAfter
	if h.visits.count < 2 {
		lasts /= 10
	}
	return max(lasts, h.oneOffenceAt-now)
}

// standing judges a caller. One who is presumed known need not have earned it.
func (h *history) standing(config *settings, presumed bool, now millis) string {
	age, doubtful := now-h.firstSeen, h.doubtful(config, now)
	trusted := h.days.count >= trustedVisits && age >= config.TrustedAfter
	switch {
	case math.Round(h.offences(config, now)) >= config.BadAt:
		return isBad
	case trusted && !doubtful:
		return isTrusted
	case trusted || !doubtful && (presumed || h.visits.count >= knownVisits && age >= config.KnownAfter):
		return isKnown
	default:
		return isNew
	}
}

// mayHaveRisen reports whether another replica could have raised the caller's standing since this copy was read.
func (h *history) mayHaveRisen(config *settings, surge signal.Surge, now millis) bool {
	return now >= h.nextVisit(config) && math.Round(h.offences(config, now)) < config.BadAt || h.cameWith(surge)
}

// cameWith reports whether the caller is known for nothing but its part in a surge.
func (h *history) cameWith(surge signal.Surge) bool {
	return surge.Since != 0 && (h.firstSeen == 0 || h.only == surge.Group && h.firstSeen >= surge.Onset)
}

// part is the signal's part of a profile. Offences add up, so they cannot be merged, and are kept apart until they are saved.
type part struct {
	stored          history
	unsaved, saving activity
}

func (p *part) current(config *settings) history {
	current := p.stored
	current.add(p.unsaved, config)
	return current
}

func (p *part) Merge(stored *signal.Numbers) {
	next := func() millis { return signal.Next[millis](stored) }
	p.stored.merge(&history{
		firstSeen: next(), only: signal.Group(next()), oneOffenceAt: next(),
		visits: visitCount{int64(next()), next()}, days: visitCount{int64(next()), next()},
	})
}

func (p *part) Append(data []byte, domain *policy.Domain, now millis) (_ []byte, keep millis) {
	h := p.stored
	if config := policy.SettingsOf[settings](domain); config != nil {
		h = p.current(config)
		keep = h.lasts(config, now)
	}
	p.saving = p.unsaved
	return signal.Append(data, h.firstSeen, millis(h.only), h.oneOffenceAt, millis(h.visits.count), h.visits.last, millis(h.days.count), h.days.last), keep
}

func (p *part) Saved() { p.unsaved.remove(p.saving) }

// AlarmUntil is when the caller will no longer be doubtful.
func (p *part) AlarmUntil(domain *policy.Domain) millis {
	config := policy.SettingsOf[settings](domain)
	if config == nil || p.stored.oneOffenceAt == 0 {
		return 0
	}
	// Offences are rounded before they are compared.
	least := math.Ceil(doubtfulShare*config.BadAt) - 0.5
	return p.stored.oneOffenceAt - millis(math.Log2(least)*float64(config.HalfLife))
}

func (p *part) Reset() { *p = part{} }
