// Package server puts the parts together and runs them as a service.
package server

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/weir-rls/weir/internal/serving/source"
	"github.com/weir-rls/weir/internal/serving/telemetry"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/rls"
	"github.com/weir-rls/weir/pkg/store"
)

// server is what the steps of Run build up.
type server struct {
	config   Config
	log      *slog.Logger
	policies *source.Holder
	metrics  *telemetry.Metrics
	store    store.Store

	// Steps before the engine's fill in the options, and those after it use the results.
	engineOptions engine.Options
	rlsOptions    rls.Options
	engine        *engine.Engine
	service       *rls.Service

	// tasks holds the goroutines. They run until ctx ends, which is after the listeners have closed.
	tasks *errgroup.Group
	ctx   context.Context
	// closers run at the end in reverse order, so listeners close before what they depend on.
	closers  []func()
	draining atomic.Bool
	// onDrain is called when the server starts to say that it is going away.
	onDrain []func()

	features
}

// Run serves until the context ends or a listener fails. If the context's cause is ErrDrain, it
// first goes on serving for the drain time.
func Run(ctx context.Context, config Config, logs io.Writer) error {
	log, err := config.Log.logger(logs)
	if err != nil {
		return err
	}
	s := &server{config: config, log: log, policies: source.NewHolder(config.Policy.Compile, log), rlsOptions: rls.Options{Log: log}}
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

// start runs the steps in order. Their context ends if the server is told to stop while it starts.
func (s *server) start(ctx context.Context) error {
	for _, step := range []func(context.Context) error{
		s.tuneRuntime, s.startTelemetry, s.openStore, s.startLadder, s.startSignals, s.startOverrides, s.startReference,
		s.buildEngine, s.startPolicy, s.serveAdmin, s.serveGRPC, s.serveHTTP,
	} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (s *server) buildEngine(context.Context) error {
	s.engineOptions.Store = s.store
	s.engine = engine.New(s.engineOptions)
	s.service = rls.New(s.engine, s.rlsOptions)
	s.policies.Subscribe(s.engine.SetPolicy)
	return nil
}

// spawn runs a task until the server has stopped.
func (s *server) spawn(task func(context.Context)) {
	s.tasks.Go(func() error {
		task(s.ctx)
		return nil
	})
}

// features holds what optional parts share with each other.
type features struct {
	ladder    ladderParts
	signals   signalParts
	admin     adminParts
	reference referenceParts
}
