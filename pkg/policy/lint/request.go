package lint

import (
	"slices"
	"strings"

	"github.com/weir-rls/weir/pkg/policy"
)

// checkRequest warns of limits that wait for what request: never gives.
func (l *linter) checkRequest(d *policy.Domain) {
	if d.Request == nil {
		return
	}
	proxy, names := d.Proxy(), []string{policy.PageAction}
	for _, action := range proxy.Actions {
		names = append(names, action.Name)
	}
	for _, limit := range d.Limits {
		actions := actionsOf(limit, proxy)
		for _, name := range namedActions(limit) {
			if !strings.Contains(name, "*") && !slices.Contains(names, name) {
				l.warnf(limit.Pos, "%s names the action %q, which request.actions does not have; add it, or %s", limit.Name, name, policy.Choices(name, names))
			}
		}
		neverSent := func(attr policy.Attr) bool {
			return len(actions) > 0 && !slices.ContainsFunc(actions, func(a *policy.Action) bool { return provides(d, proxy, a, attr) })
		}
		for _, attr := range limit.Needs() {
			if neverSent(attr) {
				l.warnf(limit.Pos, "%s never applies: it needs %s, which nothing in request gives its calls; add that under attributes there", limit.Name, d.SentAs(attr))
			}
		}
		for _, table := range limit.Tables() {
			if neverSent(table.Attr) {
				l.warnf(limit.Pos, "%s has a table of %s, which nothing in request gives its calls; add that under attributes there", limit.Name, d.SentAs(table.Attr))
			}
		}
		if limit.Counts == policy.TokensReport && limit.Reserves() && proxy.HasLLM() {
			if at := slices.IndexFunc(actions, func(a *policy.Action) bool { return a.LLM == "" }); at >= 0 {
				l.warnf(limit.Pos, "%s charges its estimate to each request of the action %s, which reports no tokens; list the actions with llm under when", limit.Name, actions[at].Name)
			}
		}
		reports := func(a *policy.Action) bool {
			return slices.ContainsFunc(a.Reported(), func(status int) bool { return a.Report(status) == limit.Counts })
		}
		for prefix, example := range map[string]string{policy.FailedPrefix: "failed: [401]", policy.SucceededPrefix: "succeeded: [200]"} {
			if strings.HasPrefix(limit.Counts, prefix) && !slices.ContainsFunc(proxy.Actions, reports) {
				l.warnf(limit.Pos, "%s counts %s, which nothing reports; give the action of that name its statuses, as in %s", limit.Name, limit.Counts, example)
			}
		}
	}
}

// actionsOf lists the actions that a limit's when: lets through, a page among them.
func actionsOf(limit *policy.Limit, proxy *policy.Proxy) []*policy.Action {
	actions := append(slices.Clone(proxy.Actions), &policy.Action{Name: policy.PageAction})
	for _, clause := range limit.When {
		if limit.Domain.AttrName(clause.Attr) == policy.ActionKey {
			actions = slices.DeleteFunc(actions, func(a *policy.Action) bool { return !clause.Matches(a.Name) })
		}
	}
	return actions
}

func namedActions(limit *policy.Limit) (names []string) {
	for _, clause := range slices.Concat(limit.When, limit.Unless) {
		if limit.Domain.AttrName(clause.Attr) == policy.ActionKey {
			names = append(names, clause.Patterns...)
		}
	}
	for _, table := range limit.Tables() {
		for _, row := range table.Rows {
			if limit.Domain.AttrName(table.Attr) == policy.ActionKey {
				names = append(names, row.Pattern)
			}
		}
	}
	return names
}

// provides reports whether a call with the action can have the attribute.
func provides(d *policy.Domain, proxy *policy.Proxy, action *policy.Action, attr policy.Attr) bool {
	keys := slices.Concat(proxy.Implied, []string{policy.ActionKey})
	for _, known := range slices.Concat(d.SignalAttrs(), []policy.Attr{policy.RemoteAddress, policy.Method, policy.Accept, policy.Report}) {
		keys = append(keys, d.AttrName(known))
	}
	if action.LLM != "" {
		keys = append(keys, policy.KindKey)
	}
	for _, source := range proxy.Sources([]*policy.Action{action}) {
		keys = append(keys, source.Attribute)
	}
	return slices.ContainsFunc(keys, func(key string) bool { return d.Feeds(key, attr) })
}
