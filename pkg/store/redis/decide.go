package redis

import (
	"context"
	"slices"
	"time"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/store"
)

// answerTime is kept from a short deadline, such as Envoy's 20 ms, for the answer to reach the caller.
const answerTime = 4 * time.Millisecond

// wait is how long a call may wait for Redis.
type wait struct {
	from   time.Time
	length time.Duration
}

func (w wait) deadline() time.Time { return w.from.Add(w.length) }

// Decide implements store.Store. Whatever becomes of the round trip, Redis ends up holding what the results say.
func (s *Store) Decide(ctx context.Context, call *store.Call) error {
	w := s.waitIn(ctx)
	if w.length <= 0 {
		return context.DeadlineExceeded
	}
	return s.decide(call, w)
}

// waitIn leaves the caller time to answer without Redis.
func (s *Store) waitIn(ctx context.Context) wait {
	w := wait{time.Now(), s.options.Timeout}
	if deadline, set := ctx.Deadline(); set {
		left := deadline.Sub(w.from)
		w.length = min(w.length, left-max(left/5, min(left/2, answerTime)))
	}
	return w
}

func (s *Store) decide(call *store.Call, w wait) error {
	call.Results = slices.Grow(call.Results[:0], len(call.Checks))[:len(call.Checks)]
	call.Now = s.now()
	if !s.copies.refuse(call) {
		if onRealUse, err := s.ask(call, w); !onRealUse {
			return err
		}
	}
	s.strike(call, w)
	return nil
}

// ask has Redis decide the call, and decides here what Redis misses. It reports whether the results
// rest on real use alone, and not on this replica's share or on charges that may yet be taken back.
func (s *Store) ask(call *store.Call, w wait) (onRealUse bool, err error) {
	var inline [4]*part
	parts := s.split(call, inline[:0])
	defer s.recycle(parts)
	peeks, onRealUse := s.send(parts, call.Vetoed, w)

	var missed []int
	var cause error
	for _, p := range parts {
		if p.err != nil {
			missed, cause = append(missed, p.places...), p.err
			continue
		}
		call.Now = p.call.Now
		for i, place := range p.places {
			call.Results[place] = p.call.Results[i]
		}
	}
	if cause != nil && !s.decideLocally(call, missed, call.Vetoed || refused(parts) || refused(peeks)) {
		err = unavailable(cause)
	}
	keepRefusals(call, peeks)
	if len(parts) > 1 && (err != nil || !call.Admitted()) {
		takeBack(call, parts, err != nil)
	}
	return onRealUse && cause == nil, err
}

// split copies the checks into a part for each shard.
func (s *Store) split(call *store.Call, parts []*part) []*part {
	for i := range call.Checks {
		shard := s.shardOf(call.Checks[i].ID)
		at := 0
		for at < len(parts) && parts[at].shard != shard {
			at++
		}
		if at == len(parts) {
			parts = append(parts, s.parts.Get().(*part))
			parts[at].reset(shard)
		}
		p := parts[at]
		p.call.Checks, p.places = append(p.call.Checks, call.Checks[i]), append(p.places, i)
	}
	if len(parts) > 1 {
		for _, p := range parts {
			adviseOnly(p.call.Checks)
		}
	}
	return parts
}

// adviseOnly keeps a piece of a call from judging alternatives, of which it sees only some.
func adviseOnly(checks []store.Check) {
	for i := range checks {
		if checks[i].Role == store.Alternative {
			checks[i].Role = store.Advisory
		}
	}
}

// recycle leaves out the parts that a shard may still hold.
func (s *Store) recycle(parts []*part) {
	for _, p := range parts {
		if p.err == nil {
			s.parts.Put(p)
		}
	}
}

// send has each part decided. One part is one atomic step. Of several, each is charged on its own,
// and taken back if another refused, so a counter can be too full for a moment. That must earn nobody
// a strike, so counters with strikes are charged last. If there are several of those, it peeks at them first.
// It reports false if they raced each other.
func (s *Store) send(parts []*part, vetoed bool, w wait) (peeks []*part, onRealUse bool) {
	if len(parts) == 1 || !slices.ContainsFunc(parts, (*part).hasStrikes) {
		sendAll(parts, vetoed, w)
		return nil, true
	}
	var first, last []*part
	for _, p := range parts {
		if p.hasStrikes() {
			last = append(last, p)
		} else {
			first = append(first, p)
		}
	}
	if len(last) > 1 {
		for _, p := range last {
			peeks = append(peeks, p.asPeek())
		}
	}
	first = append(first, peeks...)
	sendAll(first, vetoed, w)
	vetoed = vetoed || refused(first)
	sendAll(last, vetoed, w)
	return peeks, vetoed || len(last) == 1
}

// keepRefusals lets a peek's refusal stand even if the counter had room a moment later, since it kept the call from being charged.
func keepRefusals(call *store.Call, peeks []*part) {
	for _, peek := range peeks {
		for i := 0; peek.err == nil && i < len(peek.places); i++ {
			if found, result := &peek.call.Results[i], &call.Results[peek.places[i]]; !found.Fits && result.Fits && peek.call.Checks[i].Role == store.Required {
				// Before stays, so the check earns no strike.
				result.Fits, result.Wait, result.BannedFor = false, found.Wait, found.BannedFor
			}
		}
	}
}

func sendAll(parts []*part, vetoed bool, w wait) {
	for _, p := range parts {
		p.call.Vetoed = vetoed
		p.submit(w)
	}
	for _, p := range parts {
		p.await()
	}
}

func refused(parts []*part) bool {
	return slices.ContainsFunc(parts, func(p *part) bool { return p.err == nil && !p.call.Admitted() })
}

// takeBack undoes what the parts of a refused call were charged, and all that those of a failed call did.
func takeBack(call *store.Call, parts []*part, failed bool) {
	for _, p := range parts {
		if p.err != nil {
			continue
		}
		for i, place := range p.places {
			if result := &call.Results[place]; failed || p.call.Checks[i].Op == store.Charge {
				p.shard.writeBack.undo(&p.call.Checks[i], result)
				result.Charged, result.After = false, result.Before
			}
		}
	}
}

// strike counts the strikes that the answer earned. Redis checks each again, and counts it even if the caller cannot wait.
func (s *Store) strike(call *store.Call, w wait) {
	strikes, earnedBy := call.Strikes()
	if len(earnedBy) == 0 {
		return
	}
	parts := s.split(&strikes, nil)
	defer s.recycle(parts)
	for _, p := range parts {
		p.stands = true
	}
	sendAll(parts, false, w)
	for _, p := range parts {
		for i := 0; p.err == nil && i < len(p.places); i++ {
			call.Results[earnedBy[p.places[i]]].NoteBan(p.call.Results[i].BannedFor)
		}
	}
}

// decideLocally gives the checks that Redis missed the result that their OnFailure asks for, and has
// what they charge written back. It reports false if one of them asks for an error.
func (s *Store) decideLocally(call *store.Call, missed []int, vetoed bool) bool {
	local := store.Call{Checks: make([]store.Check, len(missed)), Vetoed: vetoed}
	for i, place := range missed {
		check := call.Checks[place]
		switch {
		case check.Role == store.Advisory:
		case check.OnFailure == store.Fail:
			return false
		case check.OnFailure == store.Allow:
			check.Room, check.Strikes = algorithm.Max, nil
		case check.OnFailure == store.Refuse:
			check.Room, check.Strikes, check.Member = -1, nil, algorithm.Member{}
		}
		local.Checks[i] = check
	}
	if len(missed) < len(call.Checks) {
		adviseOnly(local.Checks)
	}
	s.copies.decide(&local, s.now(), s.health.replicas())
	for i, place := range missed {
		call.Results[place] = local.Results[i]
		call.Results[place].Degraded = true
	}
	admitted := call.Admitted()
	for _, place := range missed {
		check, result := &call.Checks[place], &call.Results[place]
		result.Charged = result.Charged && (admitted || check.Op == store.Force)
		s.shardOf(check.ID).writeBack.redo(check, result)
	}
	return true
}
