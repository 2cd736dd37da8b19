package traffic

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/weir-rls/weir/internal/offline/sandbox"
)

// clock reads the times of one input.
type clock struct {
	// inTable is set where a spreadsheet may have written the times.
	inTable bool
	// text is the last time that was valid, and at its value. Most lines of a log repeat it.
	text string
	at   time.Time
	// layout is the one that last fitted.
	layout string
}

func (c *clock) parse(text string) (time.Time, error) {
	if text == c.text {
		return c.at, nil
	}
	var at time.Time
	if strings.ContainsFunc(text, func(r rune) bool { return r != '.' && (r < '0' || r > '9') }) {
		at = c.parseDate(text)
	} else if form := c.doubtfulForm(text); form != "" {
		return time.Time{}, fmt.Errorf("the time %s looks like %s; write it as in 2027-01-31 12:00:00.5, or start the seconds at 0", text, form)
	} else {
		at = parseDigits(text)
	}
	if at.Unix() < 0 || at.Year() > 2250 {
		return time.Time{}, fmt.Errorf("the time is %s; write it as in 2027-01-31T12:00:00.5Z, or as seconds since 1970", sandbox.Printable(text))
	}
	c.text, c.at = text, at
	return at, nil
}

// doubtfulForm names what a first time probably is, if not seconds. Later ones may be anything, since
// made-up traffic counts its seconds from 0.
func (c *clock) doubtfulForm(digits string) string {
	if c.text != "" {
		return ""
	}
	// A spreadsheet counts days from 1900. These are 1970 and 2100.
	const firstDay, lastDay = 25_569, 73_051
	if days, _ := strconv.ParseFloat(digits, 64); c.inTable && days >= firstDay && days < lastDay {
		return "a spreadsheet's serial date"
	}
	if date, err := time.Parse("20060102", digits); err == nil && date.Year() >= 1970 && date.Year() < 2100 {
		return "a date with no time of day"
	}
	return ""
}

// parseDate reads only forms that leave no doubt of day and month. A time with no zone is in UTC.
func (c *clock) parseDate(text string) time.Time {
	for _, layout := range [...]string{
		c.layout, time.RFC3339, "02/Jan/2006:15:04:05 Z0700", "2006-01-02T15:04:05", "2006-01-02T15:04:05Z0700", "2006-01-02 15:04:05", "2006-01-02 15:04:05Z07:00",
		"2006-01-02 15:04:05Z07", "2006-01-02 15:04:05 Z0700", "2006-01-02 15:04:05 UTC", "2006/01/02 15:04:05", "20060102T150405Z0700", "20060102T150405",
		"2 Jan 2006 15:04:05", "Jan 2, 2006 @ 15:04:05",
	} {
		if at, err := time.Parse(layout, text); err == nil {
			c.layout = layout
			return at
		}
	}
	return time.Time{}
}

// parseDigits reads a date such as 20270304100001, or a count since 1970 whose size tells seconds from
// milli-, micro- and nanoseconds. As a count, such a date would be in the 1970s or past 2500.
func parseDigits(text string) time.Time {
	if whole, fraction, _ := strings.Cut(text, "."); strings.HasPrefix(text, "19") || strings.HasPrefix(text, "20") {
		if size := len(whole); size == 12 || size == 14 || size == 17 {
			whole += "00"
			at, _ := time.Parse("20060102150405", whole[:14]+"."+whole[14:max(size, 14)]+fraction+"0")
			return at
		}
	}
	number, err := strconv.ParseFloat(text, 64)
	if err != nil || number > math.MaxInt64 {
		return time.Time{}
	}
	const latestSeconds = 1e10
	for number > latestSeconds {
		number /= 1000
	}
	return time.UnixMicro(int64(math.Round(number * 1e6))).UTC()
}
