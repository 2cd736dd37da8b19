package store

import (
	"errors"
	"slices"

	"github.com/weir-rls/weir/pkg/algorithm"
)

// A hold's mark is a sliding log that is charged these amounts, so what it has used tells the hold's history.
const (
	markOpened = algorithm.One
	markEnded  = 2 * algorithm.One
)

// ErrNotOpenYet means that a settlement came before its hold was written back.
var ErrNotOpenYet = errors.New("the hold is not in the store yet")

// Mark is where a store remembers that a hold was opened, and that it has ended.
type Mark struct {
	ID   ID
	Rule *algorithm.Rule
}

// Opening is the check that marks a hold as opened if its call is admitted.
func (m Mark) Opening() Check { return m.check(Charge, markOpened, 0) }

func (m Mark) check(op Op, cost, room algorithm.Amount) Check {
	// A mark looks nearly empty, so it is written back after the counters that it vouches for.
	return Check{ID: m.ID, Rule: m.Rule, Limit: 64 * markEnded, Op: op, Role: Advisory, Cost: cost, Room: room}
}

// Settlement ends a hold, once.
type Settlement struct {
	Mark Mark
	// Slots holds a Refund for each slot. Each names the hold as its member, so it can be neither repeated nor forged.
	Slots []Check
	// Estimates holds the Adjusts that take estimates back. They are made only if the mark shows the hold as open.
	Estimates []Check
	// Reports is charged unless the hold has ended before. It may have no checks.
	Reports *Call
	// AwaitUntil is set for a hold that was admitted without the shared store, to when it expires.
	AwaitUntil algorithm.Millis

	// Repeated is set if the hold had ended before. Reports then has no results.
	Repeated bool
}

// Run settles with a store's Decide. If it fails, it has changed nothing, and can be run again.
func (s *Settlement) Run(decide func(*Call) error) error {
	if err := s.await(decide); err != nil {
		return err
	}
	changes := Call{Checks: slices.Clone(s.Slots)}
	if len(s.Estimates)+len(s.Reports.Checks) == 0 {
		return decide(required(changes.Checks...))
	}
	claim := required(s.Mark.check(Charge, markEnded, markOpened))
	if err := decide(claim); err != nil {
		return err
	}
	if s.Repeated = !claim.Admitted(); s.Repeated {
		return nil
	}
	if claim.Results[0].Before == markOpened {
		changes.Checks = append(changes.Checks, s.Estimates...)
	}
	// These checks are advisory, so a store that is out of reach by now writes them back later.
	released := len(changes.Checks)
	if changes.Checks = append(changes.Checks, s.Reports.Checks...); len(changes.Checks) == 0 {
		return nil
	}
	if err := decide(&changes); err != nil {
		return err
	}
	s.Reports.Results, s.Reports.Now = changes.Results[released:], changes.Now
	return nil
}

// await fails while the admission may still be on its way from the replica that made it.
func (s *Settlement) await(decide func(*Call) error) error {
	if s.AwaitUntil == 0 {
		return nil
	}
	// On a Cluster its counters arrive shard by shard.
	peek := required(slices.Concat([]Check{s.Mark.Opening()}, s.Slots, s.Estimates)...)
	for i := range peek.Checks {
		peek.Checks[i].Op = Peek
	}
	if err := decide(peek); err != nil {
		return err
	}
	mark := peek.Results[0].Before
	if peek.Now >= s.AwaitUntil || mark >= markEnded {
		return nil
	}
	missing := mark == 0 && len(s.Estimates) > 0
	for i, check := range peek.Checks[1:] {
		if result := peek.Results[1+i]; i < len(s.Slots) {
			missing = missing || !result.Known
		} else if check.Rule.Kind == algorithm.SlidingLog && check.At+check.Rule.Window.Length > result.At {
			missing = missing || result.Before < -check.Cost
		}
	}
	if missing {
		return ErrNotOpenYet
	}
	return nil
}

// required makes a call that only the shared store may decide.
func required(checks ...Check) *Call {
	for i := range checks {
		checks[i].Role, checks[i].OnFailure = Required, Fail
	}
	return &Call{Checks: checks}
}
