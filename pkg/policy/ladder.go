package policy

import (
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/store"
)

// Ladder is what happens past a limit. The zero value refuses.
type Ladder struct {
	Delay     *Delay
	Challenge *Challenge
	Ban       *Ban
	// By names the caller that strikes and passes are tied to, beside the key. It is nil unless the policy says.
	By  []Attr
	Key KeyKind
}

// Escalates reports whether the limit's ladder has any step.
func (l *Limit) Escalates() bool {
	return l.Ladder.Delay != nil || l.Ladder.Challenge != nil || l.Ladder.Ban != nil
}

// Delay is the step that slows a caller down.
type Delay struct {
	// The delay is For plus a random part of Jitter.
	For, Jitter algorithm.Millis
	// UpTo is a multiple of the limit's capacity.
	UpTo float64
}

// DefaultDifficulty takes a phone about a second.
const DefaultDifficulty = 18

// Challenge is the step that asks for a pass.
type Challenge struct {
	UpTo float64
	// Difficulty is the proof of work's size in bits: each more doubles the work.
	Difficulty int
	// URL is the operator's own challenge, if there is one.
	URL string
	// PassFor is how long a pass lasts.
	PassFor algorithm.Millis
}

// Ban is the step that shuts a caller out.
type Ban struct{ Rule algorithm.Rule }

// Subject names who a pass or a ban on this counter is for: the key itself if it is one caller's,
// and otherwise the key together with the caller. There is none for an unknown caller on a common key.
func (l *Limit) Subject(counter store.ID, a *Attributes) (subject store.ID, exists bool) {
	if l.Ladder.By != nil {
		texts := []string{"by"}
		for _, attr := range l.Ladder.By {
			if a.Value(attr) == "" {
				return store.ID{}, false
			}
			texts = append(texts, l.Domain.AttrName(a.Origin(attr)), a.Value(attr))
		}
		return Digest(counter, texts...), true
	}
	if l.Ladder.Key != PersonalKey {
		if caller := a.Caller(l.Domain.Callers); caller != NoAttr {
			return Digest(counter, "caller", l.Domain.AttrName(caller), a.Value(caller)), true
		}
	}
	return counter, l.Ladder.Key != CommonKey
}

// Bans reports whether refusals count as strikes. On a common key they do not unless the policy
// names the caller, because whoever uses the key up would get everyone else struck.
func (l *Ladder) Bans() bool { return l.Ban != nil && (l.Key != CommonKey || l.By != nil) }

// StrikesID names a subject's strikes. A shadow limit's are kept apart, so that none carries over when it goes live.
func (l *Limit) StrikesID(counter, subject store.ID) store.ID {
	subject[len(subject)-1] ^= 1
	if l.Shadow {
		subject[len(subject)-1] ^= 2
	}
	return subject.Beside(counter)
}
