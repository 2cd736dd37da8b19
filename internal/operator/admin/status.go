package admin

import (
	"net/http"
	"time"

	"github.com/weir-rls/weir/internal/operator/fleet"
	"github.com/weir-rls/weir/internal/operator/overrides"
	"github.com/weir-rls/weir/internal/serving/drift"
	"github.com/weir-rls/weir/internal/serving/signals"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/store"
)

// Status is the health of the replica that was asked, and in short that of all.
type Status struct {
	Replica   string          `json:"replica"`
	Replicas  []fleet.Replica `json:"replicas"`
	Store     StoreStatus     `json:"store"`
	Policy    PolicyStatus    `json:"policy"`
	Overrides int             `json:"overrides"`
	Bans      int             `json:"bans"`
	Signals   []signals.State `json:"signals"`
	Drift     []drift.Finding `json:"drift,omitempty"`
}

// StoreStatus is how the replica stands with its store.
type StoreStatus struct {
	Kind     string        `json:"kind"`
	Healthy  bool          `json:"healthy"`
	Problem  store.Problem `json:"problem,omitempty"`
	SyncedAt time.Time     `json:"synced_at,omitzero"`
	Error    string        `json:"error,omitempty"`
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
	Domain     string   `json:"domain"`
	Name       string   `json:"name"`
	Key        []string `json:"key"`
	Quota      float64  `json:"quota"`
	Per        string   `json:"per"`
	Algorithm  string   `json:"algorithm"`
	Ladder     []string `json:"ladder"`
	Concurrent bool     `json:"concurrent,omitempty"`
	Shadow     bool     `json:"shadow"`
	At         string   `json:"at"`
}

// PolicyFile is a file as it was loaded.
type PolicyFile struct {
	Name string `json:"name"`
	Text string `json:"text"`
}

func (a *API) status(r *http.Request) (Status, error) {
	status := Status{
		Replicas: a.Fleet.Replicas(r.Context()), Store: a.storeStatus(),
		Overrides: a.Overrides.Count(overrides.Quota), Bans: a.Overrides.Count(overrides.Ban), Signals: a.Signals.States(), Drift: a.Drift.Findings(),
	}
	for _, replica := range status.Replicas {
		if replica.Self {
			status.Replica = replica.Name
		}
	}
	status.Policy, _, _ = a.loaded()
	return status, nil
}

func (a *API) storeStatus() StoreStatus {
	synced, shared := a.Overrides.Health(), a.Store.Status()
	status := StoreStatus{Kind: "memory", SyncedAt: synced.SyncedAt}
	if shared.Shared {
		status.Kind, status.Problem, status.Error = "redis", shared.Problem, shared.Detail
	}
	if status.Problem == "" && synced.Err != nil {
		status.Problem, status.Error = store.Unreachable, "overrides and bans cannot be read: "+synced.Err.Error()
	}
	status.Healthy = status.Problem == ""
	return status
}

// Health implements fleet.Source.
func (a *API) Health() fleet.Health {
	loaded, _, _ := a.loaded()
	status := a.storeStatus()
	return fleet.Health{PolicyHash: loaded.Hash, PolicyRejected: loaded.LastError != "", Problem: status.Problem, Detail: status.Error}
}

// Figures implements fleet.Source.
func (a *API) Figures() fleet.Figures {
	figures := fleet.Figures{Live: a.Live.Snapshot(), Names: map[string]string{}}
	a.Ladder.Names.CopyTo(figures.Names)
	a.names.CopyTo(figures.Names)
	return figures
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
				Domain: limit.Domain.Name, Name: limit.Name, Key: limit.KeyNames(), Quota: limit.Quota.Float(), Per: limit.Rule.Window.String(),
				Algorithm: limit.Rule.Kind.String(), Ladder: stepsOf(&limit.Ladder), Concurrent: limit.Concurrent(), Shadow: limit.Shadow, At: limit.Pos.String(),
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
