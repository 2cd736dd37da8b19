// Package suggest sizes limits from recorded traffic.
//
// It reads the traffic twice. The first pass finds each caller's peak use, with nothing enforced. Abusers
// are set aside, and the limits are sized for the rest. The second pass replays the result, to say whom it stops.
package suggest

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/mitchellh/go-wordwrap"

	"github.com/weir-rls/weir/internal/offline/simulate"
	"github.com/weir-rls/weir/internal/offline/traffic"
	"github.com/weir-rls/weir/internal/serving/source"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/policy/compile"
)

// With less traffic than the least, nothing is suggested. With less than enough, the limits are called rough.
const (
	leastRequests, enoughRequests = 200, 2000
	leastCallers                  = 20
	enoughTime                    = time.Hour
)

// Options says what to suggest.
type Options struct {
	// Files is a policy to resize. With none, a new one is written.
	Files   []policy.File
	Compile compile.Options
	// Enforce leaves the limits out of shadow.
	Enforce bool
	// TrustedHops is for a new policy's request: section.
	TrustedHops int
	// Replay says how to read the traffic. Its policy is not used.
	Replay simulate.Options
}

// Logs gives the traffic from its start, for each pass. Done is called when the pass ends.
type Logs func(doing string) (inputs []traffic.Input, done func(), err error)

// Suggestion is a policy, and why it may not be right. The policy's comments repeat the warnings.
type Suggestion struct {
	Policy   string
	Warnings []string
}

// author writes a new policy, or rewrites one.
type author interface {
	// survey is the policy of the first pass, which refuses nothing by a limit.
	survey() (*policy.Policy, error)
	observe(simulate.Observation)
	// size settles the limits. Proxy is why addresses tell nothing of callers, if they do not.
	size(first *simulate.Report, proxy string) (warnings []string, err error)
	// write gives the policy, with each limit's comment ending in what stopped returns.
	write(shadow bool, stopped func(domain, limit string) string) ([]policy.File, error)
}

// Run fails if the traffic cannot size any limit.
func Run(ctx context.Context, logs Logs, options Options) (*Suggestion, error) {
	var a author = newDraft(options)
	if len(options.Files) > 0 {
		a = &resizer{Options: options}
	}
	warnings, err := options.measure(ctx, logs, a)
	if err != nil {
		return nil, err
	}
	files, err := a.write(false, func(string, string) string { return "" })
	if err != nil {
		return nil, err
	}
	enforced, err := options.compile(files)
	if err != nil {
		return nil, err
	}
	report, err := options.replay(ctx, logs, "checking", enforced, nil)
	if err != nil {
		return nil, err
	}
	if files, err = a.write(!options.Enforce, func(domain, limit string) string { return whoWasStopped(report, domain, limit) }); err != nil {
		return nil, err
	}
	documents := make([]string, len(files))
	for i, file := range files {
		documents[i] = strings.Trim(string(file.Data), "\n") + "\n"
	}
	return &Suggestion{Policy: options.preface(report, warnings) + strings.Join(documents, "---\n"), Warnings: warnings}, nil
}

func (o Options) measure(ctx context.Context, logs Logs, a author) (warnings []string, err error) {
	survey, err := a.survey()
	if err != nil {
		return nil, err
	}
	addresses := newAddresses()
	report, err := o.replay(ctx, logs, "measuring", survey, func(seen simulate.Observation) {
		if seen.Decision.Domain != nil {
			addresses.observe(seen)
			a.observe(seen)
		}
	})
	if err != nil {
		return nil, err
	}
	switch requests := report.Counts.Total(); {
	case requests < leastRequests:
		return nil, fmt.Errorf("too little traffic to size limits: %s; give a day's log, or at least %s", count(requests, "request"), count(enoughRequests, "request"))
	case requests < enoughRequests || report.Last.Sub(report.First) < enoughTime:
		warnings = append(warnings, "There is too little traffic for more than a rough guess. Give a day's log, or better a week's.")
	}
	more, err := a.size(report, addresses.proxy())
	return slices.Concat(warnings, more, report.Warnings), err
}

func (o Options) compile(files []policy.File) (*policy.Policy, error) {
	compiled, diagnostics := source.Compile(files, o.Compile)
	return compiled, diagnostics.Err()
}

func (o Options) replay(ctx context.Context, logs Logs, doing string, p *policy.Policy, observe func(simulate.Observation)) (*simulate.Report, error) {
	inputs, done, err := logs(doing)
	if err != nil {
		return nil, err
	}
	defer done()
	o.Replay.Policy, o.Replay.Observe = p, observe
	return simulate.Run(ctx, o.Replay, inputs...)
}

func (o Options) preface(report *simulate.Report, warnings []string) string {
	var lines []string
	for _, warning := range warnings {
		lines = append(lines, "WARNING: "+warning)
	}
	stopped := report.Callers.Where(func(c *simulate.Caller) bool { return c.Own.Counts.Stopped() > 0 })
	var requests uint64
	for _, caller := range stopped {
		requests += caller.Own.Counts.Stopped()
	}
	lines = append(lines,
		fmt.Sprintf("Sized from %s over %s. Enforced, it would have stopped %s of them, from %s of %s.", count(report.Counts.Total(), "request"), report.Span(),
			humanize.Comma(int64(max(requests, report.Counts.Stopped()))), humanize.Comma(int64(len(stopped))), count(report.Callers.Total, "caller")),
		fmt.Sprintf("Callers far above the rest, or who mostly fail, are set aside as abusers. A limit is %d times the peak that holds %g%% of the others' requests "+
			"(%d times with under %d callers), rounded up.", headroom, 100*(1-spill), wideHeadroom, manyCallers))
	if !o.Enforce {
		lines = append(lines, "The limits that were sized are in shadow: they count, and stop nobody. To enforce them, run weir suggest with --enforce.")
	}
	return comment("", lines...)
}

// commentMark starts each comment that is written here, so that a later run can replace them.
const commentMark = "#~ "

func comment(indent string, lines ...string) string {
	const width = 116
	var text strings.Builder
	for _, paragraph := range lines {
		for line := range strings.Lines(wordwrap.WrapString(paragraph, uint(max(width-len(indent), width/2)))) {
			text.WriteString(indent + commentMark + strings.TrimRight(line, "\r\n") + "\n")
		}
	}
	return text.String()
}

func count[N int | uint64](n N, noun string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(int(min(n, 2)), noun, "")
}

var (
	secretName = regexp.MustCompile(`(?i)api.?key|token|secret|session|authorization`)
	keyValue   = regexp.MustCompile(`=("(?:[^"\\]|\\.)*"|\S+)`)
)

// whoWasStopped names the keys that a limit stopped most. A policy gets committed, so it shows only the start of a credential.
func whoWasStopped(report *simulate.Report, domain, limit string) string {
	at := slices.IndexFunc(report.Limits, func(row simulate.LimitReport) bool {
		return row.Limit != nil && row.Limit.Domain.Name == domain && row.Limit.Name == limit
	})
	if at < 0 || report.Limits[at].Counts.Stopped() == 0 {
		return "It would have stopped nobody."
	}
	row, keys := report.Limits[at], []string{}
	secret := slices.ContainsFunc(row.Limit.Domain.AttrNames(), func(name string) bool {
		return secretName.MatchString(name) && row.Limit.Domain.Feeds(name, row.Limit.By...)
	})
	for _, key := range row.Keys {
		label := key.Key
		if secret || secretName.MatchString(label) {
			label = keyValue.ReplaceAllStringFunc(label, func(value string) string { return strings.ToValidUTF8(value[:min(len(value)/2+1, 7)], "") + "…" })
		}
		if key.Counts.Stopped() > 0 {
			keys = append(keys, fmt.Sprintf("%s (%s)", label, humanize.Comma(int64(key.Counts.Stopped()))))
		}
	}
	return fmt.Sprintf("It would have stopped %s, most of all from %s.", count(row.Counts.Stopped(), "request"), strings.Join(keys, ", "))
}
