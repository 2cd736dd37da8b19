package policy

import "github.com/weir-rls/weir/pkg/algorithm"

// The signals, each named as the attribute that it yields.
const (
	SignalLoad       = "load"
	SignalReputation = "reputation"
	SignalPromptRisk = "prompt_risk"
	SignalCadence    = "cadence"
	SignalSurge      = "surge"
)

// SignalNames lists every signal.
func SignalNames() []string {
	return []string{SignalLoad, SignalReputation, SignalPromptRisk, SignalCadence, SignalSurge}
}

// SignalValues lists a signal's values, the neutral one first. It is nil for any other name.
func SignalValues(name string) []string {
	return map[string][]string{
		SignalLoad:       {"normal", "high", "critical"},
		SignalReputation: {"known", "new", "trusted", "bad"},
		SignalPromptRisk: {"none", "noise", "probing"},
		SignalCadence:    {"irregular", "machine"},
		SignalSurge:      {"normal", "surge"},
	}[name]
}

// Signals is the observers that a domain turns on. The others are nil.
type Signals struct {
	Load       *LoadSignal
	Reputation *ReputationSignal
	PromptRisk *PromptRiskSignal
	Cadence    *CadenceSignal
	Surge      *SurgeSignal
	// Attrs lists the attributes that they yield.
	Attrs []Attr
}

// LoadSignal follows the CPU and memory of the protected system, as shares of what it has.
type LoadSignal struct {
	Attr Attr
	// A level starts at its mark, and ends Hysteresis below it.
	High, Critical, Hysteresis float64
	StaleAfter, Every          algorithm.Millis
	// Prometheus is the URL of the server that answers Queries.
	Prometheus string
	Queries    []string
	// Host reads this machine, or Cgroup's directory where that sets a limit.
	Host   bool
	Cgroup string
}

// ReputationSignal follows how long and how well each caller has behaved.
type ReputationSignal struct {
	Attr Attr
	// By names the caller: the first that is present.
	By []Attr
	// VouchedBy holds attributes whose own good standing makes a new caller known.
	VouchedBy                             []Attr
	KnownAfter, TrustedAfter, ForgetAfter algorithm.Millis
	// Grace is how long after an empty start callers are taken to be known.
	Grace algorithm.Millis
	// Strikes is how many make a caller bad.
	Strikes  float64
	HalfLife algorithm.Millis
	Score    *RiskScore
}

// RiskScore is another system's opinion of a call.
type RiskScore struct {
	From               Attr
	BadAbove, BadBelow float64
}

// PromptRiskSignal marks callers who send noise or probes.
type PromptRiskSignal struct {
	Attr, From Attr
	By         []Attr
	For        algorithm.Millis
	Phrases    []string
}

// CadenceSignal marks callers whose timing is a machine's.
type CadenceSignal struct {
	Attr Attr
	By   []Attr
	// Each divides the calls among which callers in step are looked for.
	Each Attr
	// Tolerance is how far from the usual gap a gap may be, as a share of it.
	Tolerance float64
	// InStep is the fewest callers that make a wave.
	InStep int
	For    algorithm.Millis
}

// SurgeSignal compares the total rate for each value of an attribute with its baseline.
type SurgeSignal struct {
	Attr, Each Attr
	Factor     float64
	// AtLeast is the fewest calls a minute that can be a surge.
	AtLeast        float64
	WarmUp, Memory algorithm.Millis
}
