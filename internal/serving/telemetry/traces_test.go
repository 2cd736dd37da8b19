package telemetry_test

import (
	"context"
	"encoding/hex"
	"log/slog"
	"math"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	commonv1 "go.opentelemetry.io/proto/otlp/common/v1"
	tracev1 "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc/metadata"

	"github.com/weir-rls/weir/internal/serving/telemetry"
	"github.com/weir-rls/weir/internal/testenv/collector"
)

const (
	traceID  = "4bf92f3577b34da6a3ce929d0e0e4736"
	parentID = "00f067aa0ba902b7"
)

// trace runs calls through a rig that traces, and returns when their spans are exported.
func trace(t *testing.T, options telemetry.TraceOptions, calls func(*rig)) *rig {
	r := newRig(t)
	tracer, err := telemetry.NewTracer(t.Context(), options, r.metrics.Registry, quiet())
	require.NoError(t, err)
	r.options.Observers = append(r.options.Observers, tracer)
	calls(r.start(budgetPolicy))
	require.NoError(t, tracer.Close(t.Context()))
	return r
}

func withMetadata(t *testing.T, pairs ...string) context.Context {
	return metadata.NewIncomingContext(t.Context(), metadata.Pairs(pairs...))
}

func texts(attributes []*commonv1.KeyValue) map[string]string {
	values := map[string]string{}
	for _, attribute := range attributes {
		values[attribute.GetKey()] = attribute.GetValue().GetStringValue()
	}
	return values
}

func TestTheStandardVariablesChooseTheProtocol(t *testing.T) {
	open := func(options telemetry.TraceOptions) error {
		tracer, err := telemetry.NewTracer(t.Context(), options, prometheus.NewRegistry(), slog.New(slog.DiscardHandler))
		if err != nil {
			return err
		}
		return tracer.Close(t.Context())
	}
	t.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "http/json")
	require.ErrorContains(t, open(telemetry.TraceOptions{}), `"http/json"`)
	require.NoError(t, open(telemetry.TraceOptions{Protocol: "http"}))
	t.Setenv("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "grpc")
	require.NoError(t, open(telemetry.TraceOptions{}))
}

func TestASpanTellsTheVerdictAndNoValueOfTheCall(t *testing.T) {
	for _, protocol := range []string{"http", "grpc"} {
		t.Run(protocol, func(t *testing.T) {
			c := collector.Start(t)
			r := trace(t, telemetry.TraceOptions{Protocol: protocol, Endpoint: c.URL, SampleRate: 1, ServiceName: "limiter"}, func(r *rig) {
				heavy := callOf("edge", "account=secret-account", "prompt=secret-prompt")
				heavy.Hits = 100
				r.decide(withMetadata(t, "baggage", "user=secret-user"), heavy)
				r.decide(t.Context(), callOf("secret-domain", "secret-key=1"))
				r.send(1)
			})
			spans := c.Spans()
			require.Len(t, spans, 3)
			assert.Subset(t, texts(spans[0].GetAttributes()), map[string]string{"weir.domain": "edge", "weir.verdict": "refuse", "weir.limit": "budget"})
			require.Len(t, spans[0].GetEvents(), 2)
			assert.Equal(t, "trial", texts(spans[0].GetEvents()[1].GetAttributes())["weir.limit"])
			assert.Greater(t, spans[0].GetEndTimeUnixNano(), spans[0].GetStartTimeUnixNano())
			assert.Equal(t, tracev1.Status_STATUS_CODE_ERROR, spans[2].GetStatus().GetCode())
			assert.Equal(t, "limiter", texts(c.Received()[0].GetResource().GetAttributes())["service.name"])
			for _, received := range c.Received() {
				assert.NotContains(t, received.String(), "secret")
			}
			r.expect(map[string]float64{`weir_trace_spans_total{result="delivered"}`: 3})
		})
	}
}

func TestASpanContinuesTheCallersTrace(t *testing.T) {
	const traceparent = "00-" + traceID + "-" + parentID + "-01"
	c, call := collector.Start(t), callOf("edge", "account=a")
	trace(t, telemetry.TraceOptions{Endpoint: c.URL}, func(r *rig) {
		r.decide(withMetadata(t, "traceparent", traceparent), call)
		r.decide(withMetadata(t, "b3", traceID+"-"+parentID+"-1"), call)
		r.decide(withMetadata(t, "x-b3-traceid", traceID, "x-b3-spanid", parentID, "x-b3-sampled", "1"), call)
		request := httptest.NewRequest(http.MethodPost, "/json", nil)
		request.Header.Set("Traceparent", traceparent)
		handler := http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) { r.decide(request.Context(), call) })
		telemetry.WithTraceHeaders(handler).ServeHTTP(httptest.NewRecorder(), request)

		// With a sample rate of zero, these start no trace.
		r.decide(withMetadata(t, "traceparent", "garbled"), call)
		r.decide(t.Context(), call)
	})
	require.Len(t, c.Spans(), 4)
	for _, span := range c.Spans() {
		assert.Equal(t, traceID, hex.EncodeToString(span.GetTraceId()))
		assert.Equal(t, parentID, hex.EncodeToString(span.GetParentSpanId()))
	}
}

func TestATraceThatTheCallerLeftOutStaysOut(t *testing.T) {
	c := collector.Start(t)
	trace(t, telemetry.TraceOptions{Endpoint: c.URL, SampleRate: 1}, func(r *rig) {
		r.decide(withMetadata(t, "traceparent", "00-"+traceID+"-"+parentID+"-00"), callOf("edge", "account=a"))
	})
	assert.Empty(t, c.Spans())
}

func TestTheStandardVariablesNameTheCollectorAndTheService(t *testing.T) {
	c := collector.Start(t)
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", c.URL)
	t.Setenv("OTEL_SERVICE_NAME", "gate")
	trace(t, telemetry.TraceOptions{SampleRate: 1}, func(r *rig) { r.send(1, "account=a") })
	require.Len(t, c.Received(), 1)
	assert.Equal(t, "gate", texts(c.Received()[0].GetResource().GetAttributes())["service.name"])
}

func TestSpansThatTheCollectorRejectsAreCounted(t *testing.T) {
	r := trace(t, telemetry.TraceOptions{Endpoint: collector.Start(t).URL + "/wrong", SampleRate: 1}, func(r *rig) { r.send(2, "account=a") })
	r.expect(map[string]float64{`weir_trace_spans_total{result="dropped"}`: 2})
}

func TestBadTraceOptionsAreNamed(t *testing.T) {
	c := collector.Start(t)
	for message, options := range map[string]telemetry.TraceOptions{
		"use http or grpc":        {Endpoint: c.URL, Protocol: "udp"},
		"must start with http://": {Endpoint: c.Addr},
		"is 50; give a share":     {Endpoint: c.URL, SampleRate: 50},
		"is NaN; give a share":    {Endpoint: c.URL, SampleRate: math.NaN()},
	} {
		_, err := telemetry.NewTracer(t.Context(), options, newRig(t).metrics.Registry, quiet())
		assert.ErrorContains(t, err, message)
	}
}
