package server

import (
	"context"
	"fmt"
	"net/http"

	"github.com/spf13/pflag"

	"github.com/weir-rls/weir/internal/serving/telemetry"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
)

// TelemetryConfig is what a server reports.
type TelemetryConfig struct {
	DecisionMetrics bool
	Traces          telemetry.TraceOptions
	DecisionLog     DecisionLogConfig
}

// DecisionLogConfig is the sampled log of decisions, which is off unless it has a path.
type DecisionLogConfig struct {
	Path   string
	MaxMiB int
	telemetry.LogOptions
}

func (c *TelemetryConfig) flags(flags *pflag.FlagSet) {
	flags.BoolVar(&c.DecisionMetrics, "decision-metrics", true, "count and time decisions for /metrics")

	flags.BoolVar(&c.Traces.Enabled, "tracing", false, "send OpenTelemetry traces to where the OTEL_EXPORTER_OTLP_ variables say")
	flags.StringVar(&c.Traces.Endpoint, "tracing-endpoint", "", "send OpenTelemetry traces to the collector at this URL")
	flags.StringVar(&c.Traces.Protocol, "tracing-protocol", "", "how OTLP is sent: http or grpc (default: as OTEL_EXPORTER_OTLP_PROTOCOL says, or else http)")
	flags.Float64Var(&c.Traces.SampleRate, "tracing-sample", 0.01, "the share to trace of calls that bring no sampling decision")

	log := &c.DecisionLog
	flags.StringVar(&log.Path, "decision-log", "", "write sampled calls to this file, or - for standard output, for weir simulate")
	flags.Float64Var(&log.SampleRate, "decision-log-sample", 0.1, "the share of callers whose calls are logged")
	flags.StringSliceVar(&log.SampleBy, "decision-log-by", policy.SampledCallers(), "a caller is the first of these attributes that is present")
	flags.StringVar(&log.Key, "decision-log-key", "", "the secret that hashes identifiers, best given as WEIR_DECISION_LOG_KEY (default: a random one)")
	flags.StringSliceVar(&log.Plain, "decision-log-plain", nil, "attributes to log as they were sent")
	flags.IntVar(&log.MaxMiB, "decision-log-mib", 256, "the size at which the file is set aside, in place of the one before")
}

func (s *server) startTelemetry(ctx context.Context) (observers []engine.Observer, err error) {
	config := s.config.Telemetry
	if config.DecisionMetrics {
		observers = append(observers, telemetry.NewDecisions(s.metrics.Registry))
	}
	if config.tracing() {
		tracer, err := telemetry.NewTracer(ctx, config.Traces, s.metrics.Registry, s.log)
		if err != nil {
			return nil, fmt.Errorf("tracing: %w", err)
		}
		s.flushAtEnd("traces", tracer.Close)
		observers = append(observers, tracer)
	}
	if config.DecisionLog.Path != "" {
		decisions, err := s.startDecisionLog(config.DecisionLog)
		if err != nil {
			return nil, fmt.Errorf("decision log: %w", err)
		}
		observers = append(observers, decisions)
	}
	return observers, nil
}

func (s *server) startDecisionLog(config DecisionLogConfig) (*telemetry.DecisionLog, error) {
	options, err := config.Checked()
	if err != nil {
		return nil, err
	}
	out, err := telemetry.OpenLogFile(config.Path, config.MaxMiB)
	if err != nil {
		return nil, err
	}
	decisions := telemetry.NewDecisionLog(out, options, s.metrics.Registry, s.log)
	s.flushAtEnd("decision log", decisions.Close)
	s.log.Info("logging decisions", "to", config.Path, "share_of_callers", options.SampleRate, "random_key", options.Key == "")
	return decisions, nil
}

func (c *TelemetryConfig) tracing() bool { return c.Traces.Enabled || c.Traces.Endpoint != "" }

// traced lets a handler's decisions continue the trace of their request.
func (s *server) traced(handler http.Handler) http.Handler {
	if !s.config.Telemetry.tracing() {
		return handler
	}
	return telemetry.WithTraceHeaders(handler)
}

// flushAtEnd gives an output a short time to deliver what it holds, so that a stuck one cannot hold up the exit.
func (s *server) flushAtEnd(output string, flush func(context.Context) error) {
	s.closers = append(s.closers, func() {
		ctx, cancel := context.WithTimeout(context.Background(), closeTime)
		defer cancel()
		if err := flush(ctx); err != nil {
			s.log.Warn("the last of the "+output+" may be lost", "error", err)
		}
	})
}
