package usage

import (
	"errors"
	"fmt"
	"time"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/policy"
)

// ErrPeriod is wrapped by the errors for a period that a limit cannot tell of.
var ErrPeriod = errors.New("no such period")

// span is one or more periods in a row.
type span struct {
	name    string
	periods []*policy.Period
}

// layoutOf says how a period is written. A week is written as any of its days.
func layoutOf(period algorithm.Period) string {
	switch period {
	case algorithm.CalendarYear:
		return "2006"
	case algorithm.CalendarMonth:
		return "2006-01"
	default:
		return time.DateOnly
	}
}

func nameOf(window algorithm.Window, start algorithm.Millis) string {
	return start.Time().In(window.Zone).Format(layoutOf(window.Period))
}

// parseSpan reads a day, a month or a year, or "last", or "" for the present period.
func parseSpan(u *policy.Usage, text string, now algorithm.Millis) (span, error) {
	window, at, err := parseWindow(u, text, now)
	if err != nil {
		return span{}, err
	}
	start, end := window.Bounds(at)
	s := span{nameOf(window, start), []*policy.Period{u.At(start)}}
	for s.last().End < end {
		s.periods = append(s.periods, u.At(s.last().End))
	}
	switch {
	case s.periods[0].Start != start || s.last().End != end:
		return s, fmt.Errorf("%w: this limit's usage goes by the %s; write one as in %s", ErrPeriod, u.Window, nameOf(u.Window, now))
	case start > now:
		return s, fmt.Errorf("%w: %s has not begun", ErrPeriod, s.name)
	case s.periods[0].Expires <= now:
		return s, fmt.Errorf("%w: %s began too long ago; each %s is kept for %s after it ends", ErrPeriod, s.name, u.Window, u.Kept)
	default:
		return s, nil
	}
}

// parseWindow gives the kind of period that a text names, and an instant in it.
func parseWindow(u *policy.Usage, text string, now algorithm.Millis) (algorithm.Window, algorithm.Millis, error) {
	switch text {
	case "":
		return u.Window, now, nil
	case "last":
		return u.Window, u.At(now).Start - 1, nil
	}
	for _, period := range []algorithm.Period{u.Window.Period, algorithm.CalendarDay, algorithm.CalendarMonth, algorithm.CalendarYear} {
		if date, err := time.Parse(layoutOf(period), text); err == nil {
			window, _ := algorithm.Calendar(period, u.Window.Zone)
			// Noon exists on every date, in every zone.
			return window, algorithm.At(time.Date(date.Year(), date.Month(), date.Day(), 12, 0, 0, 0, u.Window.Zone)), nil
		}
	}
	return u.Window, 0, fmt.Errorf("%w: write it as in %s, or as last", ErrPeriod, nameOf(u.Window, now))
}

func (s span) last() *policy.Period { return s.periods[len(s.periods)-1] }
