package simulate

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"math"
	"strings"
	"time"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/engine"
)

//go:embed report.html
var pageTemplate string

// The bounds of the limits that get a plot and of a list of callers, so that the page of a huge policy still opens.
const (
	maxPlots = 50
	maxRows  = 500
	// openRows is how many of a list's callers show before it is unfolded.
	openRows = 10
)

// plot is a stack of bars for each step of time. Heights are percentages of Top.
type plot struct {
	Top             uint64
	Step            string
	From, Mid, Till string
	Columns         []plotColumn
}

type plotColumn struct {
	Title string
	Bars  []plotBar
}

type plotBar struct {
	Verdict   engine.Verdict
	Y, Height float64
}

type limitPlot struct {
	LimitReport
	Plot plot
}

// WriteHTML writes the report as one page that loads nothing and runs no script.
func (r *Report) WriteHTML(w io.Writer, title string) error {
	page, err := template.New("report").Funcs(template.FuncMap{
		"number": number, "share": share, "atLeast": atLeast, "instant": instant,
		"open":    func(rows []callerRow) []callerRow { return rows[:min(openRows, len(rows))] },
		"folded":  func(rows []callerRow) []callerRow { return rows[min(openRows, len(rows)):] },
		"verdict": func(index int) engine.Verdict { return engine.Verdict(index) }, "past": pastTense,
		"half": func(n uint64) uint64 { return n / 2 },
	}).Parse(pageTemplate)
	if err != nil {
		return err
	}
	data := struct {
		*Report
		Title          string
		All, OtherPlot plot
		Plots          []limitPlot
		Lists          []callerList
	}{Report: r, Title: title, All: r.plot(r.timeline), Lists: r.callerLists(maxRows)}
	if r.Comparison != nil {
		data.OtherPlot = r.plot(r.Comparison.timeline)
	}
	for _, limit := range r.Limits {
		if len(limit.Keys) > 0 && len(data.Plots) < maxPlots {
			data.Plots = append(data.Plots, limitPlot{limit, r.plot(limit.timeline)})
		}
	}
	return page.Execute(w, data)
}

// plot draws a timeline on the steps of the whole traffic, so that all plots line up.
func (r *Report) plot(own timeline) plot {
	whole := r.timeline
	t := own.on(whole.start, whole.step, len(whole.steps))
	clock := func(steps float64) string {
		return (t.start + algorithm.Millis(steps*float64(t.step))).Time().Format(timeLayout(t.step))
	}
	p := plot{Step: t.step.String(), From: clock(0), Mid: clock(float64(len(t.steps)) / 2), Till: clock(float64(len(t.steps)))}
	for _, counts := range t.steps {
		p.Top = max(p.Top, counts.Total())
	}
	p.Top = roundUp(p.Top)
	for i, counts := range t.steps {
		column, words, y := plotColumn{}, []string{clock(float64(i))}, 100.0
		// The sternest verdict is at the bottom, where a thin bar is easiest to compare.
		for verdict := engine.Refuse; verdict < engine.Verdicts; verdict-- {
			if count := counts[verdict]; count > 0 {
				height := max(100*float64(count)/float64(p.Top), 0.5)
				y -= height
				column.Bars = append(column.Bars, plotBar{verdict, y, height})
				words = append(words, fmt.Sprint(number(count), " ", pastTense(verdict)))
			}
		}
		column.Title = strings.Join(words, "\n")
		p.Columns = append(p.Columns, column)
	}
	return p
}

func timeLayout(step algorithm.Millis) string {
	switch {
	case step < algorithm.Second:
		return "15:04:05.0"
	case step < 5*algorithm.Minute:
		return time.TimeOnly
	default:
		return "2006-01-02 15:04"
	}
}

// roundUp gives a round, even number for the top of an axis.
func roundUp(n uint64) uint64 {
	unit := uint64(max(math.Pow10(int(math.Log10(float64(max(n, 1)))))/5, 2))
	return (max(n, 1) + unit - 1) / unit * unit
}
