package audit

import (
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
)

// answerTime is how long the site takes over a request. Until then its proxy has reported nothing.
const answerTime = 100 * time.Millisecond

// ending is the call that a proxy makes when the site has answered.
type ending struct {
	at   time.Time
	call *policy.Call
}

// action finds how the policy reads requests of one kind. Without request:, a login is taken to be reported in the usual way.
func (t *Trial) action(name string) *policy.Action {
	if t.Domain.Request != nil {
		if at := slices.IndexFunc(t.Domain.Request.Actions, func(a *policy.Action) bool { return a.Name == name }); at >= 0 {
			return t.Domain.Request.Actions[at]
		}
	} else if name == t.Names.Login && len(t.Domain.Limits) > 0 {
		return &policy.Action{Name: name, Failed: []int{http.StatusUnauthorized}, Succeeded: []int{http.StatusOK, http.StatusFound}}
	}
	return &policy.Action{Name: name}
}

// actionWith gives the action of a request to an action's path that has another method.
func (t *Trial) actionWith(method, name string) string {
	if t.Domain.Request == nil {
		return name
	}
	for _, a := range t.Domain.Request.Actions {
		if (a.Name == name || a.Paths == nil && a.Hosts == nil) && (a.Methods == nil || slices.Contains(a.Methods, method)) {
			return a.Name
		}
	}
	return t.Names.Page
}

// status is the site's answer. It follows the policy's account of a login, unless the scenario says that it answers 200.
func (t *Trial) status(r Request) int {
	switch login := t.action(t.Names.Login); {
	case r.Action != login.Name || r.Target == "":
		return http.StatusOK
	case r.RightPassword && (login.Succeeded == nil || slices.Contains(login.Succeeded, http.StatusFound)):
		return http.StatusFound
	case r.RightPassword:
		return login.Succeeded[0]
	case t.answers200 || login.Failed == nil:
		return http.StatusOK
	default:
		return login.Failed[0]
	}
}

// planEnding notes the call that will end an admitted request's hold and report its status, if there is either.
func (t *Trial) planEnding(r Request, d *engine.Decision) {
	if !d.Verdict.Admits() {
		return
	}
	status := t.status(r)
	report := t.action(r.Action).Report(status)
	if d.Hold == "" && report == "" {
		return
	}
	r.Extra = append(slices.Clip(r.Extra), policy.Entry{Key: t.Domain.AttrName(policy.Report), Value: report},
		policy.Entry{Key: policy.HoldKey, Value: d.Hold}, policy.Entry{Key: policy.StatusKey, Value: strconv.Itoa(status)})
	t.endings = append(t.endings, ending{t.Now().Add(answerTime), t.call(r)})
}

// AdvanceTo moves the clock, and on the way ends the requests that the site has answered.
func (t *Trial) AdvanceTo(to time.Time) {
	for len(t.endings) > 0 && !t.endings[0].at.After(to) {
		t.Sandbox.AdvanceTo(t.endings[0].at)
		_, _ = t.Decide(t.endings[0].call) // only a call with no domain or descriptor fails
		t.endings = t.endings[1:]
	}
	t.Sandbox.AdvanceTo(to)
}
