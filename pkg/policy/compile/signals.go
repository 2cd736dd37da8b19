package compile

import (
	"cmp"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/policy"
)

const (
	maxSignalCallers = 4
	maxPhrases       = 1000
	maxPhraseBytes   = 256
	year             = 365 * algorithm.Day
)

func (c *compiler) compileSignals(n *yaml.Node) {
	if n != nil && c.domain.Signals != nil {
		c.errorf(n, "another file gives this domain's signals already; keep them in one")
	}
	signals := &policy.Signals{}
	for _, entry := range c.signalEntries(n) {
		name, settings := entry.key.Value, entry.value
		if !slices.Contains(policy.SignalNames(), name) {
			c.unknownField(entry.key, "signals", policy.SignalNames())
			continue
		}
		if settings != nil && settings.Kind == yaml.ScalarNode {
			if !c.boolean(settings, name+", unless it has settings,", true) {
				continue
			}
			settings = nil
		}
		attr := c.domain.AddAttr(name)
		if c.domain.Sources(attr) != nil {
			c.errorf(entry.key, "attributes: defines %s too; give that one another name", name)
		}
		signals.Attrs = append(signals.Attrs, attr)
		switch name {
		case policy.SignalLoad:
			signals.Load = c.loadSignal(settings, attr)
		case policy.SignalReputation:
			signals.Reputation = c.reputationSignal(settings, attr)
		case policy.SignalPromptRisk:
			signals.PromptRisk = c.promptRiskSignal(settings, attr)
		case policy.SignalCadence:
			signals.Cadence = c.cadenceSignal(settings, attr)
		case policy.SignalSurge:
			signals.Surge = c.surgeSignal(settings, attr)
		}
	}
	if len(signals.Attrs) > 0 {
		c.domain.Signals = signals
	}
}

// signalEntries reads a mapping of names to settings, or a list of names.
func (c *compiler) signalEntries(n *yaml.Node) (entries []pair) {
	if n == nil || n.Kind != yaml.SequenceNode {
		return c.pairs(n, "signals", false)
	}
	for _, item := range c.oneOrMany(n) {
		name := c.text(item, "an item of signals")
		if item.Kind == yaml.ScalarNode && !slices.ContainsFunc(entries, func(entry pair) bool { return entry.key.Value == name }) {
			entries = append(entries, pair{key: item})
		}
	}
	return entries
}

func (c *compiler) loadSignal(n *yaml.Node, attr policy.Attr) *policy.LoadSignal {
	f := c.fields(n, policy.SignalLoad, "high", "critical", "hysteresis", "stale_after", "every", "prometheus", "host", "cgroup")
	load := &policy.LoadSignal{Attr: attr, High: c.percentage(f.get("high"), "high", 0.01, 10, 0.8)}
	load.Critical = c.percentage(f.get("critical"), "critical", load.High, 10, max(0.95, load.High))
	load.Hysteresis = c.percentage(f.get("hysteresis"), "hysteresis", 0, load.High-0.01, min(0.1, load.High/2))
	load.StaleAfter = c.duration(f.get("stale_after"), "stale_after", algorithm.Second, algorithm.Day, algorithm.Minute)
	load.Every = c.duration(f.get("every"), "every", 100, load.StaleAfter/2, min(5*algorithm.Second, load.StaleAfter/2))
	load.Host = c.boolean(f.get("host"), "host", f.get("cgroup") != nil)
	load.Cgroup = c.text(f.get("cgroup"), "cgroup")

	source := f.get("prometheus")
	if source == nil {
		return load
	}
	f = c.fields(source, "prometheus", "url", "cpu", "memory")
	if at := c.require(source, f, "url", "http://prometheus:9090"); at != nil {
		load.Prometheus = c.text(at, "url")
		if server, err := url.Parse(load.Prometheus); err != nil || server.Host == "" || server.Scheme != "http" && server.Scheme != "https" {
			c.errorf(at, "url must start with http:// or https://, as in http://prometheus:9090")
		} else if server.User != nil {
			c.errorf(at, "a policy is shown to operators, so keep the password out of it; use --prometheus-auth-file")
		}
	}
	for _, name := range []string{"cpu", "memory"} {
		if query := c.text(f.get(name), name); query != "" {
			load.Queries = append(load.Queries, query)
		}
	}
	if len(load.Queries) == 0 {
		c.errorf(source, "prometheus needs a query under cpu or memory that gives a share, where 1 is full")
	}
	return load
}

func (c *compiler) reputationSignal(n *yaml.Node, attr policy.Attr) *policy.ReputationSignal {
	f := c.fields(n, policy.SignalReputation, "by", "vouched_by", "known_after", "trusted_after", "forget_after", "grace", "strikes", "half_life", "score")
	r := &policy.ReputationSignal{
		Attr: attr, By: c.signalCallers(f.get("by")),
		KnownAfter: c.duration(f.get("known_after"), "known_after", algorithm.Second, year, algorithm.Hour),
		Grace:      c.duration(f.get("grace"), "grace", 0, year, algorithm.Day),
		Strikes:    float64(c.integer(f.get("strikes"), "strikes", 1, maxStrikes, 50)),
		HalfLife:   c.duration(f.get("half_life"), "half_life", algorithm.Second, 30*algorithm.Day, algorithm.Hour),
	}
	if vouchers := f.get("vouched_by"); vouchers != nil {
		r.VouchedBy = c.signalCallers(vouchers)
	}
	r.TrustedAfter = c.duration(f.get("trusted_after"), "trusted_after", r.KnownAfter, year, max(7*algorithm.Day, r.KnownAfter))
	r.ForgetAfter = c.duration(f.get("forget_after"), "forget_after", r.TrustedAfter, year, max(30*algorithm.Day, r.TrustedAfter))
	if score := f.get("score"); score != nil {
		const most = 1e9
		f := c.fields(score, "score", "from", "bad_above", "bad_below")
		r.Score = &policy.RiskScore{
			From:     c.attrOr(f.get("from"), "from", "risk_score"),
			BadAbove: c.number(f.get("bad_above"), "bad_above", -most, most, math.Inf(1)),
			BadBelow: c.number(f.get("bad_below"), "bad_below", -most, most, math.Inf(-1)),
		}
		if (f.get("bad_above") == nil) == (f.get("bad_below") == nil) {
			c.errorf(score, "score needs one of bad_above and bad_below, as in {from: risk_score, bad_above: 80}")
		}
	}
	return r
}

func (c *compiler) promptRiskSignal(n *yaml.Node, attr policy.Attr) *policy.PromptRiskSignal {
	f := c.fields(n, policy.SignalPromptRisk, "by", "from", "for", "phrases")
	p := &policy.PromptRiskSignal{
		Attr: attr, By: c.signalCallers(f.get("by")), From: c.attrOr(f.get("from"), "from", "prompt"),
		For: c.duration(f.get("for"), "for", 0, 30*algorithm.Day, 10*algorithm.Minute),
	}
	c.domain.MakePrivate(p.From)
	for _, item := range c.oneOrMany(f.get("phrases")) {
		phrase := c.text(item, "a phrase")
		if len(phrase) > maxPhraseBytes || !strings.ContainsFunc(phrase, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }) {
			c.errorf(item, "a phrase needs a letter or a digit, and at most %d bytes", maxPhraseBytes)
		}
		p.Phrases = append(p.Phrases, phrase)
	}
	if len(p.Phrases) > maxPhrases {
		c.errorf(f.get("phrases"), "more than %d phrases; list fewer", maxPhrases)
	}
	return p
}

func (c *compiler) cadenceSignal(n *yaml.Node, attr policy.Attr) *policy.CadenceSignal {
	f := c.fields(n, policy.SignalCadence, "by", "each", "tolerance", "in_step", "for")
	return &policy.CadenceSignal{
		Attr: attr, By: c.signalCallers(f.get("by")), Each: c.attrOr(f.get("each"), "each", "action"),
		Tolerance: c.percentage(f.get("tolerance"), "tolerance", 0, 0.3, 0.1),
		InStep:    c.integer(f.get("in_step"), "in_step", 2, 1_000_000, 15),
		For:       c.duration(f.get("for"), "for", 0, algorithm.Day, algorithm.Minute),
	}
}

func (c *compiler) surgeSignal(n *yaml.Node, attr policy.Attr) *policy.SurgeSignal {
	f := c.fields(n, policy.SignalSurge, "each", "factor", "at_least", "warm_up", "memory")
	return &policy.SurgeSignal{
		Attr: attr, Each: c.attrOr(f.get("each"), "each", "action"),
		Factor:  c.number(f.get("factor"), "factor", 1.5, 1000, 3),
		AtLeast: c.number(f.get("at_least"), "at_least", 1, 1e9, 30),
		WarmUp:  c.duration(f.get("warm_up"), "warm_up", 0, 30*algorithm.Day, 10*algorithm.Minute),
		Memory:  c.duration(f.get("memory"), "memory", algorithm.Minute, algorithm.Day, 30*algorithm.Minute),
	}
}

// signalCallers reads by:. The default leaves out device, which a caller could change to shed its record.
func (c *compiler) signalCallers(n *yaml.Node) []policy.Attr {
	if n == nil {
		return []policy.Attr{c.domain.AddAttr("account"), policy.IP}
	}
	callers := c.attrs(n, "by")
	if len(callers) == 0 || len(callers) > maxSignalCallers {
		c.errorf(n, "this must name the caller with 1 to %d attributes, as in [account, ip]", maxSignalCallers)
	}
	return callers
}

func (c *compiler) attrOr(n *yaml.Node, what, fallback string) policy.Attr {
	return c.attr(cmp.Or(n, &yaml.Node{Kind: yaml.ScalarNode, Value: fallback}), what)
}

// signalWarnings finds limits that wait for a signal that is off, or for a value that it never has.
func (o Options) signalWarnings(d *policy.Domain) (warnings policy.Diagnostics) {
	check := func(at policy.Pos, user string, attr policy.Attr, patterns []string) {
		name := d.AttrName(attr)
		values := policy.SignalValues(name)
		warn := func(format string, args ...any) {
			warning := policy.Diagnostic{Pos: at, Warning: true, Message: user + fmt.Sprintf(format, args...)}
			if !slices.Contains(warnings, warning) {
				warnings = append(warnings, warning)
			}
		}
		switch {
		case values == nil || d.Sources(attr) != nil:
		case d.Signals == nil || !slices.Contains(d.Signals.Attrs, attr):
			warn(" uses %s, but that signal is off, so only a descriptor can set it; add signals: {%[1]s: {}}", name)
		default:
			for _, pattern := range patterns {
				if !strings.Contains(pattern, "*") && !slices.Contains(values, pattern) {
					warn(": %s is never %q; %s", name, pattern, policy.Choices(pattern, values))
				}
			}
		}
	}
	for _, clause := range slices.Concat(slices.Concat(d.Allow, d.Deny)...) {
		check(d.Pos, "a list", clause.Attr, clause.Patterns)
	}
	for _, limit := range d.Limits {
		for _, clause := range slices.Concat(limit.Requirements(), limit.Unless) {
			check(limit.Pos, limit.Name, clause.Attr, clause.Patterns)
		}
		for _, table := range slices.Concat(limit.Weight.Tables, limit.Scale.Tables) {
			for _, row := range table.Rows {
				check(limit.Pos, limit.Name, table.Attr, []string{row.Pattern})
			}
		}
	}
	return warnings
}
