package simulate

import (
	"fmt"
	"slices"

	"github.com/weir-rls/weir/pkg/policy"
)

// warnings says why the figures may not be what was meant.
func (t *tally) warnings() (warnings []string) {
	for _, kind := range []struct {
		incidents
		what string
	}{
		{t.skipped, "bad lines skipped"},
		{t.late, "lines too far out of order, decided at the latest time seen"},
		{t.unknownDomain, "lines allowed because the policy lacks their domain"},
	} {
		if kind.count > 0 {
			warnings = append(warnings, fmt.Sprintf("%s: %d (first: %s)", kind.what, kind.count, kind.first))
		}
	}
	if requests := t.all.counts.Total(); t.forwarded > requests/2 {
		warnings = append(warnings, fmt.Sprintf("in %s of requests X-Forwarded-For names an address before the one that was counted; "+
			"if that one is a proxy's, set trusted_hops in the policy's request: section", share(t.forwarded, requests)))
	}
	return warnings
}

// blind reports whether no limit and no list applied to any request.
func (t *tally) blind() bool { return t.unlimited == t.all.counts.Total() && t.unlimited > 0 }

// untested gives a sentence for each reason that limits had no chance to apply.
func (t *tally) untested() (causes []string) {
	for domain, unseen := range t.unseen {
		idle := slices.DeleteFunc(slices.Clone(domain.Limits), func(limit *policy.Limit) bool { return t.limits[limit.Index].counts.Total() > 0 })
		causes = append(causes, t.missing(domain, idle, *unseen)...)
		causes = append(causes, t.unended(domain)...)
		if keys := domain.TreeKeys(); len(keys) > 0 && t.blind() {
			causes = append(causes, fmt.Sprintf("No request fits a rule of %s, whose keys are %s. Take them from fields with --map KEY=FIELD, or give them with --with KEY=VALUE.",
				domain.Name, few(keys)))
		}
	}
	if t.blind() && t.unknownDomain.count > 0 {
		causes = append(causes, fmt.Sprintf("The policy lacks the domain %s.", t.unknownDomain.first))
	}
	slices.Sort(causes)
	return causes
}

// unended names the limits that hold, and whose requests never told how they ended.
func (t *tally) unended(domain *policy.Domain) (causes []string) {
	var untimed, unused []string
	for _, limit := range domain.Limits {
		// A fixed estimate of anything but tokens, such as one failed login, is settled by the status alone.
		varies := limit.Reserves() && (limit.Hold.Reserve.From != policy.NoAttr || limit.Counts == policy.TokensReport)
		if tally := &t.limits[limit.Index]; (varies || limit.Concurrent()) && tally.counts.Total() > 0 {
			if !tally.timed {
				untimed = append(untimed, limit.Name)
			}
			if varies && !tally.used && t.reports == 0 {
				unused = append(unused, limit.Name)
			}
		}
	}
	if len(untimed) > 0 {
		causes = append(causes, fmt.Sprintf("No request in %s has a duration, so none overlapped in %s. If a field holds it, add --map duration_ms=FIELD.", domain.Name, few(untimed)))
	}
	if len(unused) > 0 {
		causes = append(causes, fmt.Sprintf("No request in %s has usage, so each paid its estimate to %s. If fields hold it, add --map usage_in=FIELD --map usage_out=FIELD.", domain.Name, few(unused)))
	}
	return causes
}

// missing groups the idle limits by what the log would have to give for them to apply.
func (t *tally) missing(domain *policy.Domain, idle []*policy.Limit, unseen []policy.Attr) (causes []string) {
	names := map[policy.Attr][]string{}
	for _, limit := range idle {
		needs := limit.Needs()
		if at := slices.IndexFunc(needs, func(attr policy.Attr) bool { return slices.Contains(unseen, attr) }); at >= 0 {
			source := needs[at]
			if sources := domain.Sources(source); len(sources) > 0 && (source != policy.ASN && source != policy.Country || t.options.Sandbox.Geography != nil) {
				source = sources[0]
			}
			names[source] = append(names[source], limit.Name)
		}
	}
	for attr, limits := range names {
		name := domain.AttrName(attr)
		remedy := fmt.Sprintf("If a field holds it, add --map %s=FIELD.", name)
		switch {
		case attr == policy.ASN || attr == policy.Country:
			remedy = "Add --geoip-db."
		case attr == policy.RemoteAddress:
			remedy += " Envoy's default format has the address only with use_remote_address."
		case name == policy.ActionKey && domain.Request == nil:
			remedy = "Name the actions' paths in a request: section, or add --map action=FIELD."
		}
		causes = append(causes, fmt.Sprintf("No request in %s has %s, so %s never applied. %s", domain.Name, name, few(limits), remedy))
	}
	return causes
}

func few(names []string) string { return policy.Few(names, 4) }
