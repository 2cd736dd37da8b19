package policy

import (
	"strings"
	"time"

	"github.com/xhit/go-str2duration/v2"

	"github.com/weir-rls/weir/pkg/algorithm"
)

// Units lists envoyproxy/ratelimit's units, shortest first.
func Units() []string { return []string{"second", "minute", "hour", "day", "week", "month", "year"} }

// UnitWindow is the window of one of envoyproxy/ratelimit's units, which must be in lower case.
func UnitWindow(unit string) (algorithm.Window, bool) {
	switch unit {
	case "second":
		return algorithm.Window{Length: algorithm.Second}, true
	case "minute":
		return algorithm.Window{Length: algorithm.Minute}, true
	case "hour":
		return algorithm.Window{Length: algorithm.Hour}, true
	case "day":
		return algorithm.Window{Length: algorithm.Day}, true
	default:
		return algorithm.Calendar(algorithm.Period(unit), time.UTC)
	}
}

// ParseDuration reads a length of time such as 500ms, 15m, 1h30m or 7d, in either letter case and with any spaces.
func ParseDuration(text string) (time.Duration, error) {
	return str2duration.ParseDuration(strings.ToLower(strings.Join(strings.Fields(text), "")))
}
