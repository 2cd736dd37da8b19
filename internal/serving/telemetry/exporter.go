package telemetry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
)

// exporter counts and logs its own failures, which OpenTelemetry would give to a global handler.
type exporter struct {
	sdktrace.SpanExporter
	delivery *delivery
}

func newExporter(ctx context.Context, options TraceOptions, registry prometheus.Registerer, log *slog.Logger) (*exporter, error) {
	client, err := otlpClient(options)
	if err != nil {
		return nil, err
	}
	otlp, err := otlptrace.New(ctx, client)
	if err != nil {
		return nil, err
	}
	return &exporter{otlp, newDelivery(registry, log, "weir_trace_spans_total", "spans")}, nil
}

func (e *exporter) ExportSpans(ctx context.Context, spans []sdktrace.ReadOnlySpan) error {
	e.delivery.note(len(spans), e.SpanExporter.ExportSpans(ctx, spans))
	return nil
}

func otlpClient(options TraceOptions) (otlptrace.Client, error) {
	var overHTTP []otlptracehttp.Option
	var overGRPC []otlptracegrpc.Option
	if options.Endpoint != "" {
		endpoint, err := url.Parse(options.Endpoint)
		if err != nil || endpoint.Host == "" || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
			return nil, errors.New("the endpoint must start with http:// or https://, as in http://collector:4318")
		}
		if strings.Trim(endpoint.Path, "/") == "" {
			endpoint.Path = "/v1/traces"
		}
		overHTTP = append(overHTTP, otlptracehttp.WithEndpointURL(endpoint.String()))
		overGRPC = append(overGRPC, otlptracegrpc.WithEndpointURL(endpoint.Scheme+"://"+endpoint.Host))
	}
	// The exporters read every standard variable but these, which choose between them.
	protocol := cmp.Or(options.Protocol, os.Getenv("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL"), os.Getenv("OTEL_EXPORTER_OTLP_PROTOCOL"))
	switch strings.ToLower(strings.TrimSpace(protocol)) {
	case "", "http", "http/protobuf":
		return otlptracehttp.NewClient(overHTTP...), nil
	case "grpc":
		return otlptracegrpc.NewClient(overGRPC...), nil
	default:
		return nil, fmt.Errorf("unknown protocol %q; use http or grpc", protocol)
	}
}
