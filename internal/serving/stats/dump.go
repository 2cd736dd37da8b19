package stats

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weir-rls/weir/pkg/policy"
)

// Rules lists a policy's tree rules in order of path, in the lines of envoyproxy/ratelimit's /rlconfig.
func Rules(p *policy.Policy) string {
	var lines []string
	for _, limit := range p.Limits {
		if rule := limit.Tree; rule != nil {
			lines = append(lines, fmt.Sprintf("%s.%s: unit=%s requests_per_unit=%d, shadow_mode: %t, quota_mode: %t\n",
				limit.Domain.Name, rule.Node.Path(), unitOf(limit), limit.Quota.Whole(), limit.Shadow, rule.QuotaMode))
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}

func unitOf(limit *policy.Limit) string {
	for _, unit := range policy.Units() {
		if window, _ := policy.UnitWindow(unit); window.Length == limit.Rule.Window.Length {
			return strings.ToUpper(unit)
		}
	}
	return "UNKNOWN"
}
