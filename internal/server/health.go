package server

import (
	"context"
	"time"

	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"

	"github.com/weir-rls/weir/internal/periodic"
	"github.com/weir-rls/weir/pkg/store"
)

// healthInterval is how often gRPC health is brought up to date.
const healthInterval = 100 * time.Millisecond

// HealthConfig adds conditions to /healthcheck and gRPC health. By default they fail only while
// draining, and while a Redis that has never worked refuses this service, so that a rollout stops.
type HealthConfig struct {
	// NeedsDomain fails them while no domain is loaded.
	NeedsDomain bool
	// NeedsStore fails them while any part of Redis is out of reach.
	NeedsStore bool
}

func (s *server) ready() bool {
	return !s.draining.Load() && s.engine.Policy() != nil && s.store.Status().Problem != store.Rejected
}

func (s *server) healthy() bool {
	needs, current := s.config.GRPC.Health, s.engine.Policy()
	if needs.NeedsDomain && (current == nil || len(current.Domains) == 0) {
		return false
	}
	if problem := s.store.Status().Problem; problem == store.Rejected || needs.NeedsStore && problem == store.Unreachable {
		return false
	}
	return !s.draining.Load()
}

// serveHealth answers for the server, for the service, and for the name that envoyproxy/ratelimit uses.
func (s *server) serveHealth(server *grpc.Server) {
	checks := health.NewServer()
	update := func() {
		status := healthv1.HealthCheckResponse_NOT_SERVING
		if s.healthy() {
			status = healthv1.HealthCheckResponse_SERVING
		}
		for _, name := range []string{"", rlsv3.RateLimitService_ServiceDesc.ServiceName, "ratelimit"} {
			checks.SetServingStatus(name, status)
		}
	}
	update()
	healthv1.RegisterHealthServer(server, checks)
	s.onDrain = append(s.onDrain, checks.Shutdown)
	s.spawn(func(ctx context.Context) { periodic.Run(ctx, healthInterval, update) })
}
