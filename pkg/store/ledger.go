package store

import (
	"slices"

	"github.com/weir-rls/weir/pkg/algorithm"
)

// Ledger runs the deciding step for one call or a batch, at one instant: Add each call, Open each
// entry with its stored state, Step the calls in the same order, then save the entries that changed.
// The Redis script repeats Step's admitting and charging; everything else is derived here alone.
type Ledger struct {
	// Entries holds each counter once, however many checks name it.
	Entries []Entry
	// Refs holds the entries of each check added, in order.
	Refs []Ref

	index   map[ID]int
	stepped int
}

// Entry is one counter in a ledger.
type Entry struct {
	ID   ID
	Rule *algorithm.Rule
	// Limit is the largest of its checks' limits.
	Limit algorithm.Amount
	// Refused is set once a check did not fit it.
	Refused bool
	algorithm.Counter
}

// Ref points from a check into Entries. Strikes is NoEntry for a check without them.
type Ref struct{ Counter, Strikes int }

// NoEntry is the index of no entry.
const NoEntry = -1

// searchedEntries is how many entries are cheaper to search than to index.
const searchedEntries = 8

// Reset empties the ledger and keeps its memory.
func (l *Ledger) Reset() {
	if len(l.Entries) > searchedEntries {
		clear(l.index)
	}
	l.Entries, l.Refs, l.stepped = l.Entries[:0], l.Refs[:0], 0
}

// Add enters the counters of a call.
func (l *Ledger) Add(call *Call) {
	for i := range call.Checks {
		check := &call.Checks[i]
		ref := Ref{l.enter(check.ID, check.Rule, check.Limit), NoEntry}
		if check.Strikes != nil {
			ref.Strikes = l.enter(check.StrikesID, check.Strikes, algorithm.Hits(float64(check.Strikes.Ban.After)))
		}
		l.Refs = append(l.Refs, ref)
	}
}

func (l *Ledger) enter(id ID, rule *algorithm.Rule, limit algorithm.Amount) int {
	if at, found := l.find(id); found {
		l.Entries[at].Limit = max(l.Entries[at].Limit, limit)
		return at
	}
	// Open overwrites the counter, which is too large to be worth clearing twice.
	l.Entries = slices.Grow(l.Entries, 1)[:len(l.Entries)+1]
	entry := &l.Entries[len(l.Entries)-1]
	entry.ID, entry.Rule, entry.Limit, entry.Refused = id, rule, limit, false
	if len(l.Entries) > searchedEntries {
		if l.index == nil {
			l.index = map[ID]int{}
		}
		for at := len(l.index); at < len(l.Entries); at++ {
			l.index[l.Entries[at].ID] = at
		}
	}
	return len(l.Entries) - 1
}

func (l *Ledger) find(id ID) (at int, found bool) {
	if len(l.Entries) > searchedEntries {
		at, found = l.index[id]
		return at, found
	}
	for at := range l.Entries {
		if l.Entries[at].ID == id {
			return at, true
		}
	}
	return NoEntry, false
}

// Open reads the entry's stored state, which it may write into.
func (e *Entry) Open(state []byte, now algorithm.Millis) {
	e.Counter.Open(e.Rule, e.Limit, state, now)
}

// Pressure says how much it would matter to lose the entry: the share of its limit that is used,
// and more than 1 for a caller who was refused or is banned.
func (e *Entry) Pressure() float32 {
	if e.Refused || e.BannedFor() > 0 {
		return 2
	}
	return float32(min(e.Used()/max(e.Limit, 1), 1))
}

// Step decides the next call that was added, and returns the entries of its checks.
func (l *Ledger) Step(call *Call, now algorithm.Millis) []Ref {
	refs := l.Refs[l.stepped : l.stepped+len(call.Checks)]
	l.stepped += len(refs)
	call.Now = now
	call.Results = slices.Grow(call.Results[:0], len(refs))[:len(refs)]

	for i, ref := range refs {
		check, entry := &call.Checks[i], &l.Entries[ref.Counter]
		known := check.Rule.Kind.Distinct() && entry.Has(check.Member)
		banned := ref.Strikes != NoEntry && l.Entries[ref.Strikes].BannedFor() > 0
		fits := check.Op.AlwaysFits() || !banned && (entry.Used() <= check.Room || known)
		call.Results[i] = Result{Fits: fits, Known: known, Before: entry.Used(), At: now}
	}
	admitted := call.Admitted()
	for i, ref := range refs {
		check, result := &call.Checks[i], &call.Results[i]
		if check.Op != Strike {
			result.Charged = l.Entries[ref.Counter].apply(check, result.Fits, admitted, now)
		} else if !result.Fits {
			l.Entries[ref.Strikes].Strike()
		}
	}
	for i, ref := range refs {
		l.describe(ref, &call.Checks[i], &call.Results[i])
	}
	return refs
}

// apply does a check's op, and reports whether it charged.
func (e *Entry) apply(check *Check, fits, admitted bool, now algorithm.Millis) bool {
	distinct := check.Rule.Kind.Distinct()
	charge := check.Op == Charge && fits && admitted || check.Op == Force && (fits || !distinct)
	switch {
	case check.Op == Clear:
		e.Clear()
	case check.Cost == 0:
		return false
	case check.Op == Adjust && distinct:
		e.AdjustMember(check.Member, int(check.Cost.Float()), check.At)
	case check.Op == Adjust:
		e.Adjust(check.Cost, check.At)
	case check.Op == Refund && distinct:
		e.Remove(check.Member)
	case check.Op == Refund:
		e.Refund(check.Cost)
	case charge && distinct:
		e.AdjustMember(check.Member, 1, now)
	case charge:
		e.Charge(check.Cost)
	}
	return charge
}

func (l *Ledger) describe(ref Ref, check *Check, result *Result) {
	entry := &l.Entries[ref.Counter]
	result.After, result.Reset = entry.Used(), entry.Reset()
	if ref.Strikes != NoEntry {
		result.BannedFor = l.Entries[ref.Strikes].BannedFor()
	}
	if !result.Fits {
		entry.Refused = true
		result.Wait = result.BannedFor
		if !result.Known {
			result.Wait = max(result.Wait, entry.Wait(check.Room))
		}
	}
}
