package audit

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/policy"
)

// maxEdges bounds the limits that are tried. Fixed windows, which are the suspects, come first.
const maxEdges = 50

// windowEdge spends each limit just before its window ends, and again just after.
func windowEdge(t *Trial) Result {
	var fixed, others []*policy.Limit
	for _, limit := range t.Domain.AllLimits() {
		switch {
		case limit.Rule.Kind != algorithm.FixedWindow:
			others = append(others, limit)
		// A day's or a month's budget is meant to start afresh.
		case limit.Rule.Window.Length < algorithm.Day:
			fixed = append(fixed, limit)
		}
	}
	var tried int
	var doubled []string
	var first Result
	for _, limit := range slices.Concat(fixed, others) {
		if tried == maxEdges {
			break
		}
		request := t.aimedAt(limit)
		counters := t.counters(request)
		at := slices.IndexFunc(counters, func(c counter) bool { return c.limit == limit })
		if at < 0 || counters[at].burst < 1 {
			continue
		}
		tried++
		burst, repeat := counters[at].burst, func(int) Request { return request }
		t.Reset()
		_, edge := limit.Rule.Window.Bounds(algorithm.At(t.Now()))
		t.AdvanceTo(edge.Time().Add(-time.Millisecond))
		before := t.flood(burst, 0, repeat)
		t.AdvanceTo(edge.Time())
		if passed := before.allowed + t.flood(burst, 0, repeat).allowed; passed > 1.5*burst {
			doubled = append(doubled, limit.Name)
			first = cmp.Or(first, finding("%s is %s per %s, and let %s through in 2 ms.", limit.Name, number(burst), limit.Rule.Window, number(passed)))
		}
	}
	switch {
	case tried == 0:
		return notApplicable("No enforced limit was reached, apart from any that start afresh each day or less often.")
	case len(doubled) > 0:
		return first.advise("Set algorithm: sliding_counter on %s.", list(doubled))
	default:
		return holds("No limit let a second burst through (tried: %d).", tried)
	}
}

// aimedAt makes a request that a limit is likely to apply to.
func (t *Trial) aimedAt(limit *policy.Limit) Request {
	if limit.Tree != nil {
		var r Request
		for _, node := range limit.Tree.Node.Lineage() {
			r.Extra = append(r.Extra, policy.Entry{Key: example(node.Key), Value: example(cmp.Or(node.Value, "*"))})
		}
		return r
	}
	// Nothing is sent that the limit does not need, so no unless: exempts the request.
	var r Request
	send := func(attr policy.Attr, value string) {
		name := t.Domain.AttrName(attr)
		if !slices.ContainsFunc(r.Extra, func(entry policy.Entry) bool { return entry.Key == name }) {
			r.Extra = append(r.Extra, policy.Entry{Key: name, Value: value})
		}
	}
	values := map[policy.Attr]string{}
	for _, clause := range limit.When {
		values[clause.Attr] = example(clause.Patterns[0])
	}
	for _, attr := range limit.Needs() {
		value := cmp.Or(values[attr], "192.0.2.7")
		send(attr, value)
		for sources := t.Domain.Sources(attr); len(sources) > 0 && sources[0] != attr; sources = t.Domain.Sources(attr) {
			attr = sources[0]
			send(attr, value)
		}
	}
	return r
}

// example gives a value that a pattern matches.
func example(pattern string) string {
	if network, err := netip.ParsePrefix(pattern); err == nil {
		return network.Addr().String()
	}
	return strings.ReplaceAll(pattern, "*", "any")
}
