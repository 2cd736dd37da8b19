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
	overdueAfter       = 100
	actionOverdueAfter = 20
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
	// unread is by how many the recent calls with a stand-in outnumber those with a value.
	unread       atomic.Int64
	unreadLogged atomic.Bool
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

func (n *need) threshold() int64 {
	if len(n.action) > 0 {
		return actionOverdueAfter
	}
	return overdueAfter
}

// observe reports whether this is the call that makes the attribute overdue.
func (n *need) observe(attributes *policy.Attributes) bool {
	if n.arrived.Load() || !n.action.Selects(attributes) {
		return false
	}
	if slices.ContainsFunc(attributes.Values(n.attr), isRead) {
		n.arrived.Store(true)
		return false
	}
	return n.lacking.Load() < n.threshold() && n.lacking.Add(1) == n.threshold()
}

func (n *need) overdue() bool { return !n.arrived.Load() && n.lacking.Load() >= n.threshold() }

func isRead(value string) bool { return !policy.IsStandIn(value) }

// observeUnread reports whether it is time to log that the attribute is mostly unread. Arrival alone does
// not show that a field's name is right, since a bot may post the usual names to any form.
func (n *need) observeUnread(attributes *policy.Attributes, hasStandIn bool) bool {
	unread := n.unread.Load()
	if unread == 0 && !hasStandIn || !n.action.Selects(attributes) {
		return false
	}
	// A step that is lost to a race does no harm.
	if values := attributes.Values(n.attr); slices.ContainsFunc(values, isRead) {
		n.unread.CompareAndSwap(unread, max(unread-1, 0))
	} else if len(values) > 0 {
		n.unread.CompareAndSwap(unread, min(unread+1, 2*n.threshold()))
	}
	return n.mostlyUnread() && n.arrived.Load() && n.unreadLogged.CompareAndSwap(false, true)
}

func (n *need) mostlyUnread() bool { return n.unread.Load() >= n.threshold() }

func (n *need) finding(domain *policy.Domain) Finding {
	with := ""
	if len(n.action) > 0 {
		with = " with " + domain.Describe(n.action)
	}
	fault := fmt.Sprintf("no call%s has had %s", with, n.sentAs)
	if n.arrived.Load() {
		fault = fmt.Sprintf("most calls%s share one counter for want of a readable %s", with, n.sentAs)
	}
	return Finding{Domain: domain.Name, Attribute: n.sentAs, Message: fmt.Sprintf(
		"%s, which is needed by %s; check how Envoy reads it", fault, strings.Join(n.limits, ", "))}
}
