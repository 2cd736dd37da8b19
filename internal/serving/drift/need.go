package drift

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/weir-rls/weir/pkg/policy"
)

// How many calls must lack an attribute, with none that has it, before it is reported.
// Most requests are anonymous, but nearly every login has a name.
const (
	patienceForAll    = 100
	patienceForAction = 20
)

// need is an attribute without which some limits do not apply.
type need struct {
	attr policy.Attr
	// sentAs is what a proxy must send for it.
	sentAs string
	// action selects the calls that should have it, if not all should.
	action policy.Condition
	limits []string

	arrived atomic.Bool
	lacking atomic.Int64
}

func needsOf(domain *policy.Domain) (needs []*need) {
	known := map[string]*need{}
	for _, limit := range domain.Limits {
		action := slices.DeleteFunc(slices.Clone(limit.When), func(c policy.Clause) bool { return domain.AttrName(c.Attr) != policy.ActionKey })
		for _, attr := range limit.Needs() {
			// Weir gives these itself, or only with a GeoIP database, or only to reports.
			if slices.Contains(domain.SignalAttrs(), attr) || attr == policy.ASN || attr == policy.Country || attr == policy.Report {
				continue
			}
			candidate := &need{attr: attr, sentAs: domain.SentAs(attr), action: action}
			if domain.AttrName(attr) == policy.ActionKey {
				candidate.action = nil
			}
			key := candidate.sentAs + domain.Describe(candidate.action)
			if known[key] == nil {
				known[key], needs = candidate, append(needs, candidate)
			}
			if !slices.Contains(known[key].limits, limit.Name) {
				known[key].limits = append(known[key].limits, limit.Name)
			}
		}
	}
	return needs
}

func (n *need) patience() int64 {
	if len(n.action) > 0 {
		return patienceForAction
	}
	return patienceForAll
}

// observe reports whether this is the call that makes the attribute overdue.
func (n *need) observe(attributes *policy.Attributes) bool {
	if n.arrived.Load() || !n.action.Selects(attributes) {
		return false
	}
	if slices.ContainsFunc(attributes.Values(n.attr), func(value string) bool { return !policy.IsStandIn(value) }) {
		n.arrived.Store(true)
		return false
	}
	return n.lacking.Load() < n.patience() && n.lacking.Add(1) == n.patience()
}

func (n *need) overdue() bool { return !n.arrived.Load() && n.lacking.Load() >= n.patience() }

func (n *need) finding(domain *policy.Domain) Finding {
	calls := "call"
	if len(n.action) > 0 {
		calls += " with " + domain.Describe(n.action)
	}
	return Finding{Domain: domain.Name, Attribute: n.sentAs, Message: fmt.Sprintf(
		"no %s has had %s, which is needed by %s; check how Envoy reads it", calls, n.sentAs, strings.Join(n.limits, ", "))}
}
