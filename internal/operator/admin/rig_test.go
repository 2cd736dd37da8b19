package admin_test

import (
	"bytes"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/operator/admin"
	"github.com/weir-rls/weir/internal/operator/fleet"
	"github.com/weir-rls/weir/internal/operator/history"
	"github.com/weir-rls/weir/internal/operator/live"
	"github.com/weir-rls/weir/internal/operator/overrides"
	"github.com/weir-rls/weir/internal/operator/usage"
	"github.com/weir-rls/weir/internal/serving/challenge"
	"github.com/weir-rls/weir/internal/serving/drift"
	"github.com/weir-rls/weir/internal/serving/signals"
	"github.com/weir-rls/weir/internal/serving/source"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/policy/compile"
	"github.com/weir-rls/weir/pkg/store"
	"github.com/weir-rls/weir/pkg/store/memory"
	"github.com/weir-rls/weir/pkg/store/storetest"
)

const shop = `
domain: shop
signals: {load: {}, prompt_risk: {}}
limits:
  - {name: budget, by: [account], limit: 3, per: 1h, escalate: {ban: {after: 3, within: 1m, for: 10m}}}
  - {name: network, by: [subnet], limit: 100, per: 1h}
  - {name: sms, when: {action: sms}, by: [target], limit: 1, per: 1h, escalate: {challenge: {up_to: 300%}}}
  - {name: overall, by: [], limit: 1000, per: 1h, scale: {load: {critical: 0.5}}}
`

var description = sync.OnceValues(func() (*openapi3.T, error) { return openapi3.NewLoader().LoadFromFile("../../../api/openapi.yaml") })

// rig is a server's parts on a memory store and a clock that stands still.
type rig struct {
	*admin.API
	t              *testing.T
	clock          *storetest.Clock
	log, auditFile bytes.Buffer
}

func newRig(t *testing.T, text string) *rig {
	clock := storetest.NewClock()
	return newReplica(t, "weir-0", text, clock, memory.New(memory.Options{Clock: clock.Now}))
}

// sibling is another replica with the same store and policy.
func (r *rig) sibling() *rig {
	return newReplica(r.t, "weir-1", string(r.Engine.Policy().Files[0].Data), r.clock, r.Store)
}

func newReplica(t *testing.T, name, text string, clock *storetest.Clock, counters store.Store) *rig {
	r, quiet := &rig{t: t, clock: clock}, slog.New(slog.DiscardHandler)
	secrets, err := challenge.NewSecrets(challenge.SecretOptions{Records: counters, Clock: r.clock.Now, Log: quiet})
	require.NoError(t, err)
	r.API = &admin.API{
		Policies: source.NewHolder(compile.Options{}, quiet), Store: counters, Live: new(live.Recorder),
		Overrides: overrides.NewMirror(counters.NewTable(overrides.MaxEntries), r.clock.Now, quiet),
		Signals:   signals.New(signals.Options{Records: counters, Virtual: r.clock.Now, Log: quiet}),
		History:   history.New(history.Options{Records: counters, Clock: r.clock.Now}),
		Usage:     usage.New(counters, quiet),
		Drift:     drift.New(prometheus.NewRegistry(), quiet, r.clock.Now),
		Gate:      challenge.NewGate(secrets), Secrets: secrets,
		Log:       slog.New(slog.NewTextHandler(&r.log, &slog.HandlerOptions{Level: slog.LevelError})),
		AuditFile: slog.NewJSONHandler(&r.auditFile, nil),
	}
	r.Ladder = overrides.NewLadderList(counters, r.Overrides)
	r.Fleet, err = fleet.New(fleet.Options{Records: counters, Source: r.API, Name: name, Now: r.Overrides.Now})
	require.NoError(t, err)
	r.Engine = engine.New(engine.Options{Store: counters, Signals: r.Signals, Passes: r.Gate, Overrides: r.Overrides, Observers: []engine.Observer{r.History, r.Usage, r.Live, r.Ladder}})
	r.Policies.Subscribe(r.Engine.SetPolicy)
	require.NoError(t, r.load(text))
	return r
}

func (r *rig) load(text string) error {
	return r.Policies.Apply([]policy.File{{Name: "policy.yaml", Data: []byte(text)}})
}

// decide charges a call, given as keys and values in turn.
func (r *rig) decide(pairs ...string) *engine.Decision {
	call, d := policy.Call{Domain: r.Engine.Policy().Limits[0].Domain.Name, Descriptors: make([]policy.Descriptor, 1)}, new(engine.Decision)
	for i := 0; i < len(pairs); i += 2 {
		call.Descriptors[0].Entries = append(call.Descriptors[0].Entries, policy.Entry{Key: pairs[i], Value: pairs[i+1]})
	}
	require.NoError(r.t, r.Engine.Decide(r.t.Context(), &call, d))
	return d
}

// admitted counts how many of some like calls get through.
func (r *rig) admitted(calls int, pairs ...string) (count int) {
	for range calls {
		if r.decide(pairs...).Verdict.Admits() {
			count++
		}
	}
	return count
}

func request(path, body string) *http.Request {
	method := http.MethodPost
	if body == "" {
		method = http.MethodGet
	}
	r := httptest.NewRequest(method, "http://127.0.0.1:6070"+path, strings.NewReader(body))
	r.Header.Set("Content-Type", "application/json")
	return r
}

func (r *rig) serve(request *http.Request) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	r.Handler().ServeHTTP(response, request)
	return response
}

// exchange holds every answer, and every request that succeeds, to the OpenAPI description. An empty body makes a GET.
func exchange[Reply any](r *rig, status int, path, body string) (reply Reply) {
	r.t.Helper()
	response := r.serve(request(path, body))
	require.Equal(r.t, status, response.Code, response.Body.String())

	spec, err := description()
	require.NoError(r.t, err)
	sent := request(path, body)
	item := spec.Paths.Value(sent.URL.Path)
	input := &openapi3filter.RequestValidationInput{
		Options: &openapi3filter.Options{AuthenticationFunc: openapi3filter.NoopAuthenticationFunc},
		Request: sent, Route: &routers.Route{Spec: spec, PathItem: item, Operation: item.GetOperation(sent.Method)},
	}
	if status == http.StatusOK {
		require.NoError(r.t, openapi3filter.ValidateRequest(r.t.Context(), input))
	}
	require.NoError(r.t, openapi3filter.ValidateResponse(r.t.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: input, Status: status, Header: response.Header(), Body: io.NopCloser(bytes.NewReader(response.Body.Bytes())),
	}))
	require.NoError(r.t, json.Unmarshal(response.Body.Bytes(), &reply))
	return reply
}

func ok[Reply any](r *rig, path, body string) Reply {
	r.t.Helper()
	return exchange[Reply](r, http.StatusOK, path, body)
}

// change returns the names of the limits that a request changed.
func (r *rig) change(path, body string) []string {
	r.t.Helper()
	limits := []string{}
	for _, change := range ok[admin.Changes](r, path, body).Changed {
		limits = append(limits, change.Limit)
	}
	return limits
}

// counter looks attributes up, and picks one limit's counter.
func (r *rig) counter(limit, attributes string) admin.Counter {
	r.t.Helper()
	for _, counter := range ok[admin.Inspection](r, "/v1/lookup", `{"attributes": `+attributes+`}`).Counters {
		if counter.Limit == limit {
			return counter
		}
	}
	r.t.Fatalf("the look-up has no counter of %s", limit)
	return admin.Counter{}
}
