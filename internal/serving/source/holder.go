// Package source finds policies, and keeps the last good one in force.
package source

import (
	"log/slog"
	"sync"
	"time"

	"github.com/weir-rls/weir/internal/serving/signals"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/policy/compile"
)

// Holder compiles what a source delivers, and hands each good policy to its subscribers.
type Holder struct {
	options compile.Options
	log     *slog.Logger

	// applying orders deliveries, and leaves the status free to be read during one.
	applying    sync.Mutex
	subscribers []func(*policy.Policy)

	mu     sync.Mutex
	status Status
	// loaded is closed once there is a policy in force.
	loaded chan struct{}
}

// Status is the policy in force, and how loading has gone.
type Status struct {
	// Policy is nil until a good one is loaded.
	Policy   *policy.Policy
	LoadedAt time.Time
	Warnings policy.Diagnostics
	// LastError is the fault of the latest attempt, or nil if that succeeded.
	LastError       error
	Loads, Failures uint64
}

// NewHolder returns a holder with no policy.
func NewHolder(options compile.Options, log *slog.Logger) *Holder {
	return &Holder{options: options, log: log, loaded: make(chan struct{})}
}

// Subscribe has each later policy passed to a function.
func (h *Holder) Subscribe(subscriber func(*policy.Policy)) {
	h.applying.Lock()
	defer h.applying.Unlock()
	h.subscribers = append(h.subscribers, subscriber)
}

// Loaded is closed once the first good policy is in force.
func (h *Holder) Loaded() <-chan struct{} { return h.loaded }

// Status returns a copy of the status.
func (h *Holder) Status() Status {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.status
}

// Apply puts files in force if they compile. If not, the last good policy stays.
func (h *Holder) Apply(files []policy.File) error {
	h.applying.Lock()
	defer h.applying.Unlock()
	compiled, diagnostics := Compile(files, h.options)
	if err := diagnostics.Err(); err != nil {
		h.Reject(err)
		return err
	}
	for _, subscriber := range h.subscribers {
		subscriber(compiled)
	}
	for _, warning := range diagnostics {
		h.log.Warn("policy warning", "at", warning.Pos.String(), "warning", warning.Message)
	}
	h.log.Info("policy loaded", "hash", compiled.Hash, "domains", len(compiled.Domains), "limits", len(compiled.Limits))
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.status.Policy == nil {
		close(h.loaded)
	}
	h.status = Status{Policy: compiled, LoadedAt: time.Now(), Warnings: diagnostics, Loads: h.status.Loads + 1, Failures: h.status.Failures}
	return nil
}

// Reject notes that a source could not deliver a good policy.
func (h *Holder) Reject(err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.status.LastError = err
	h.status.Failures++
	if h.status.Policy != nil {
		h.log.Error("policy rejected; the last good one stays in force", "error", err, "hash", h.status.Policy.Hash)
	}
}

// Compile compiles files with Weir's signals, as every command does. The policy is nil if any diagnostic is more than a warning.
func Compile(files []policy.File, options compile.Options) (*policy.Policy, policy.Diagnostics) {
	options.Signals = signals.Compilable()
	return compile.Files(files, options)
}
