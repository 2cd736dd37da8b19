package audit

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/store"
)

// maxCalls bounds a flood. A larger one is sent as calls of several hits each.
const maxCalls = 2000

// counter is one that a request is charged to, measured in such requests.
type counter struct {
	id    store.ID
	limit *policy.Limit
	// burst is how many fit at once, and perWindow how many more each window.
	burst, perWindow float64
}

func (c counter) window() time.Duration { return c.limit.Rule.Window.Length.Duration() }

func (c counter) rate() float64 { return c.perWindow / c.window().Seconds() }

// counters lists the enforced counters that repeating a request would fill, the slowest first.
func (t *Trial) counters(r Request) []counter { return filling(t.met(r)) }

func filling(counters []counter) []counter {
	return slices.DeleteFunc(slices.Clone(counters), func(c counter) bool { return c.limit.Distinct != policy.NoAttr })
}

// met lists the counters of distinct values too.
func (t *Trial) met(r Request) (counters []counter) {
	decision, _ := t.Inspect(t.call(r)) // only a call with no domain or descriptor fails
	for i := range decision.Outcomes {
		if o := &decision.Outcomes[i]; !o.Limit.Shadow && o.Cost > 0 {
			counters = append(counters, counter{o.ID, o.Limit, float64(o.Capacity / o.Cost), float64(o.Quota / o.Cost)})
		}
	}
	slices.SortStableFunc(counters, func(a, b counter) int { return cmp.Compare(a.rate(), b.rate()) })
	return counters
}

// shared keeps the counters that another request is charged to as well.
func (t *Trial) shared(counters []counter, other Request) []counter {
	return t.filterShared(counters, other, true)
}

// apart keeps the counters that another request is not charged to.
func (t *Trial) apart(counters []counter, other Request) []counter {
	return t.filterShared(counters, other, false)
}

func (t *Trial) filterShared(counters []counter, other Request, shared bool) []counter {
	theirs := t.met(other)
	return slices.DeleteFunc(slices.Clone(counters), func(c counter) bool {
		return slices.ContainsFunc(theirs, func(their counter) bool { return their.id == c.id }) != shared
	})
}

// tally is what became of a run of requests.
type tally struct {
	sent, allowed, admitted float64
	// actors names the limits that did anything but allow, in order of first doing so.
	actors []string
}

func (t *tally) add(d *engine.Decision) {
	hits := float64(max(d.Call.Hits, 1))
	if t.sent += hits; d.Verdict.Admits() {
		t.admitted += hits
	}
	if d.Verdict == engine.Allow {
		t.allowed += hits
	}
	for i := range d.Outcomes {
		if o := &d.Outcomes[i]; o.Decisive && o.Verdict != engine.Allow && !slices.Contains(t.actors, o.Limit.Name) {
			t.actors = append(t.actors, o.Limit.Name)
		}
	}
	if d.Verdict != engine.Allow && len(t.actors) == 0 {
		t.actors = []string{d.Reason}
	}
}

// flood sends a number of requests over a length of time, evenly but not like clockwork.
func (t *Trial) flood(count float64, over time.Duration, request func(i int) Request) (result tally) {
	hits := math.Ceil(count / maxCalls)
	t.every(int(math.Ceil(count/hits)), over, func(i int) {
		r := request(i)
		r.Hits = uint64(hits)
		result.add(t.Send(r))
	})
	return result
}

// floodPast sends, within one window, three times what a counter lets through.
func (t *Trial) floodPast(c counter, request func(i int) Request) tally {
	t.Reset()
	allowance := c.burst
	if c.limit.Rule.Kind == algorithm.TokenBucket {
		allowance += c.perWindow
	}
	return t.flood(max(3*allowance, 30), c.window(), request)
}

// evasion is what a caller who keeps changing an attribute got.
type evasion struct {
	tally
	// size is the counter that the flood was sized for.
	size counter
	// follower names a limit that follows the caller, if any does. Another may have acted before it could.
	follower string
	acted    bool
}

// floodEvading floods with variants of a request, and finds whether a counter follows the caller through all of them
// without being the bystander's too. On a cold start, the first variant must meet some counter.
func (t *Trial) floodEvading(variant func(i int) Request, bystander Request) (result evasion) {
	t.Reset()
	all := t.met(variant(0))
	followers := t.apart(t.shared(t.shared(all, variant(1)), variant(2)), bystander)
	sizes := filling(followers)
	if len(sizes) > 0 {
		result.follower = sizes[0].limit.Name
	} else {
		sizes = filling(all)[:1]
	}
	for _, result.size = range sizes {
		result.tally = t.floodPast(result.size, variant)
		for _, follower := range followers {
			if slices.Contains(result.actors, follower.limit.Name) {
				result.follower, result.acted = follower.limit.Name, true
				return result
			}
		}
	}
	return result
}

func (e evasion) String() string {
	return fmt.Sprintf("%s of %s requests in %s got through", number(e.admitted), number(e.sent), e.size.limit.Rule.Window.Length)
}

// firstLimited finds the first everyday action for which a request meets a counter.
func (t *Trial) firstLimited(request func(action string) Request) (action string, found bool) {
	for _, action := range []string{t.Names.Page, t.Names.Search, t.Names.Chat, t.Names.SMS, t.Names.Login} {
		if len(t.counters(request(action))) > 0 {
			return action, true
		}
	}
	return "", false
}

// visitor is a person as the proxy describes them: a login has no account, only a login or an SMS has a
// target, and only a chat has a prompt.
func (t *Trial) visitor(n int, action string) Request {
	r := person(n, action)
	if action == t.Names.Login {
		r.Account = ""
	} else if action != t.Names.SMS {
		r.Target = ""
	}
	if action == t.Names.Chat {
		r.Prompt = "What is the capital of Peru?"
	}
	return r
}

func (t *Trial) stranger(n int, action string) Request {
	r := t.visitor(n, action)
	r.Account = ""
	return r
}

// untouched is the result when no limit applies to a scenario's requests.
func (t *Trial) untouched(what string) Result {
	needed := t.Domain.TreeKeys()
	for _, attr := range t.Domain.NeededAttrs() {
		needed = append(needed, t.Domain.SentKeys(attr)...)
	}
	n := t.Names
	needed = slices.DeleteFunc(needed, func(name string) bool {
		return slices.Contains([]string{n.Account, n.Device, n.Address, n.Action, n.Target, n.Prompt}, name) ||
			slices.ContainsFunc(t.with, func(entry policy.Entry) bool { return entry.Key == name })
	})
	result := notApplicable("No enforced limit applies to %s.", what)
	if len(needed) == 0 {
		return result
	}
	slices.Sort(needed)
	return result.advise("The policy also reads %s. Name your attributes, as in --account NAME, or send more with --with KEY=VALUE.", list(slices.Compact(needed)))
}

// mentions reports whether the policy names an action.
func (t *Trial) mentions(action string) bool {
	attr, known := t.Domain.Attr(t.Names.Action)
	for _, limit := range t.Domain.AllLimits() {
		if limit.Tree != nil && slices.ContainsFunc(limit.Tree.Node.Lineage(), func(n *policy.Node) bool { return n.Key == t.Names.Action && n.Value == action }) {
			return true
		}
		inWhen := func(c policy.Clause) bool { return c.Attr == attr && slices.Contains(c.Patterns, action) }
		inWeight := func(table policy.Table) bool { return table.Attr == attr && table.Lookup(action) != table.Default }
		if known && (slices.ContainsFunc(limit.When, inWhen) || slices.ContainsFunc(limit.Weight.Tables, inWeight)) {
			return true
		}
	}
	return false
}

// byAddress is how advice keys a limit on a network: a derived attribute, unless the address goes by another name.
func (t *Trial) byAddress() string {
	if t.Names.Address == DefaultNames().Address {
		return "subnet"
	}
	return t.Names.Address
}

func number(n float64) string { return humanize.Commaf(math.Round(n)) }

func list(names []string) string { return policy.Few(names, 6) }
