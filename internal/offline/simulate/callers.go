package simulate

import (
	"cmp"
	"hash/maphash"
	"maps"
	"slices"
	"strings"

	"github.com/weir-rls/weir/internal/offline/sandbox"
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
)

// The bounds of the callers that are counted, of those that are listed, and of a listed name.
const (
	maxCallers   = 10_000_000
	maxListed    = 1_000_000
	maxNameBytes = 512
)

// Callers is who would be affected.
type Callers struct {
	// Total counts all callers. If Inexact, there were too many to keep, and every figure of callers is a lower bound.
	Total   uint64
	Inexact bool
	// Affected lists those that either policy did not always allow, the sternest treated first.
	Affected []*Caller
}

// Caller is whoever the policy's callers: names, or else the key of a limit.
type Caller struct {
	// Name is the whole name, as in account=ada, and Label the same for a terminal.
	Name, Label string
	Requests    uint64
	// Own and Other are by the policy and by the one that it is compared with.
	Own, Other Treatment
}

// Treatment is what one policy did to a caller, had its shadow limits been enforced.
type Treatment struct {
	// Counts leaves out the requests that were allowed.
	Counts Counts
	// Enforced counts the requests that were stopped by more than a shadow limit.
	Enforced uint64
	// Verdict is the sternest, and Limit the first to give it. Shadow is set if only shadow limits did.
	Verdict     engine.Verdict
	Limit       string
	Shadow      bool
	First, Last algorithm.Millis
	Bans        uint64

	bannedUntil algorithm.Millis
}

// NewlyStopped reports whether only the other policy stops the caller.
func (c *Caller) NewlyStopped() bool { return c.Own.Enforced == 0 && c.Other.Enforced > 0 }

// Where lists the affected callers that meet a test.
func (c Callers) Where(test func(*Caller) bool) []*Caller {
	return slices.DeleteFunc(slices.Clone(c.Affected), func(caller *Caller) bool { return !test(caller) })
}

// callers tells callers apart by a hash, and keeps names only for those that are affected.
type callers struct {
	seed     maphash.Seed
	requests map[uint64]uint32
	affected map[uint64]*Caller
	inexact  bool
}

func newCallers() callers {
	return callers{seed: maphash.MakeSeed(), requests: map[uint64]uint32{}, affected: map[uint64]*Caller{}}
}

// add takes a nil for the other decision unless policies are compared.
func (c *callers) add(at algorithm.Millis, d, other *engine.Decision) {
	who := c.identify(d)
	if who.Value == "" && other != nil {
		who = c.identify(other)
	}
	own, compared := sternest(d), sternest(other)
	allowed := own.verdict == engine.Allow && compared.verdict == engine.Allow
	// Requests that name nobody count as one caller, once any of them is affected.
	id := maphash.Comparable(c.seed, who)
	if who.Value == "" && allowed && c.requests[id] == 0 {
		return
	}
	if len(c.requests) < maxCallers || c.requests[id] > 0 {
		c.requests[id]++
	} else {
		c.inexact = true
		return
	}
	if allowed {
		return
	}
	caller := c.affected[id]
	if caller == nil {
		if len(c.affected) == maxListed {
			c.inexact = true
			return
		}
		caller = newCaller(who)
		c.affected[id] = caller
	}
	caller.Own.add(at, own)
	caller.Other.add(at, compared)
}

// identify gives no value for a request that nothing tells from others.
func (c *callers) identify(d *engine.Decision) policy.Entry {
	if d.Domain == nil {
		return policy.Entry{}
	}
	if attr := d.Attributes().Caller(d.Domain.Callers); attr != policy.NoAttr && !d.Domain.Private(d.Domain.AttrName(attr)) {
		return policy.Entry{Key: d.Domain.AttrName(attr), Value: d.Attributes().Value(attr)}
	}
	for entry := range d.Call.Callers {
		if !d.Domain.Private(entry.Key) {
			return entry
		}
	}
	for i := range d.Outcomes {
		if o := &d.Outcomes[i]; len(o.Key) > 0 {
			return policy.Entry{Value: sandbox.KeyOf(o.Match, d.Call)}
		}
	}
	return policy.Entry{}
}

func newCaller(who policy.Entry) *Caller {
	if who.Key == "" {
		name := cmp.Or(who.Value, "(unidentified)")
		return &Caller{Name: name, Label: name}
	}
	caller := &Caller{Name: who.Key + "=" + strings.ToValidUTF8(who.Value, "\ufffd"), Label: who.Key + "=" + sandbox.Printable(who.Value)}
	if len(caller.Name) > maxNameBytes {
		caller.Name = caller.Label
	}
	return caller
}

// ruling is the sternest verdict on one request, that of a shadow limit included.
type ruling struct {
	verdict engine.Verdict
	limit   string
	// stopped is set if the request was stopped in earnest, and shadow if the verdict is a shadow limit's.
	stopped, shadow bool
	bannedFor       algorithm.Millis
}

func sternest(d *engine.Decision) ruling {
	if d == nil {
		return ruling{}
	}
	r := ruling{verdict: d.Verdict, limit: d.Reason, stopped: !d.Verdict.Admits()}
	if d.ShadowVerdict > d.Verdict {
		r.verdict, r.limit, r.shadow = d.ShadowVerdict, d.ShadowReason, true
	}
	for i := range d.Outcomes {
		r.bannedFor = max(r.bannedFor, d.Outcomes[i].BannedFor)
	}
	return r
}

func (t *Treatment) add(at algorithm.Millis, r ruling) {
	if r.verdict == engine.Allow {
		return
	}
	if t.Last = at; t.Verdict == engine.Allow {
		t.First = at
	}
	if t.Counts[r.verdict]++; r.stopped {
		t.Enforced++
	}
	if r.verdict > t.Verdict || r.verdict == t.Verdict && t.Shadow && !r.shadow {
		t.Verdict, t.Limit, t.Shadow = r.verdict, r.limit, r.shadow
	}
	if r.bannedFor > 0 {
		if at >= t.bannedUntil {
			t.Bans++
		}
		t.bannedUntil = max(t.bannedUntil, at+r.bannedFor)
	}
}

// compare orders by bans, and then by verdicts.
func (t *Treatment) compare(other *Treatment) int {
	return cmp.Or(cmp.Compare(t.Bans, other.Bans), t.Counts.compare(other.Counts))
}

func (c *callers) report() Callers {
	for id, caller := range c.affected {
		caller.Requests = uint64(c.requests[id])
	}
	return Callers{Total: uint64(len(c.requests)), Inexact: c.inexact, Affected: slices.SortedFunc(maps.Values(c.affected), func(a, b *Caller) int {
		return cmp.Or(b.Own.compare(&a.Own), b.Other.compare(&a.Other), cmp.Compare(a.Name, b.Name))
	})}
}
