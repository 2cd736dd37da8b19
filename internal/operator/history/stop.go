package history

import (
	"strings"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/engine"
)

// verdict is the engine's, or a ban. Its number is stored.
type verdict uint8

const banned = verdict(engine.Verdicts)

func verdictOf(v engine.Verdict, underBan bool) verdict {
	if v == engine.Refuse && underBan {
		return banned
	}
	return verdict(v)
}

func (v verdict) String() string {
	if v == banned {
		return "ban"
	}
	return engine.Verdict(v).String()
}

// cause is what a call was told, and by which limit.
type cause struct {
	limit            string
	verdict          verdict
	shadow, degraded bool
}

// pause is the longest time between two calls of one stop.
const pause = algorithm.Minute

// stop is a run of one subject's calls that had one cause.
type stop struct {
	subject uint64
	cause
	first, last, bannedUntil algorithm.Millis
	calls                    uint64
	// The amounts and the signals are those of the first call.
	used, capacity, cost algorithm.Amount
	signals              string
	// preferred is set for a subject that is harder to make up than an address. It is not stored.
	preferred bool
}

func (s *stop) like(other *stop) bool { return s.subject == other.subject && s.cause == other.cause }

// apart is the time between two stops, or less than zero if they overlap.
func (s *stop) apart(other *stop) algorithm.Millis {
	return max(other.first-s.last, s.first-other.last)
}

func (s *stop) join(other *stop) {
	if other.first < s.first {
		s.used, s.capacity, s.cost, s.signals = other.used, other.capacity, other.cost, other.signals
	}
	s.extend(other)
}

func (s *stop) extend(other *stop) {
	s.first, s.last, s.bannedUntil = min(s.first, other.first), max(s.last, other.last), max(s.bannedUntil, other.bannedUntil)
	s.calls += other.calls
}

// room is how much of a space the stop may find taken. The rest is kept for stops that matter more, so
// that neither a shadow limit nor a flood of addresses crowds out a refused customer.
func (s *stop) room(space int) int {
	switch {
	case s.shadow || s.verdict == verdict(engine.Delay):
		return space / 2
	case !s.preferred:
		return space * 3 / 4
	default:
		return space
	}
}

// signalsOf writes a decision's signals as name=value, with spaces between.
func signalsOf(d *engine.Decision) string {
	var pairs []string
	for name, value := range d.Signals {
		pairs = append(pairs, name+"="+value)
	}
	return strings.Join(pairs, " ")
}

func parseSignals(text string) map[string]string {
	signals := map[string]string{}
	for pair := range strings.FieldsSeq(text) {
		name, value, _ := strings.Cut(pair, "=")
		signals[name] = value
	}
	return signals
}
