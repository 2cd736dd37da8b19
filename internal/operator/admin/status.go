package admin

import (
	"cmp"
	"net/http"
	"time"

	"github.com/weir-rls/weir/internal/operator/overrides"
	"github.com/weir-rls/weir/internal/serving/drift"
	"github.com/weir-rls/weir/internal/serving/signals"
	"github.com/weir-rls/weir/pkg/policy"
)

// Status is one replica's health.
type Status struct {
	Replica   string          `json:"replica"`
	Store     StoreStatus     `json:"store"`
	Policy    PolicyStatus    `json:"policy"`
	Overrides int             `json:"overrides"`
	Bans      int             `json:"bans"`
	Signals   []signals.State `json:"signals"`
	Drift     []drift.Finding `json:"drift,omitempty"`
}

// StoreStatus is how the replica stands with its store.
type StoreStatus struct {
	Kind     string    `json:"kind"`
	Healthy  bool      `json:"healthy"`
	SyncedAt time.Time `json:"synced_at,omitzero"`
	Error    string    `json:"error,omitempty"`
}

// PolicyStatus is how loading has gone.
type PolicyStatus struct {
	Hash      string    `json:"hash"`
	LoadedAt  time.Time `json:"loaded_at,omitzero"`
	LastError string    `json:"last_error,omitempty"`
}

// Policy is the policy in force.
type Policy struct {
	PolicyStatus
	Warnings []string     `json:"warnings"`
	Limits   []Limit      `json:"limits"`
	Files    []PolicyFile `json:"files"`
}

// Limit is a limit in short.
type Limit struct {
	Domain    string   `json:"domain"`
	Name      string   `json:"name"`
	Key       []string `json:"key"`
	Quota     float64  `json:"quota"`
	Per       string   `json:"per"`
	Algorithm string   `json:"algorithm"`
	Ladder    []string `json:"ladder"`
	Shadow    bool     `json:"shadow"`
	At        string   `json:"at"`
}

// PolicyFile is a file as it was loaded.
type PolicyFile struct {
	Name string `json:"name"`
	Text string `json:"text"`
}

func (a *API) status(*http.Request) (Status, error) {
	health := a.Overrides.Health()
	status := Status{
		Replica: a.Replica, Store: StoreStatus{Kind: "memory", Healthy: health.Err == nil, SyncedAt: health.SyncedAt, Error: textOf(health.Err)},
		Overrides: a.Overrides.Count(overrides.Quota), Bans: a.Overrides.Count(overrides.Ban), Signals: a.Signals.States(), Drift: a.Drift.Findings(),
	}
	if shared := a.Store.Status(); shared.Shared {
		status.Store.Kind, status.Store.Healthy = "redis", status.Store.Healthy && shared.Healthy()
		status.Store.Error = cmp.Or(shared.Detail, status.Store.Error)
	}
	status.Policy, _, _ = a.loaded()
	return status, nil
}

func (a *API) loaded() (PolicyStatus, *policy.Policy, policy.Diagnostics) {
	held := a.Policies.Status()
	if held.Policy == nil {
		held.Policy = new(policy.Policy)
	}
	return PolicyStatus{Hash: held.Policy.Hash, LoadedAt: held.LoadedAt, LastError: textOf(held.LastError)}, held.Policy, held.Warnings
}

func (a *API) policy(*http.Request) (Policy, error) {
	status, current, warnings := a.loaded()
	shown := Policy{PolicyStatus: status, Warnings: []string{}, Limits: []Limit{}, Files: []PolicyFile{}}
	for _, warning := range warnings {
		shown.Warnings = append(shown.Warnings, warning.String())
	}
	for _, file := range current.Files {
		shown.Files = append(shown.Files, PolicyFile{file.Name, string(file.Data)})
	}
	for _, limit := range current.Limits {
		if limit.Tree == nil || !limit.Tree.Unlimited {
			shown.Limits = append(shown.Limits, Limit{
				Domain: limit.Domain.Name, Name: limit.Name, Key: keyNames(limit), Quota: limit.Quota.Float(), Per: limit.Rule.Window.String(),
				Algorithm: limit.Rule.Kind.String(), Ladder: stepsOf(&limit.Ladder), Shadow: limit.Shadow, At: limit.Pos.String(),
			})
		}
	}
	return shown, nil
}

func stepsOf(ladder *policy.Ladder) (steps []string) {
	if ladder.Delay != nil {
		steps = append(steps, "delay")
	}
	if ladder.Challenge != nil {
		steps = append(steps, "challenge")
	}
	if steps = append(steps, "refuse"); ladder.Bans() {
		steps = append(steps, "ban")
	}
	return steps
}

func textOf(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}
