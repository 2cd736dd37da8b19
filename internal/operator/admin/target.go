package admin

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/weir-rls/weir/internal/operator/live"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
)

const maxAttributes = 64

// selection is the counters whose keys a target gives.
type selection struct {
	Target
	domain  *policy.Domain
	call    *policy.Call
	matcher *policy.Matcher
	matches []policy.Match
}

func (a *API) domain(name string) (*policy.Domain, error) {
	current := a.Engine.Policy()
	if current == nil {
		return nil, engine.ErrNoPolicy
	}
	if domain := current.Domains[name]; domain != nil {
		return domain, nil
	}
	names := slices.Sorted(maps.Keys(current.Domains))
	switch {
	case name != "":
		return nil, problemf(http.StatusNotFound, "the policy has no domain %q; it has %s", name, few(names))
	case len(names) != 1:
		return nil, invalidf("name the domain: the policy has %s", few(names))
	default:
		return current.Domains[names[0]], nil
	}
}

// callOf puts attributes in one descriptor.
func callOf(domain *policy.Domain, attributes Attributes) *policy.Call {
	return &policy.Call{Domain: domain.Name, Descriptors: []policy.Descriptor{{Entries: attributes}}}
}

// resolve finds the counters of the target's limit, or of all limits, whatever their conditions.
func (a *API) resolve(target Target) (*selection, error) {
	domain, err := a.domain(target.Domain)
	if err != nil {
		return nil, err
	}
	if target.Attributes, err = readAttributes(domain, target.Attributes); err != nil {
		return nil, err
	}
	s := &selection{Target: target, domain: domain, call: callOf(domain, target.Attributes), matcher: new(policy.Matcher)}
	if s.matcher.Load(domain, s.call, a.Geography); !s.matcher.MatchKeys(s.call) {
		return nil, invalidf("the attributes name too many counters")
	}
	s.matches = s.matcher.Matches
	if target.Limit == "" {
		return s, nil
	}
	if s = s.only(func(m policy.Match) bool { return m.Limit.Name == target.Limit }); len(s.matches) > 0 {
		return s, nil
	}
	var names []string
	for _, limit := range domain.AllLimits() {
		if names = append(names, limit.Name); limit.Name == target.Limit {
			return nil, invalidf("give the key of limit %s: %s", limit.Name, strings.Join(keyAsSent(limit), ", "))
		}
	}
	return nil, problemf(http.StatusNotFound, "domain %s has no limit %q; it has %s", domain.Name, target.Limit, few(names))
}

// keyed is resolve for a change. The one counter that everyone shares is left out unless its limit is named.
func (a *API) keyed(target Target) (*selection, error) {
	s, err := a.resolve(target)
	if err != nil || target.Limit != "" {
		return s, err
	}
	if s = s.only(func(m policy.Match) bool { return len(m.Key) > 0 }); len(s.matches) == 0 {
		return nil, s.noKey()
	}
	return s, nil
}

func (s *selection) noKey() error {
	var keys []string
	for _, limit := range s.domain.AllLimits() {
		keys = append(keys, strings.Join(keyAsSent(limit), " + "))
	}
	keys = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(keys))), func(key string) bool { return key == "" })
	return problemf(http.StatusNotFound, "no limit in domain %s has a key that these attributes give; the keys are %s", s.domain.Name, few(keys))
}

// only is the selection with some of its counters.
func (s *selection) only(keep func(policy.Match) bool) *selection {
	part := *s
	part.matches = slices.DeleteFunc(slices.Clone(s.matches), func(m policy.Match) bool { return !keep(m) })
	return &part
}

// refuseBystanders fails if attributes that seem to name a caller would set something for everyone.
func (s *selection) refuseBystanders() error {
	for _, m := range s.matches {
		if len(m.Key) == 0 && len(s.Attributes) > 0 {
			return invalidf("limit %s has one counter for everyone; to change it for everyone, give no attributes", m.Limit.Name)
		}
	}
	return nil
}

// narrow reports whether a counter is used only by the caller, or only by calls with all the given attributes.
func (s *selection) narrow(m policy.Match) bool {
	if m.Limit.Tree != nil {
		return !slices.ContainsFunc(m.Limit.Tree.Node.Lineage(), func(n *policy.Node) bool { return n.ShareThreshold })
	}
	names := m.Limit.KeyNames()
	return m.Limit.Personal(&s.matcher.Attributes) || !slices.ContainsFunc(s.Attributes, func(given Attribute) bool { return !slices.Contains(names, given.Key) })
}

// choices lists the counters for an operator to pick from.
func (s *selection) choices() string {
	var choices []string
	for i := range s.matches {
		choices = append(choices, s.matches[i].Limit.Name+" ("+s.keyOf(&s.matches[i]).String()+")")
	}
	return few(choices)
}

func (s *selection) keyOf(m *policy.Match) Attributes { return live.KeyOf(m, s.call) }

// keyAsSent is KeyNames with the sources of derived attributes, since those are what an operator gives.
func keyAsSent(limit *policy.Limit) []string {
	names := limit.KeyNames()
	for i, attr := range limit.By {
		if limit.Domain.Sources(attr) != nil {
			names[i] += " (from " + limit.Domain.SentAs(attr) + ")"
		}
	}
	return names
}

func few(names []string) string { return cmp.Or(policy.Few(names, 20), "none") }
