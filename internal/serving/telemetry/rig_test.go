package telemetry_test

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weir-rls/weir/internal/testenv/policytest"

	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/serving/source"
	"github.com/weir-rls/weir/internal/serving/telemetry"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/policy/compile"
	"github.com/weir-rls/weir/pkg/store/memory"
)

// rig is an engine on a stopped clock, with metrics, wired as a server wires them.
type rig struct {
	t         testing.TB
	now       time.Time
	options   engine.Options
	policies  *source.Holder
	metrics   *telemetry.Metrics
	decisions *telemetry.Decisions
	engine    *engine.Engine
}

func quiet() *slog.Logger { return slog.New(slog.DiscardHandler) }

func newRig(t testing.TB) *rig {
	r := &rig{t: t, now: time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC), policies: source.NewHolder(compile.Options{}, quiet())}
	r.options.Store = memory.New(memory.Options{Clock: func() time.Time { return r.now }})
	r.metrics = telemetry.NewMetrics(r.policies)
	r.decisions = telemetry.NewDecisions(r.metrics.Registry)
	r.options.Observers = []engine.Observer{r.decisions}
	return r
}

// start builds the engine from the options as they are now.
func (r *rig) start(text string) *rig {
	r.engine = engine.New(r.options)
	r.metrics.Registry.MustRegister(telemetry.StoreCollector(r.options.Store))
	r.policies.Subscribe(r.engine.SetPolicy)
	require.NoError(r.t, r.load(text))
	return r
}

func (r *rig) load(text string) error {
	return r.policies.Apply([]policy.File{{Name: "policy.yaml", Data: []byte(text)}})
}

// callOf makes a descriptor of each key=value.
func callOf(domain string, entries ...string) *policy.Call {
	call := &policy.Call{Domain: domain}
	for _, entry := range entries {
		call.Descriptors = append(call.Descriptors, policytest.Descriptor(entry))
	}
	return call
}

// decide leaves an error in the decision.
func (r *rig) decide(ctx context.Context, call *policy.Call) *engine.Decision {
	var decision engine.Decision
	_ = r.engine.Decide(ctx, call, &decision)
	return &decision
}

func (r *rig) send(times int, entries ...string) {
	for range times {
		r.decide(r.t.Context(), callOf("edge", entries...))
	}
}

// scrape returns Weir's series, each under its name and labels.
func (r *rig) scrape() map[string]float64 {
	response := httptest.NewRecorder()
	r.metrics.Handler().ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	require.Equal(r.t, http.StatusOK, response.Code, response.Body.String())
	series := map[string]float64{}
	for line := range strings.Lines(response.Body.String()) {
		if at := strings.LastIndexByte(line, ' '); strings.HasPrefix(line, "weir_") {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[at:]), 64)
			require.NoError(r.t, err)
			series[line[:at]] = value
		}
	}
	return series
}

func (r *rig) expect(want map[string]float64) {
	r.t.Helper()
	require.Subset(r.t, r.scrape(), want)
}

// seriesWith lists the series whose name or labels hold the text.
func (r *rig) seriesWith(text string) (found []string) {
	for series := range r.scrape() {
		if strings.Contains(series, text) {
			found = append(found, series)
		}
	}
	return found
}
