// Package audit tries standard attacks and innocent crowds on a policy.
package audit

import "fmt"

// Scenario is one claim about a policy, and the traffic that tests it.
type Scenario struct {
	// Name is what --skip takes.
	Name string
	// Claim is what holds for a good policy, as a sentence with no full stop.
	Claim string
	Run   func(*Trial) Result
}

// Status is how a scenario ended.
type Status string

// A scenario that is not applicable is neither a pass nor a finding.
const (
	Holds         Status = "holds"
	Finding       Status = "finding"
	NotApplicable Status = "not applicable"
	Skipped       Status = "skipped"
)

// Result says in plain words what happened, and what to change.
type Result struct {
	Status Status `json:"status"`
	Detail string `json:"detail,omitempty"`
	Advice string `json:"advice,omitempty"`
	// Sent and Through count an attack's requests, and those that were admitted.
	Sent    int `json:"sent,omitempty"`
	Through int `json:"through,omitempty"`
}

func holds(format string, args ...any) Result {
	return Result{Status: Holds, Detail: fmt.Sprintf(format, args...)}
}

func finding(format string, args ...any) Result {
	return Result{Status: Finding, Detail: fmt.Sprintf(format, args...)}
}

func notApplicable(format string, args ...any) Result {
	return Result{Status: NotApplicable, Detail: fmt.Sprintf(format, args...)}
}

func (r Result) advise(format string, args ...any) Result {
	r.Advice = fmt.Sprintf(format, args...)
	return r
}
