package refusal

import (
	"slices"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
)

const (
	// longestRetry is the longest wait that a client library is left to sit out by itself.
	longestRetry = algorithm.Minute
	// shortestBudget is the shortest window whose limit counts as a budget, and not as a rate.
	shortestBudget = algorithm.Hour
)

// cause is a reason for a 429, as callers are told it.
type cause struct {
	// code is for programs, and never changes. Where OpenAI's API has one, it is that, since clients act on those.
	code    string
	message string
	// title and text are what a page says.
	title, text policy.Text
	// lasting is set if no wait would help.
	lasting bool
}

var (
	slowDown    = &cause{code: "rate_limit_exceeded", message: "Too many requests.", title: policy.TextTitle, text: policy.TextSlowDown}
	atOnce      = &cause{code: "concurrency_limit_exceeded", message: "Too many requests at once.", title: policy.TextTitle, text: policy.TextSlowDown}
	spent       = &cause{code: "insufficient_quota", message: "The budget is spent.", title: policy.TextTitle, text: policy.TextSpent}
	banned      = &cause{code: "banned", message: "Banned for a time.", title: policy.TextTitle, text: policy.TextBanned}
	challenged  = &cause{code: "challenge", message: "Too many requests. Solve the challenge, or wait.", title: policy.TextCheckTitle, text: policy.TextCheck}
	checked     = &cause{code: "challenge", message: "Solve the challenge.", title: policy.TextCheckTitle, text: policy.TextCheck, lasting: true}
	unavailable = &cause{code: "unavailable", message: "The limit cannot be checked just now.", title: policy.TextRefusedTitle, text: policy.TextUnavailable}
	blocked     = &cause{code: "blocked", message: "This request is not allowed.", title: policy.TextRefusedTitle, text: policy.TextBlocked, lasting: true}
	tooLarge    = &cause{
		code: "request_too_large", message: "This request is larger than the limit ever allows. Make it smaller.",
		title: policy.TextRefusedTitle, text: policy.TextTooLarge, lasting: true,
	}
)

// answer is all that a caller is told.
type answer struct {
	*cause
	wait algorithm.Millis
	// limit is empty unless the RateLimit headers name it too.
	limit string
}

func (a answer) worthRetrying() bool { return !a.lasting && a.wait <= longestRetry }

// answerTo words a decision that did not admit its call.
func answerTo(d *engine.Decision) answer {
	a, o := answer{cause: slowDown, wait: d.RetryAfter}, decider(d)
	switch {
	case o == nil && d.Reason == engine.ReasonDenied:
		a.cause = blocked
	case o == nil && d.Reason == engine.ReasonBanned:
		a.cause = banned
	case o == nil:
		a.cause = tooLarge
	case o.Limit.Hidden:
		// Any other cause would tell of the limit's size or window.
	case o.NeverFits:
		a.cause = tooLarge
	case o.BannedFor > 0:
		a.cause = banned
	case o.Uncounted():
		a.cause = unavailable
	case o.Limit.Concurrent():
		a.cause = atOnce
	case o.Limit.Rule.Window.Length >= shortestBudget && o.Wait > longestRetry:
		a.cause = spent
	}
	if o != nil && o.Shown() && d.Domain.Headers && !o.Limit.StatusOnly {
		a.limit = o.Limit.Name
	}
	return a
}

// challengeCause tells a challenge that waiting would end from one that every call gets.
func challengeCause(d *engine.Decision) *cause {
	always := func(o engine.Outcome) bool {
		return o.Decisive && o.Verdict == engine.Challenge && o.Limit.Ladder.Challenge.Always
	}
	if slices.ContainsFunc(d.Outcomes, always) {
		return checked
	}
	return challenged
}

// decider is the outcome to tell of: one that the call can never fit, or else the one that gave the verdict.
func decider(d *engine.Decision) (found *engine.Outcome) {
	for i := range d.Outcomes {
		switch o := &d.Outcomes[i]; {
		case !o.Decisive || o.Verdict != d.Verdict:
		case o.NeverFits && !o.Limit.Hidden:
			return o
		case found == nil || o.Wait > found.Wait:
			found = o
		}
	}
	return found
}
