package telemetry

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/google/uuid"
	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/contrib/propagators/b3"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc/metadata"

	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
)

const (
	spanName = "envoy.service.ratelimit.v3.RateLimitService/ShouldRateLimit"
	// maxLimitEvents bounds the size of a span.
	maxLimitEvents = 32
)

// TraceOptions says where spans go. What it leaves open comes from the standard OTEL_ variables.
type TraceOptions struct {
	Enabled bool
	// Protocol is OTLP's transport: grpc or http.
	Protocol string
	// Endpoint is the collector's URL.
	Endpoint string
	// SampleRate is the share that is traced of the calls that bring no sampling decision of their own.
	SampleRate float64

	ServiceName, ServiceNamespace string
	// InstanceID defaults to a random one.
	InstanceID string
}

// Tracer makes one span of each decision, once it is made. It is an observer like any other,
// so a server that does not trace runs none of this.
type Tracer struct {
	provider   *sdktrace.TracerProvider
	tracer     trace.Tracer
	propagator propagation.TextMapPropagator
}

// NewTracer starts to export. It does not wait for the collector, and fails only on bad options.
func NewTracer(ctx context.Context, options TraceOptions, registry prometheus.Registerer, log *slog.Logger) (*Tracer, error) {
	if !isShare(options.SampleRate) {
		return nil, fmt.Errorf("the sample rate is %v; give a share from 0 to 1, such as 0.01", options.SampleRate)
	}
	service, err := resource.New(ctx,
		resource.WithAttributes(attribute.String("service.name", "weir"), attribute.String("service.instance.id", uuid.NewString())),
		resource.WithFromEnv(), resource.WithAttributes(options.identity()...))
	if err != nil {
		return nil, err
	}
	exporter, err := newExporter(ctx, options, registry, log)
	if err != nil {
		return nil, err
	}
	provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(service),
		sdktrace.WithSampler(sdktrace.ParentBased(sdktrace.TraceIDRatioBased(options.SampleRate))))
	return &Tracer{
		provider: provider, tracer: provider.Tracer("github.com/weir-rls/weir"),
		propagator: propagation.NewCompositeTextMapPropagator(b3.New(), propagation.TraceContext{}),
	}, nil
}

func isShare(n float64) bool { return n >= 0 && n <= 1 }

func (o *TraceOptions) identity() (given []attribute.KeyValue) {
	for key, value := range map[string]string{"service.name": o.ServiceName, "service.namespace": o.ServiceNamespace, "service.instance.id": o.InstanceID} {
		if value != "" {
			given = append(given, attribute.String(key, value))
		}
	}
	return given
}

// Close sends the spans that are waiting, until the context ends.
func (t *Tracer) Close(ctx context.Context) error { return t.provider.Shutdown(ctx) }

// SetPolicy implements engine.Observer. Spans need nothing of the policy.
func (*Tracer) SetPolicy(*policy.Policy) {}

// Observe implements engine.Observer. A span holds names from the policy and numbers, and no text of the call's.
func (t *Tracer) Observe(ctx context.Context, d *engine.Decision) {
	ended := time.Now()
	_, span := t.tracer.Start(t.propagator.Extract(ctx, headersOf(ctx)), spanName,
		trace.WithSpanKind(trace.SpanKindServer), trace.WithTimestamp(ended.Add(-d.Took)))
	if !span.IsRecording() {
		return
	}
	defer span.End(trace.WithTimestamp(ended))

	domain := unknownDomain
	if d.Domain != nil {
		domain = d.Domain.Name
	}
	span.SetAttributes(attribute.String("weir.domain", domain))
	if d.Err != nil {
		span.SetStatus(codes.Error, faultOf(d.Err))
		return
	}
	span.SetAttributes(attribute.String("weir.verdict", d.Verdict.String()), attribute.Bool("weir.degraded", d.Degraded), attribute.Bool("weir.report", d.Report))
	if d.Reason != "" {
		span.SetAttributes(attribute.String("weir.limit", d.Reason))
	}
	for i := range d.Outcomes[:min(len(d.Outcomes), maxLimitEvents)] {
		o := &d.Outcomes[i]
		span.AddEvent("limit", trace.WithTimestamp(ended), trace.WithAttributes(
			attribute.String("weir.limit", o.Limit.Name), attribute.String("weir.verdict", o.Verdict.String()), attribute.Bool("weir.shadow", o.Limit.Shadow),
			attribute.Float64("weir.cost", o.Cost.Float()), attribute.Float64("weir.remaining", o.Remaining.Float())))
	}
}

type httpHeadersKey struct{}

// WithTraceHeaders lets the decisions that an HTTP handler makes continue their request's trace.
func WithTraceHeaders(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), httpHeadersKey{}, r.Header)))
	})
}

func headersOf(ctx context.Context) propagation.TextMapCarrier {
	if headers, overHTTP := ctx.Value(httpHeadersKey{}).(http.Header); overHTTP {
		return propagation.HeaderCarrier(headers)
	}
	received, _ := metadata.FromIncomingContext(ctx)
	carrier := make(propagation.MapCarrier, len(received))
	for name, values := range received {
		carrier[name] = cmp.Or(values...)
	}
	return carrier
}
