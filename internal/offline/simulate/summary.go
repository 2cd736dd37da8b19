package simulate

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/engine"
)

// The words that the text and the page have in common.

func number(n uint64) string { return humanize.Comma(int64(n)) }

func atLeast(count uint64, inexact bool) string {
	if inexact {
		return "≥" + number(count)
	}
	return number(count)
}

// share never rounds something to nothing, or a part to the whole.
func share(part, whole uint64) string {
	switch percent := 100 * float64(part) / float64(max(whole, 1)); {
	case part > 0 && percent < 0.05:
		return "<0.1%"
	case part < whole && percent >= 99.95:
		return ">99.9%"
	default:
		return fmt.Sprintf("%.1f%%", percent)
	}
}

func pastTense(verdict engine.Verdict) string {
	return [engine.Verdicts]string{"allowed", "delayed", "challenged", "refused"}[verdict]
}

func instant(at algorithm.Millis) string { return at.Time().Format(time.DateTime) }

// Span words the time that the traffic covers.
func (r *Report) Span() string {
	span := r.Last.Sub(r.First)
	length := span.Round(time.Millisecond).String()
	if days := span.Hours() / 24; days >= 2 {
		length = fmt.Sprintf("%.1f days", days)
	}
	return fmt.Sprintf("%s from %s UTC", length, r.First.Format(time.DateTime))
}

func markShadow(name string, shadow bool) string {
	if shadow {
		return name + " (shadow)"
	}
	return name
}

// Label is the limit's name, marked if it only shadows.
func (l LimitReport) Label() string { return markShadow(l.Name, l.Shadow) }

// LimitLabel is the limit's name, marked if it only shadows.
func (t Treatment) LimitLabel() string { return markShadow(t.Limit, t.Shadow) }

// Caveat introduces Untested. It is empty if the traffic exercised the whole policy.
func (r *Report) Caveat() string {
	switch {
	case r.Blind:
		return "This traffic cannot test the policy: no limit applied to any request."
	case len(r.Untested) > 0:
		return "This traffic tests only part of the policy."
	default:
		return ""
	}
}

// Headlines answers whether the policy is safe to ship, in a sentence or a few. There are none if the traffic cannot tell.
func (r *Report) Headlines() (lines []string) {
	callers := func(test func(*Caller) bool) string {
		count := uint64(len(r.Callers.Where(test)))
		return fmt.Sprintf("%s of %s callers (%s)", atLeast(count, r.Callers.Inexact), atLeast(r.Callers.Total, r.Callers.Inexact), share(count, r.Callers.Total))
	}
	requests := func(count uint64) string {
		return fmt.Sprintf("%s of %s requests (%s)", number(count), number(r.Counts.Total()), share(count, r.Counts.Total()))
	}
	var withShadows uint64
	for _, caller := range r.Callers.Affected {
		withShadows += caller.Own.Counts.Stopped()
	}
	if c := r.Comparison; c != nil && (!r.Blind || c.NewlyStopped > 0) {
		lines = append(lines, fmt.Sprintf("The other policy would newly stop %s, and %s.", callers((*Caller).NewlyStopped), requests(c.NewlyStopped)))
	}
	if withShadows > r.Counts.Stopped() {
		lines = append(lines, fmt.Sprintf("With its shadow limits enforced, the policy would stop %s, and %s.",
			callers(func(c *Caller) bool { return c.Own.Counts.Stopped() > 0 }), requests(withShadows)))
	}
	if !r.Blind {
		lines = append(lines, fmt.Sprintf("As it stands, the policy would stop %s, and %s.", callers(func(c *Caller) bool { return c.Own.Enforced > 0 }), requests(r.Counts.Stopped())))
	}
	return lines
}

// callerList is the start of a list of callers, as one policy treats them.
type callerList struct {
	Title string
	Rows  []callerRow
	// More says how many are left out, if any.
	More string
}

type callerRow struct {
	*Caller
	Treatment
}

// Outcome words what became of the caller's requests, as in "Of 50: 25 refused, 5 delayed".
func (r callerRow) Outcome() string {
	var parts []string
	for verdict := engine.Refuse; verdict > engine.Allow; verdict-- {
		if count := r.Counts[verdict]; count > 0 {
			parts = append(parts, number(count)+" "+pastTense(verdict))
		}
	}
	return fmt.Sprintf("Of %s: %s", number(r.Requests), strings.Join(parts, ", "))
}

// callerLists gives those of the lists that are not empty.
func (r *Report) callerLists(shown int) (lists []callerList) {
	add := func(title string, callers []*Caller, treatment func(*Caller) *Treatment) {
		slices.SortStableFunc(callers, func(a, b *Caller) int { return treatment(b).compare(treatment(a)) })
		list := callerList{Title: title}
		for _, caller := range callers[:min(shown, len(callers))] {
			list.Rows = append(list.Rows, callerRow{caller, *treatment(caller)})
		}
		if len(callers) > shown {
			list.More = fmt.Sprintf("And %s more. --csv FILE lists them all.", number(uint64(len(callers)-shown)))
		}
		if len(callers) > 0 {
			lists = append(lists, list)
		}
	}
	add("Newly stopped by the other policy", r.Callers.Where((*Caller).NewlyStopped), func(c *Caller) *Treatment { return &c.Other })
	add("Affected by the policy", r.Callers.Where(func(c *Caller) bool { return c.Own.Verdict != engine.Allow }), func(c *Caller) *Treatment { return &c.Own })
	return lists
}

// Notes lists what the table of limits leaves out.
func (r *Report) Notes() (notes []string) {
	for _, limit := range r.Limits {
		if limit.MostHeld > 0 {
			notes = append(notes, fmt.Sprintf("The most that one key held of %s at once: %s.", limit.Name, limit.MostHeld))
		}
	}
	if r.Unlimited > 0 {
		notes = append(notes, fmt.Sprintf("Requests that no limit applied to: %s. weir explain says why.", number(r.Unlimited)))
	}
	if r.Listed > 0 {
		notes = append(notes, fmt.Sprintf("Requests on the allow list: %s.", number(r.Listed)))
	}
	if r.Idle > 0 {
		notes = append(notes, fmt.Sprintf("Limits that applied to no request, and are not listed: %d.", r.Idle))
	}
	if r.Reports > 0 {
		notes = append(notes, fmt.Sprintf("Reports, which were charged and are not counted as requests: %s.", number(r.Reports)))
	}
	return notes
}
