package admin

import (
	"cmp"
	"slices"
	"strings"

	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
)

// What a look-up does about the attributes that it was not given.

// newValue stands for one that a distinct count does not hold yet.
const newValue = "(new)"

// What may go unchecked, beside limits.
const denyList, operatorsBans = "the deny list", "bans"

// uncheckedStop names what last stopped the caller, if it could not be checked and may stop them still.
func (in *Inspection) uncheckedStop(domain *policy.Domain) string {
	if in.Latest == nil {
		return ""
	}
	name := cmp.Or(map[string]string{engine.ReasonDenied: denyList, engine.ReasonBanned: operatorsBans}[in.Latest.Limit], in.Latest.Limit)
	unchecked := slices.ContainsFunc(in.Assumed, func(a Assumption) bool { return slices.Contains(a.Unchecked, name) })
	passed := slices.ContainsFunc(domain.Limits, func(limit *policy.Limit) bool {
		// A sliding counter remembers for two windows.
		return limit.Name == name && in.At.Sub(in.Latest.Last) > 2*limit.Rule.Window.Length.Duration() && in.At.After(in.Latest.BannedUntil)
	})
	if !unchecked || passed {
		return ""
	}
	return in.Latest.Limit
}

// lacks reports whether a call is without an attribute that its proxy could have sent.
func lacks(d *engine.Decision, attr policy.Attr) bool {
	return d.Attributes().Value(attr) == "" && !slices.Contains(d.Domain.SignalAttrs(), attr)
}

// strictCall makes up the attributes that a call lacks for a limit to apply, at its highest cost and lowest scale.
func strictCall(d *engine.Decision, limit *policy.Limit) (assuming Attributes) {
	// A reload between two steps of a look-up numbers the attributes anew.
	if d.Domain != limit.Domain {
		return nil
	}
	assume := func(attr policy.Attr, value string) {
		if !lacks(d, attr) {
			return
		}
		for !d.Domain.MayBeSent(attr) {
			attr = d.Domain.Sources(attr)[0]
		}
		if name := d.Domain.AttrName(attr); !assuming.has(name) && d.Attributes().Value(attr) == "" {
			assuming = append(assuming, Attribute{Key: name, Value: value})
		}
	}
	assumeRows := func(factor policy.Factor, stricter func(a, b float64) bool) {
		for _, table := range factor.Tables {
			strictest := policy.Row{Number: table.Default}
			for _, row := range table.Rows {
				if stricter(row.Number, strictest.Number) {
					strictest = row
				}
			}
			if strictest.Pattern != "" {
				assume(table.Attr, strictest.Pattern)
			}
		}
	}
	for _, clause := range limit.When {
		if len(clause.Patterns) > 0 {
			assume(clause.Attr, clause.Patterns[0])
		}
	}
	if limit.Distinct != policy.NoAttr {
		assume(limit.Distinct, newValue)
	}
	assumeRows(limit.Weight, func(a, b float64) bool { return a > b })
	assumeRows(limit.Scale, func(a, b float64) bool { return a < b })
	return assuming
}

// absent lists the attributes that were not given, and would have had a say.
func (a *API) absent(s *selection, d *engine.Decision) []Assumption {
	assumed := []Assumption{}
	if d.Domain != s.domain {
		return assumed
	}
	note := func(attr policy.Attr, of string, unchecked bool) {
		sources := s.domain.SentKeys(attr)
		if !lacks(d, attr) || slices.ContainsFunc(sources, s.Attributes.has) {
			return
		}
		name := strings.Join(sources, " or ")
		at := slices.IndexFunc(assumed, func(a Assumption) bool { return a.Attribute == name })
		if at < 0 {
			at, assumed = len(assumed), append(assumed, Assumption{Attribute: name})
		}
		list := &assumed[at].Affects
		if unchecked {
			list = &assumed[at].Unchecked
		}
		if !slices.Contains(*list, of) {
			*list = append(*list, of)
		}
	}
	for _, limit := range s.domain.Limits {
		misses := d.Matcher().Misses(limit)
		ruledOut := func(miss policy.Miss) bool {
			return miss.Kind == policy.MissUnless || miss.Kind == policy.MissWhen && d.Attributes().Value(miss.Attr) != ""
		}
		switch keyless := slices.IndexFunc(misses, func(miss policy.Miss) bool { return miss.Kind == policy.MissKey }); {
		case slices.ContainsFunc(misses, ruledOut):
		case keyless >= 0:
			note(misses[keyless].Attr, limit.Name, true)
		default:
			for _, attr := range limit.Inputs() {
				note(attr, limit.Name, false)
			}
		}
	}
	for _, clause := range slices.Concat(s.domain.Deny...) {
		note(clause.Attr, denyList, true)
	}
	for _, name := range slices.Concat(a.Overrides.CallerKeys(s.domain.Name)...) {
		if attr, known := s.domain.Attr(name); known {
			note(attr, operatorsBans, true)
		}
	}
	return assumed
}
