package policy

import (
	"slices"
	"strings"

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

// DefaultDifficulty takes a phone about a second. PhoneDifficulty, the most that it rises to by default, takes eight times that.
const (
	DefaultDifficulty = 18
	PhoneDifficulty   = 21
)

// Challenge is the step that asks for a pass.
type Challenge struct {
	UpTo float64
	// Always asks for a pass from the first call.
	Always bool
	// Difficulty is the size in bits of a caller's first proof of work. Each further one has a bit
	// more, which doubles the work, up to MaxDifficulty.
	Difficulty, MaxDifficulty int
	// Requests is how many a proof of work buys. Spent is the rule that counts them.
	Requests algorithm.Amount
	Spent    algorithm.Rule
	// Page is the room that a navigation must leave for the images and scripts that follow it.
	Page algorithm.Amount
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

// SolvedID names the count of the proofs of work that a caller has used, on all the domain's limits.
// If the caller is unknown, the subject stands in.
func (d *Domain) SolvedID(subject store.ID, a *Attributes) store.ID {
	if caller := a.Caller(d.Callers); caller != NoAttr {
		return Digest(store.ID{}, "solved", d.Name, d.AttrName(caller), a.Value(caller))
	}
	return Digest(subject, "solved")
}

// CannotSolve reports whether the call is known not to be a navigation, so that no challenge page could be shown for it.
func (a *Attributes) CannotSolve() bool { return a.Value(Accept) != "" && !a.Navigates() }

// IsPagePart reports whether the call is for an image, a style sheet or the like, which no program asks for in those words.
func (a *Attributes) IsPagePart() bool {
	accept := a.Value(Accept)
	return slices.ContainsFunc([]string{"image/", "text/css", "audio/", "video/"}, func(kind string) bool { return strings.HasPrefix(accept, kind) })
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
