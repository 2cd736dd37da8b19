package algorithm

// Kind is a way of counting. Its value is the letter that stands for it in stored names.
type Kind byte

// The kinds of counter.
const (
	FixedWindow    Kind = 'f'
	SlidingCounter Kind = 's'
	TokenBucket    Kind = 't'
	SlidingLog     Kind = 'l'
	// FixedDistinct counts different values until the window ends.
	FixedDistinct Kind = 'e'
	// SlidingDistinct counts each different value until a window after it was last seen.
	SlidingDistinct Kind = 'd'
	// Strikes counts refusals within the window, and holds the ban that they lead to.
	Strikes Kind = 'b'
)

// Kinds lists every kind. The stores' tests run on all of them.
func Kinds() []Kind {
	return []Kind{FixedWindow, SlidingCounter, TokenBucket, SlidingLog, FixedDistinct, SlidingDistinct, Strikes}
}

// String is the algorithm's name in a policy.
func (k Kind) String() string {
	switch k {
	case FixedWindow, FixedDistinct:
		return "fixed_window"
	case SlidingCounter:
		return "sliding_counter"
	case TokenBucket:
		return "token_bucket"
	case SlidingLog, SlidingDistinct:
		return "sliding_log"
	case Strikes:
	}
	return "strikes"
}

// Distinct reports whether the kind counts different values instead of hits.
func (k Kind) Distinct() bool { return k == FixedDistinct || k == SlidingDistinct }

// Fixed reports whether everything is forgotten when the window ends.
func (k Kind) Fixed() bool { return k == FixedWindow || k == FixedDistinct }

// Rule is how a counter counts. It holds no limit, so a limit can change and keep what was used.
type Rule struct {
	Kind   Kind
	Window Window
	// Ban is set for Strikes alone.
	Ban Ban
	// Billed marks a counter that someone is billed by. Its charges are the last that a store gives up writing back.
	Billed bool
}

// StateBytes is the most that a counter's state takes while it holds up to a number of hits.
func (r *Rule) StateBytes(hits float64) int {
	switch r.Kind {
	case SlidingLog:
		return wordSize + int(min(hits, 2*ExactLogEntries))*logEntrySize
	case Strikes:
		return 3*wordSize + min(r.Ban.After, 2*ExactLogEntries)*logEntrySize
	case FixedDistinct, SlidingDistinct:
		return int(min(hits, MaxDistinct)) * distinctEntrySize
	case FixedWindow, SlidingCounter, TokenBucket:
	}
	return 3 * wordSize
}

// Ban says when strikes become a ban, and for how long.
type Ban struct {
	After int
	// For doubles with each ban up to Max. The doubling is forgotten once Max has passed after a ban.
	For, Max Millis
}
