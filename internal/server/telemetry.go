package server

import (
	"context"
	"fmt"
	"net/http"

	"github.com/spf13/pflag"

	"github.com/weir-rls/weir/internal/serving/telemetry"
	"github.com/weir-rls/weir/pkg/store"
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
	flags.StringVar(&c.Traces.Protocol, "tracing-protocol", "http", "how OTLP is sent: http or grpc")
	flags.Float64Var(&c.Traces.SampleRate, "tracing-sample", 0.01, "the share to trace of calls that bring no sampling decision")

	log := &c.DecisionLog
	flags.StringVar(&log.Path, "decision-log", "", "write sampled calls to this file, or - for standard output, for weir simulate")
	flags.Float64Var(&log.SampleRate, "decision-log-sample", 0.1, "the share of callers whose calls are logged")
	flags.StringSliceVar(&log.SampleBy, "decision-log-by", []string{"account", "subnet", "remote_address"}, "a caller is the first of these attributes that is present")
	flags.StringVar(&log.Key, "decision-log-key", "", "the secret that hashes identifiers, best given as WEIR_DECISION_LOG_KEY (default: a random one)")
	flags.StringSliceVar(&log.Plain, "decision-log-plain", nil, "attributes to log as they were sent")
	flags.IntVar(&log.MaxMiB, "decision-log-mib", 256, "the size at which the file is set aside, in place of the one before")
}

func (s *server) startTelemetry(ctx context.Context) error {
	s.metrics = telemetry.NewMetrics(s.policies, func() store.Store { return s.store })
	if s.config.Telemetry.DecisionMetrics {
		decisions := telemetry.NewDecisions(s.metrics.Registry)
		s.policies.Subscribe(decisions.SetPolicy)
		s.engineOptions.Observers = append(s.engineOptions.Observers, decisions)
	}
	if err := s.startTraces(ctx); err != nil {
		return fmt.Errorf("tracing: %w", err)
	}
	if err := s.startDecisionLog(); err != nil {
		return fmt.Errorf("decision log: %w", err)
	}
	return nil
}

func (c *TelemetryConfig) tracing() bool { return c.Traces.Enabled || c.Traces.Endpoint != "" }

// traced lets a handler's decisions continue the trace of their request.
func (s *server) traced(handler http.Handler) http.Handler {
	if !s.config.Telemetry.tracing() {
		return handler
	}
	return telemetry.WithTraceHeaders(handler)
}

func (s *server) startTraces(ctx context.Context) error {
	if !s.config.Telemetry.tracing() {
		return nil
	}
	tracer, err := telemetry.NewTracer(ctx, s.config.Telemetry.Traces, s.metrics.Registry, s.log)
	if err != nil {
		return err
	}
	s.engineOptions.Observers = append(s.engineOptions.Observers, tracer)
	s.flushAtEnd("traces", tracer.Close)
	return nil
}

func (s *server) startDecisionLog() error {
	config := s.config.Telemetry.DecisionLog
	if config.Path == "" {
		return nil
	}
	options, err := config.Checked()
	if err != nil {
		return err
	}
	out, err := telemetry.OpenLogFile(config.Path, config.MaxMiB)
	if err != nil {
		return err
	}
	decisions := telemetry.NewDecisionLog(out, options, s.metrics.Registry, s.log)
	s.policies.Subscribe(decisions.SetPolicy)
	s.engineOptions.Observers = append(s.engineOptions.Observers, decisions)
	s.flushAtEnd("decision log", decisions.Close)
	s.log.Info("logging decisions", "to", config.Path, "share_of_callers", options.SampleRate, "random_key", options.Key == "")
	return nil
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
