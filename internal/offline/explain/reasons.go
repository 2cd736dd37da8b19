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

// reason words what the matcher says of a limit that it passed over.
func (x *explainer) reason(limit *policy.Limit) reason {
	const listed = "%s lists %s, which is checked before any limit"
	switch misses := x.Matcher().Misses(limit); {
	case x.Listing == policy.Allowed:
		return because(listed, "allow", x.Domain.Describe(x.Matcher().ListedBy))
	case x.Listing == policy.Denied && !x.Report:
		return because(listed, "deny", x.Domain.Describe(x.Matcher().ListedBy))
	case x.Reason == engine.ReasonOversized:
		return because("the call is too large, and is refused before any limit")
	case len(misses) > 0 && misses[0].Kind == policy.MissReport:
		reports := x.Attributes().Values(policy.Report)
		if _, found := policy.Nearest(limit.Counts, reports); found && limit.Counts != "" {
			return nearMiss("it counts %s, and the call reports %s", limit.Counts, printable(reports))
		}
		return because("the call is a report, which is charged only to limits with counts: %s", printable(reports))
	case limit.Tree != nil:
		return x.treeReason(limit.Tree.Node)
	default:
		return x.limitReason(misses)
	}
}

// limitReason gives every cause, so that fixing one does not merely reveal the next.
func (x *explainer) limitReason(misses []policy.Miss) reason {
	var causes []reason
	// unrelated is set when the limit is plainly for other calls, whatever else is wrong.
	unrelated := false
	for _, miss := range misses {
		var cause reason
		switch condition := x.Domain.Describe(miss.Condition); {
		case miss.Kind == policy.MissUnless:
			cause, unrelated = because("unless %s exempts this call", condition), true
		case miss.Kind == policy.MissKey:
			cause = x.missing("keyed by "+x.Domain.AttrName(miss.Attr), miss.Attr)
		case miss.Kind == policy.MissDistinct:
			cause = x.missing("counts distinct "+x.Domain.AttrName(miss.Attr), miss.Attr)
		case x.Attributes().Value(miss.Attr) == "":
			cause = x.missing("when "+condition, miss.Attr)
		default:
			values := x.Attributes().Values(miss.Attr)
			cause = because("when %s, but %s is %s", condition, x.Domain.AttrName(miss.Attr), printable(values))
			if meant, found := misspelt(values[0], miss.Condition[0].Patterns); found {
				cause = nearMiss("%s (did you mean %q?)", cause.text, meant)
			} else {
				unrelated = true
			}
		}
		causes = append(causes, cause)
	}

	texts, near := make([]string, len(causes)), false
	for i, cause := range causes {
		texts[i], near = cause.text, near || cause.near
	}
	return reason{strings.Join(texts, "; "), near && !unrelated}
}

func (x *explainer) missing(need string, attr policy.Attr) reason {
	name := x.Domain.AttrName(attr)
	if x.sent[name] {
		return nearMiss("%s, but %s is empty, which counts as absent", need, name)
	}
	sources := slices.DeleteFunc(x.Domain.SentKeys(attr), func(key string) bool { return key == name })
	for _, wanted := range append([]string{name}, sources...) {
		if unused, found := policy.Nearest(wanted, x.unusedKeys); found {
			return nearMiss("%s, but the call has %s (did you mean %q?)", need, sandbox.Printable(unused), wanted)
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

// misspelt takes a value for a typo of another unless they differ in digits, as neighbouring addresses and numbered accounts do.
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
