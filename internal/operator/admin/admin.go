// Package admin is the operators' port: the API that api/openapi.yaml describes, the live page and pprof.
package admin

import (
	"log/slog"
	"net/http"
	"net/http/pprof"

	"github.com/weir-rls/weir/internal/operator/fleet"
	"github.com/weir-rls/weir/internal/operator/history"
	"github.com/weir-rls/weir/internal/operator/live"
	"github.com/weir-rls/weir/internal/operator/overrides"
	"github.com/weir-rls/weir/internal/operator/ui"
	"github.com/weir-rls/weir/internal/operator/usage"
	"github.com/weir-rls/weir/internal/serving/challenge"
	"github.com/weir-rls/weir/internal/serving/drift"
	"github.com/weir-rls/weir/internal/serving/signals"
	"github.com/weir-rls/weir/internal/serving/source"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/store"
)

// API is the parts of a server that operators see and change. Only Geography, History and AuditFile may be nil.
type API struct {
	Access    Access
	Engine    *engine.Engine
	Policies  *source.Holder
	Geography policy.Geography
	Store     store.Store
	Overrides *overrides.Mirror
	Ladder    *overrides.LadderList
	Live      *live.Recorder
	Fleet     *fleet.Fleet
	History   *history.History
	Usage     *usage.Meter
	Signals   *signals.Signals
	Drift     *drift.Watcher
	Gate      *challenge.Gate
	Secrets   *challenge.Secrets
	// Log gets a record of each change, at any level, without attribute values. AuditFile gets it with them.
	Log       *slog.Logger
	AuditFile slog.Handler

	// names holds whom operators have lately banned, given an override or looked up.
	names live.Names
}

// Routes gives the API's handlers by their patterns.
func (a *API) Routes() map[string]http.Handler {
	return map[string]http.Handler{
		"GET /v1/status":            query(a.status),
		"GET /v1/policy":            query(a.policy),
		"GET /v1/live":              query(func(r *http.Request) (fleet.Sum, error) { return a.Fleet.Sum(r.Context()), nil }),
		"POST /v1/lookup":           command(a.lookUp),
		"POST /v1/why":              command(a.why),
		"POST /v1/quota":            command(a.quotas),
		"GET /v1/usage":             query(a.usage),
		"POST /v1/reset":            command(a.reset),
		"GET /v1/bans":              query(a.lister(overrides.Ban)),
		"POST /v1/bans":             command(a.ban),
		"POST /v1/bans/remove":      command(a.unban),
		"GET /v1/overrides":         query(a.lister(overrides.Quota)),
		"POST /v1/overrides":        command(a.setOverrides),
		"POST /v1/overrides/remove": command(a.removeOverrides),
		"POST /v1/undo":             command(a.undo),
		"POST /v1/load":             command(a.pushLoad),
		"POST /v1/passes":           command(a.issuePass),
		"POST /v1/secret/rotate":    command(a.rotateSecret),
	}
}

// Handler serves the port.
func (a *API) Handler() http.Handler {
	guarded := http.NewServeMux()
	for pattern, handler := range a.Routes() {
		guarded.Handle(pattern, handler)
	}
	// There is no cmdline, which could hold the token or the store's password.
	guarded.HandleFunc("GET /debug/pprof/", pprof.Index)
	guarded.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
	guarded.HandleFunc("GET /debug/pprof/trace", pprof.Trace)
	guarded.HandleFunc("GET /debug/pprof/symbol", pprof.Symbol)

	// The page's files hold no data, and must load before the page can ask for the token.
	mux, files := http.NewServeMux(), http.FileServerFS(ui.Files)
	mux.Handle("GET /{$}", files)
	mux.Handle("GET /assets/", files)
	mux.Handle("/", a.Access.authenticate(guarded))
	return a.Access.guardBrowser(mux)
}
