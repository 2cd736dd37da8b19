package store

// Status is a store's condition.
type Status struct {
	// Shared is set for a store that other replicas use too.
	Shared bool
	// Problem is empty for a healthy store. Detail says it in words, with the remedy if one is known.
	Problem Problem
	Detail  string
	// Replicas is how many share the store, this one included.
	Replicas int
	// Counters is how many counters, or copies of them, this process holds.
	Counters int
	// Evictions counts what the store dropped for want of room: live counters and records, or Redis's keys.
	Evictions uint64
	// Unwritten is how many counters have changes that wait to be written back, and Dropped counts those that were given up.
	Unwritten int
	Dropped   uint64
}

// Healthy reports whether nothing is wrong.
func (s Status) Healthy() bool { return s.Problem == "" }

// Problem is what is wrong with a shared store.
type Problem string

// The problems, as metrics and the admin API spell them.
const (
	// Rejected is a store that answers, refuses this service, and has never worked.
	Rejected    Problem = "rejected"
	Unreachable Problem = "unreachable"
	// Slow is a store whose answers miss callers' deadlines.
	Slow     Problem = "slow"
	Evicting Problem = "evicting"
)

// Problems lists them, the gravest first.
func Problems() []Problem { return []Problem{Rejected, Unreachable, Slow, Evicting} }
