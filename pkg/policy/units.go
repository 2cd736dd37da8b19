package policy

import (
	"errors"
	"fmt"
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
// Its error is a sentence that lacks only its subject, such as the name of a field.
func ParseDuration(text string) (time.Duration, error) {
	duration, err := str2duration.ParseDuration(strings.ToLower(strings.Join(strings.Fields(text), "")))
	switch {
	case err != nil:
		return 0, errors.New("must be a length of time with its unit, such as 500ms, 30s, 15m, 2h or 7d")
	case strings.HasSuffix(strings.TrimSpace(text), "M"):
		return 0, fmt.Errorf("is %s, which could mean minutes or months; write m for minutes, or 30d", text)
	default:
		return duration, nil
	}
}
