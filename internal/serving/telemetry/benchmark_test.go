package telemetry_test

import (
	"fmt"
	"io"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/serving/telemetry"
	"github.com/weir-rls/weir/internal/testenv/collector"
	"github.com/weir-rls/weir/pkg/engine"
)

const fourLimits = `
domain: edge
limits:
  - {name: account, by: [account], limit: 1e12, per: 1m}
  - {name: device, by: [device], limit: 1e12, per: 1m}
  - {name: subnet, by: [subnet], limit: 1e12, per: 1m}
  - {name: action, by: [action], limit: 1e12, per: 1m}
`

func decisionOfFourLimits(r *rig) *engine.Decision {
	decision := r.start(fourLimits).decide(r.t.Context(), callOf("edge", "account=a", "device=d", "remote_address=192.0.2.1", "action=page"))
	require.Len(r.t, decision.Outcomes, 4)
	return decision
}

func TestCountingADecisionAllocatesNothing(t *testing.T) {
	r := newRig(t)
	decision := decisionOfFourLimits(r)
	require.Zero(t, testing.AllocsPerRun(100, func() { r.decisions.Observe(t.Context(), decision) }))
}

func benchmarkObserver(b *testing.B, r *rig, observer engine.Observer) {
	decision, ctx := decisionOfFourLimits(r), b.Context()
	b.ReportAllocs()
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			observer.Observe(ctx, decision)
		}
	})
}

func BenchmarkMetrics(b *testing.B) {
	r := newRig(b)
	benchmarkObserver(b, r, r.decisions)
}

func BenchmarkTraces(b *testing.B) {
	for _, share := range []float64{0, 1} {
		b.Run(fmt.Sprint("sample=", share), func(b *testing.B) {
			r := newRig(b)
			tracer, err := telemetry.NewTracer(b.Context(), telemetry.TraceOptions{Endpoint: collector.Start(b).URL, SampleRate: share}, r.metrics.Registry, quiet())
			require.NoError(b, err)
			benchmarkObserver(b, r, tracer)
			b.StopTimer()
			require.NoError(b, tracer.Close(b.Context()))
		})
	}
}

func BenchmarkDecisionLog(b *testing.B) {
	for _, share := range []float64{0, 1} {
		b.Run(fmt.Sprint("sample=", share), func(b *testing.B) {
			r := newRig(b)
			log := r.logTo(io.Discard, telemetry.LogOptions{SampleRate: share, SampleBy: []string{"account"}})
			benchmarkObserver(b, r, log)
			require.NoError(b, log.Close(b.Context()))
		})
	}
}

func BenchmarkScrapeOf10000Rules(b *testing.B) {
	for _, used := range []int{100, 10_000} {
		b.Run(fmt.Sprint("used=", used), func(b *testing.B) {
			r := newRig(b).start(manyRules(10_000))
			for i := range used {
				r.send(1, fmt.Sprint("tenant=t", i))
			}
			b.ReportAllocs()
			for b.Loop() {
				_, err := r.metrics.Registry.Gather()
				require.NoError(b, err)
			}
		})
	}
}
