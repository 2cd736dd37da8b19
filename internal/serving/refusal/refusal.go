// Package refusal writes what goes with a 429: a page for a person, and JSON for a program.
//
// A flood is answered with these, so they are appended to a reused buffer, with no template or encoder.
package refusal

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/weir-rls/weir/internal/serving/challenge"
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/rls"
)

// exposedHeaders are those that a page on another origin may read.
const exposedHeaders = "Retry-After, RateLimit, RateLimit-Policy, X-Should-Retry, " + challenge.Header

// Responder implements rls.Responder. It is safe for concurrent use.
type Responder struct {
	gate                   *challenge.Gate
	refusalPage, checkPage *page
}

// New returns a responder whose challenges come from the gate.
func New(gate *challenge.Gate) *Responder {
	return &Responder{gate: gate, refusalPage: newPage(waitScript), checkPage: newPage(solveScript + waitScript + challengeScript)}
}

// Respond implements rls.Responder.
func (r *Responder) Respond(d *engine.Decision, out *rls.Response) {
	responses, attributes := d.Domain.Responses, d.Attributes()
	if responses == nil {
		return
	}
	a := answerTo(d)
	v := visit{answer: a, posted: attributes.Value(policy.Method) == "POST"}
	shown, wantsPage := r.refusalPage, attributes.Navigates()
	if d.Verdict == engine.Challenge {
		// A caller whom no pass could name is told to wait, as a refused one is.
		if form, passable := r.gate.Form(d); passable {
			text, _ := json.Marshal(form) // strings and numbers always encode
			v.cause, v.form, v.url = challengeCause(d), string(text), form.URL
			shown, wantsPage = r.checkPage, wantsPage || mayNavigate(attributes)
			out.Add(challenge.Header, v.form)
		}
	}
	if origin := responses.Reader(attributes); origin != "" || responses.AnyOrigin {
		Share(out, origin)
	}
	if !wantsPage {
		writeJSON(out, v.answer, v.form)
		return
	}
	if v.url != "" && !v.posted {
		out.Add("Location", v.url)
	}
	shown.write(out, v, responses.Wording(attributes))
}

// mayNavigate reports whether the proxy tells nothing of the request. Its challenge is then a
// page: a program can read the header, but a person can do nothing with JSON.
func mayNavigate(a *policy.Attributes) bool {
	return a.Value(policy.Method) == "" && a.Value(policy.Accept) == "" && !strings.HasPrefix(a.Value(policy.ContentType), "application/grpc")
}

// Share lets a page on an origin read the response. With no origin, any page may that sent no credentials.
func Share(out *rls.Response, origin string) {
	if origin == "" {
		out.Add("Access-Control-Allow-Origin", "*")
	} else {
		out.Add("Access-Control-Allow-Origin", origin)
		out.Add("Access-Control-Allow-Credentials", "true")
	}
	out.Add("Access-Control-Expose-Headers", exposedHeaders)
}

// writeJSON has the shape of OpenAI's and Anthropic's errors. Nothing in it needs escaping, a limit's name included.
func writeJSON(out *rls.Response, a answer, form string) {
	out.Add("Content-Type", "application/json")
	out.Add("Cache-Control", "no-store")
	if !a.worthRetrying() {
		// Their SDKs otherwise retry any 429, and some do it at once if the wait is long.
		out.Add("X-Should-Retry", "false")
	}
	b := appendAll(out.Body, `{"error":{"type":"rate_limit_error","code":"`, a.code, `","message":"`, a.message)
	if a.lasting {
		b = append(b, '"')
	} else {
		b = append(appendWait(append(b, " Try again "...), a.wait, true), `.","retry_after":`...)
		b = strconv.AppendInt(b, a.wait.Seconds(), 10)
	}
	if a.limit != "" {
		b = appendAll(b, `,"limit":"`, a.limit, `"`)
	}
	if _, fields, found := strings.Cut(form, `"error":"challenge"`); found {
		out.Body = appendAll(b, "}", fields)
	} else {
		out.Body = appendAll(b, "}}")
	}
}

// appendWait rounds a wait up to a handy unit, as page/wait.js does: "in 10 minutes", or "(10 min)" for other languages.
func appendWait(b []byte, wait algorithm.Millis, english bool) []byte {
	unit, name, symbol := algorithm.Day, " day", " d)"
	switch {
	case wait <= 90*algorithm.Second:
		unit, name, symbol = algorithm.Second, " second", " s)"
	case wait <= 90*algorithm.Minute:
		unit, name, symbol = algorithm.Minute, " minute", " min)"
	case wait <= 48*algorithm.Hour:
		unit, name, symbol = algorithm.Hour, " hour", " h)"
	}
	count := int64(max((wait+unit-1)/unit, 1))
	if !english {
		return append(strconv.AppendInt(append(b, '('), count, 10), symbol...)
	}
	if b = append(strconv.AppendInt(append(b, "in "...), count, 10), name...); count > 1 {
		b = append(b, 's')
	}
	return b
}

func appendAll(b []byte, parts ...string) []byte {
	for _, part := range parts {
		b = append(b, part...)
	}
	return b
}
