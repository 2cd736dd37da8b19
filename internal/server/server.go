// Package server puts the parts together and runs them as a service.
package server

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weir-rls/weir/internal/operator/admin"
	"github.com/weir-rls/weir/internal/operator/live"
	"github.com/weir-rls/weir/internal/operator/overrides"
	"github.com/weir-rls/weir/internal/serving/challenge"
	"github.com/weir-rls/weir/internal/serving/drift"
	"github.com/weir-rls/weir/internal/serving/refusal"
	"github.com/weir-rls/weir/internal/serving/source"
	"github.com/weir-rls/weir/internal/serving/telemetry"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/rls"
	"github.com/weir-rls/weir/pkg/store"
)

// server is what its listeners share.
type server struct {
	config   Config
	log      *slog.Logger
	policies *source.Holder
	metrics  *telemetry.Metrics
	store    store.Store
	engine   *engine.Engine
	service  *rls.Service

	// tasks holds the goroutines. They run until ctx ends, which is after the listeners have closed.
	tasks *errgroup.Group
	ctx   context.Context
	// closers run at the end in reverse order, so listeners close before what they depend on.
	closers  []func()
	draining atomic.Bool
	// onDrain is called when the server starts to say that it is going away.
	onDrain []func()
}

// Run serves until the context ends or a listener fails. If the context's cause is ErrDrain, it
// first goes on serving for the drain time.
func Run(ctx context.Context, config Config, logs io.Writer) error {
	log, err := config.Log.logger(logs)
	if err != nil {
		return err
	}
	s := &server{config: config, log: log, policies: source.NewHolder(config.Policy.Compile, log)}
	background, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	s.tasks, s.ctx = errgroup.WithContext(background)

	if err = s.start(ctx); err == nil {
		select {
		case <-ctx.Done():
			s.drain(context.Cause(ctx))
		case <-s.ctx.Done():
		}
	}
	for _, closer := range slices.Backward(s.closers) {
		closer()
	}
	stop()
	return cmp.Or(err, s.tasks.Wait())
}

// start builds each part from those before it. Its context ends if the server is told to stop meanwhile.
func (s *server) start(ctx context.Context) error {
	s.tuneRuntime()
	s.metrics = telemetry.NewMetrics(s.policies)
	if err := s.openStore(ctx); err != nil {
		return err
	}
	s.metrics.Registry.MustRegister(telemetry.StoreCollector(s.store))
	geography, err := s.startGeography()
	if err != nil {
		return err
	}
	secrets, err := s.startSecrets()
	if err != nil {
		return err
	}
	observers, err := s.startTelemetry(ctx)
	if err != nil {
		return err
	}
	if counts, err := s.startCompat(ctx); err != nil {
		return err
	} else if counts != nil {
		observers = append(observers, counts)
	}
	api := &admin.API{
		Policies: s.policies, Geography: geography, Store: s.store, Log: s.log,
		Signals: s.startSignals(), Overrides: s.startOverrides(ctx), Gate: challenge.NewGate(secrets), Secrets: secrets,
		Drift: drift.New(s.metrics.Registry, s.log, time.Now),
	}
	api.Usage = s.startUsage()
	observers = append(observers, api.Drift, api.Usage)
	if api.History, err = s.startHistory(); err != nil {
		return err
	} else if api.History != nil {
		observers = append(observers, api.History)
	}
	api.Live, api.Ladder = new(live.Recorder), overrides.NewLadderList(s.store, api.Overrides)
	observers = append(observers, api.Live, api.Ladder)

	s.engine = engine.New(engine.Options{
		Store: s.store, Geography: geography, Signals: api.Signals, Passes: api.Gate, Overrides: api.Overrides, Observers: observers,
	})
	s.service = rls.New(s.engine, rls.Options{Responder: refusal.New(api.Gate), Shadow: s.config.Compat.Shadow, Compat: s.config.Compat.Replies, Log: s.log})
	api.Engine = s.engine
	s.policies.Subscribe(s.engine.SetPolicy)

	if err := s.startPolicy(ctx); err != nil {
		return err
	}
	if err := s.startFleet(api); err != nil {
		return err
	}
	if err := s.serveAdmin(ctx, api); err != nil {
		return err
	}
	if err := s.serveGRPC(ctx); err != nil {
		return err
	}
	return s.serveHTTP(ctx)
}

// spawn runs a task until the server has stopped.
func (s *server) spawn(task func(context.Context)) {
	s.tasks.Go(func() error {
		task(s.ctx)
		return nil
	})
}

// spawnBeforeStore runs a task that uses the store, and has it end before the store closes.
func (s *server) spawnBeforeStore(task func(context.Context)) {
	ctx, stop := context.WithCancel(s.ctx)
	ended := make(chan struct{})
	s.closers = append(s.closers, func() {
		stop()
		<-ended
	})
	s.spawn(func(context.Context) {
		defer close(ended)
		task(ctx)
	})
}
