package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weir-rls/weir/internal/offline/sandbox"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
)

// reason is why a limit does not apply. It is near if the caller probably meant it to.
type reason struct {
	text string
	near bool
}

func because(format string, args ...any) reason  { return reason{text: fmt.Sprintf(format, args...)} }
func nearMiss(format string, args ...any) reason { return reason{fmt.Sprintf(format, args...), true} }

func (x *explainer) reason(limit *policy.Limit) reason {
	attributes := x.Attributes()
	listed := func(name string, list []policy.Condition, holds func(policy.Condition, *policy.Attributes) bool) reason {
		at := slices.IndexFunc(list, func(c policy.Condition) bool { return holds(c, attributes) })
		return because("%s lists %s, which is checked before any limit", name, x.Domain.Describe(list[at]))
	}
	switch reports := attributes.Values(policy.Report); {
	case x.Listing == policy.Allowed:
		return listed("allow", x.Domain.Allow, policy.Condition.Exempts)
	case x.Listing == policy.Denied && !x.Report:
		return listed("deny", x.Domain.Deny, policy.Condition.Selects)
	case x.Reason == engine.ReasonOversized:
		return because("the call is too large, and is refused before any limit")
	case x.Report && !slices.Contains(reports, limit.Counts):
		if _, found := policy.Nearest(limit.Counts, reports); found && limit.Counts != "" {
			return nearMiss("it counts %s, and the call reports %s", limit.Counts, printable(reports))
		}
		return because("the call is a report, which is charged only to limits with counts: %s", printable(reports))
	case limit.Tree != nil:
		return x.treeReason(limit.Tree.Node)
	default:
		return x.limitReason(limit)
	}
}

// limitReason gives every cause, so that mending one does not merely reveal the next.
func (x *explainer) limitReason(limit *policy.Limit) reason {
	var causes []reason
	// foreign is set when the limit is plainly for other calls, whatever else is amiss.
	foreign := false
	for i := range limit.When {
		clause := limit.When[i : i+1]
		name, values := x.Domain.AttrName(clause[0].Attr), x.Attributes().Values(clause[0].Attr)
		switch {
		case len(values) == 0:
			causes = append(causes, x.missing("when "+x.Domain.Describe(clause), clause[0].Attr))
		case !clause.Selects(x.Attributes()):
			cause := because("when %s, but %s is %s", x.Domain.Describe(clause), name, printable(values))
			if meant, found := misspelt(values[0], clause[0].Patterns); found {
				cause = nearMiss("%s (did you mean %q?)", cause.text, meant)
			} else {
				foreign = true
			}
			causes = append(causes, cause)
		}
	}
	if limit.Unless.Exempts(x.Attributes()) {
		foreign = true
		causes = append(causes, because("unless %s exempts this call", x.Domain.Describe(limit.Unless)))
	}
	for _, attr := range limit.By {
		if x.Attributes().Value(attr) == "" {
			causes = append(causes, x.missing("keyed by "+x.Domain.AttrName(attr), attr))
		}
	}
	if limit.Distinct != policy.NoAttr && x.Attributes().Value(limit.Distinct) == "" {
		causes = append(causes, x.missing("counts distinct "+x.Domain.AttrName(limit.Distinct), limit.Distinct))
	}

	texts, near := make([]string, len(causes)), false
	for i, cause := range causes {
		texts[i], near = cause.text, near || cause.near
	}
	return reason{strings.Join(texts, "; "), near && !foreign}
}

func (x *explainer) missing(need string, attr policy.Attr) reason {
	name := x.Domain.AttrName(attr)
	if x.sent[name] {
		return nearMiss("%s, but %s is empty, which counts as absent", need, name)
	}
	var sources []string
	for _, source := range x.Domain.Sources(attr) {
		if source != attr {
			sources = append(sources, x.Domain.AttrName(source))
		}
	}
	for _, wanted := range append([]string{name}, sources...) {
		if stray, found := policy.Nearest(wanted, x.strays); found {
			return nearMiss("%s, but the call has %s (did you mean %q?)", need, sandbox.Printable(stray), wanted)
		}
	}
	switch {
	case (attr == policy.ASN || attr == policy.Country) && x.Attributes().Value(policy.RemoteAddress) != "":
		return because("%s, but no --geoip-db places this address", need)
	case len(sources) > 0:
		return because("%s, but the call has no %s to derive it from", need, strings.Join(sources, " or "))
	default:
		return because("%s, but the call has no %s", need, name)
	}
}

// misspelt takes a value for a slip of another unless they differ in digits, as neighbouring addresses and numbered accounts do.
func misspelt(value string, candidates []string) (string, bool) {
	digits := func(text string) string {
		return strings.Map(func(r rune) rune {
			if r < '0' || r > '9' {
				return -1
			}
			return r
		}, text)
	}
	meant, found := policy.Nearest(value, candidates)
	return meant, found && digits(meant) == digits(value) && (len(value) > 2 || strings.EqualFold(meant, value))
}

func printable(values []string) string {
	quoted := make([]string, len(values))
	for i, value := range values {
		quoted[i] = sandbox.Printable(value)
	}
	return strings.Join(quoted, " and ")
}
