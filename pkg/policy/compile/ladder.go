package compile

import (
	"fmt"
	"net/url"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/policy"
)

const (
	maxDifficulty = 32
	maxShare      = 100
	maxStrikes    = 1_000_000
	maxRequests   = 10_000
	// A proof of work buys as many requests as the limit allows, within these bounds.
	fewestDefaultRequests, mostDefaultRequests = 10, 100
)

func (c *compiler) ladder(n *yaml.Node, capacity algorithm.Amount) policy.Ladder {
	f := c.fields(n, "escalate", "delay", "challenge", "ban", "by")
	ladder := policy.Ladder{By: c.attrs(f.get("by"), "by")}
	if ladder.By != nil && len(ladder.By) == 0 {
		c.errorf(f.get("by"), "by must name the caller, as in [ip]")
	}
	reach := 1.0
	if step := f.get("delay"); step != nil {
		ladder.Delay = c.delay(step)
		reach = ladder.Delay.UpTo
	}
	if step := f.get("challenge"); step != nil {
		if ladder.Challenge = c.challenge(step, reach, capacity); ladder.Challenge.Always && ladder.Delay != nil {
			c.errorf(step, "with always, the challenge comes before any delay; remove one of them")
		}
	}
	if step := f.get("ban"); step != nil {
		ladder.Ban = c.ban(step)
	}
	return ladder
}

func (c *compiler) delay(n *yaml.Node) *policy.Delay {
	f := c.fields(n, "delay", "for", "jitter", "up_to")
	return &policy.Delay{
		For:    c.duration(f.get("for"), "for", 1, algorithm.Minute, 200),
		Jitter: c.duration(f.get("jitter"), "jitter", 0, algorithm.Minute, 0),
		UpTo:   c.percentage(f.get("up_to"), "up_to", 1, maxShare, 1.5),
	}
}

// challenge reads the step that starts where the one before it reaches.
func (c *compiler) challenge(n *yaml.Node, reach float64, capacity algorithm.Amount) *policy.Challenge {
	f := c.fields(n, "challenge", "up_to", "always", "requests", "difficulty", "max_difficulty", "page", "url", "pass_for")
	challenge := &policy.Challenge{
		Always:     c.boolean(f.get("always"), "always", false),
		Difficulty: c.integer(f.get("difficulty"), "difficulty", 1, maxDifficulty, policy.DefaultDifficulty),
		URL:        c.text(f.get("url"), "url"),
		PassFor:    c.duration(f.get("pass_for"), "pass_for", algorithm.Second, 30*algorithm.Day, 30*algorithm.Minute),
	}
	upTo := min(2*reach, maxShare)
	if challenge.Always {
		upTo = reach
	}
	challenge.UpTo = c.percentage(f.get("up_to"), "up_to", reach, maxShare, upTo)
	first := challenge.Difficulty
	challenge.MaxDifficulty = c.integer(f.get("max_difficulty"), "max_difficulty", first, maxDifficulty, max(first, min(first+3, policy.PhoneDifficulty)))

	page := c.integer(f.get("page"), "page", 0, maxRequests/2, 0)
	requests := max(int(min(capacity.Whole(), mostDefaultRequests)), fewestDefaultRequests, 2*page)
	if requests = c.integer(f.get("requests"), "requests", 1, maxRequests, requests); requests <= page {
		c.errorf(f.get("requests"), "a pass of %d requests would not load one page of %d; raise requests", requests, page)
	}
	challenge.Page, challenge.Requests = algorithm.Hits(float64(page)), algorithm.Hits(float64(requests))
	challenge.Spent = algorithm.Rule{Kind: algorithm.SlidingLog, Window: algorithm.Window{Length: challenge.PassFor}}
	if key := f.key("requests"); key != nil && challenge.URL != "" {
		c.errorf(key, "requests is what a proof of work buys, and a pass from your url lasts for pass_for; remove it")
	}
	if at := f.get("url"); at != nil {
		target, err := url.Parse(challenge.URL)
		absolute := err == nil && target.Host != "" && (target.Scheme == "https" || target.Scheme == "http")
		// Browsers read a second slash, or a backslash, as the start of a host.
		local := err == nil && strings.HasPrefix(challenge.URL, "/") && !strings.HasPrefix(challenge.URL, "//") && !strings.Contains(challenge.URL, `\`)
		if !absolute && !local {
			c.errorf(at, "url must be a path such as /verify, or start with https://")
		}
	}
	return challenge
}

func (c *compiler) ban(n *yaml.Node) *policy.Ban {
	f := c.fields(n, "ban", "after", "within", "for", "max")
	ban := algorithm.Ban{
		After: c.integer(f.get("after"), "after", 1, maxStrikes, 20),
		For:   c.duration(f.get("for"), "for", 1, algorithm.MaxWindow, 10*algorithm.Minute),
	}
	ban.Max = c.duration(f.get("max"), "max", ban.For, algorithm.MaxWindow, max(ban.For, algorithm.Day))
	within := c.duration(f.get("within"), "within", 1, algorithm.MaxWindow, algorithm.Minute)
	return &policy.Ban{Rule: algorithm.Rule{Kind: algorithm.Strikes, Window: algorithm.Window{Length: within}, Ban: ban}}
}

// banWarnings finds the bans that can never start.
func banWarnings(d *policy.Domain) (warnings policy.Diagnostics) {
	for _, limit := range d.AllLimits() {
		if limit.Ladder.Ban != nil && !limit.Ladder.Bans() {
			warnings = append(warnings, policy.Diagnostic{Pos: limit.Pos, Warning: true, Message: fmt.Sprintf(
				"%s bans nobody: its key is not one caller's, so an attacker could get others banned; to ban callers on it all the same, name them, as in escalate: {by: [ip]}", limit.Name)})
		}
	}
	return warnings
}
