// Package signal is what a signal implements, and what it is given to work with.
//
// What a signal learns lives in the store: in its part of each caller's profile, or in a record for
// the whole domain. A replica works on its own copies, and exchanges them with the store twice a second.
// A call that teaches nothing costs the store nothing.
package signal

import (
	"context"
	"log/slog"

	"github.com/weir-rls/weir/internal/metric"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/policy/compile"
	"github.com/weir-rls/weir/pkg/store"
)

// SyncEvery is how often a replica exchanges what it has learned. It keeps replicas within 2 s of each other.
const SyncEvery = 500 * algorithm.Millis(1)

// Definition is all that the rest of Weir knows of a signal.
type Definition struct {
	compile.Signal
	// Alarms lists the values that point to abuse.
	Alarms []string
	// New makes the signal for one domain. It lasts across reloads of the policy.
	New func(Env) Signal

	// NewPart, if set, makes the signal's empty part of a caller's profile.
	NewPart func() Part
	// Poll, if set, reads outside sources for a domain until the context ends.
	Poll func(context.Context, Env, *policy.Domain)
	// Gauge, if set, has the label domain, and adds up the signal's states, each as the place of its value in Values.
	Gauge metric.Family
}

// Signal gives the calls of one domain an attribute. It is used only while the domain has it on, and
// finds its settings with policy.SettingsOf. It must be safe for concurrent use.
type Signal interface {
	// Judge gives the value for a call, and whether the data behind it could be read.
	Judge(ctx context.Context, call *Call) (value string, available bool)
	// Learn is told how a call was decided.
	Learn(call *Call, decision *engine.Decision)
	// Sync exchanges the domain's record with the store. Two never run at once.
	Sync(ctx context.Context, domain *policy.Domain, now algorithm.Millis) error
	// States lists the values that hold for the whole domain, or for a whole action.
	States(domain *policy.Domain, now algorithm.Millis) []State
}

// Env is what a domain's signals get from outside.
type Env struct {
	Records store.Records
	// Seed keeps the domain's records apart from those of other domains.
	Seed store.ID
	Now  func() algorithm.Millis
	// PrometheusAuthFile holds the Authorization header for Prometheus queries.
	PrometheusAuthFile string
	Log                *slog.Logger
}

// State is a signal's value that holds for a whole domain or action, and not for one caller.
type State struct {
	Domain string `json:"domain"`
	Signal string `json:"signal"`
	// Of is the action that the state is for. It is a caller's text.
	Of        string `json:"of,omitempty"`
	Value     string `json:"value"`
	Available bool   `json:"available"`
	// Detail gives the figures behind the value, in words.
	Detail string `json:"detail"`
}
