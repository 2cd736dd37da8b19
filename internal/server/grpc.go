package server

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/net/netutil"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/reflection"

	"github.com/weir-rls/weir/internal/serving/telemetry"
	"github.com/weir-rls/weir/internal/tlsfiles"
)

const (
	// streamWorkers keep their grown stacks. One is held while its call waits for Redis, so there
	// should be as many as there are calls in flight.
	streamWorkers = 256
	// A static window turns off the pings that gRPC estimates bandwidth with.
	windowBytes   = 4 << 20
	closeTime     = 2 * time.Second
	handshakeTime = 10 * time.Second
	// A silent peer is pinged after pingAfter, and dropped if it does not answer in pingTimeout.
	pingAfter, pingTimeout = time.Minute, 20 * time.Second
	// minPingInterval lets Envoy's connection_keepalive ping an idle connection, which gRPC's default punishes.
	minPingInterval = 100 * time.Millisecond
)

// GRPCConfig is the port that Envoy calls.
type GRPCConfig struct {
	// Addr is host:port, or unix: and a socket's path.
	Addr string
	TLS  tlsfiles.Files
	// A connection is told to go away at MaxConnectionAge, and closed after the grace. Zero is never.
	MaxConnectionAge, MaxConnectionAgeGrace time.Duration
	MaxConnections, MaxStreams              uint32
	// Health applies to /healthcheck too.
	Health HealthConfig
	// Options are added to the server's own.
	Options []grpc.ServerOption
}

func (c *GRPCConfig) flags(flags *pflag.FlagSet) {
	flags.StringVar(&c.Addr, "grpc-addr", "127.0.0.1:8081", "where Envoy calls: HOST:PORT or unix:PATH")
	c.TLS.ServerFlags(flags, "grpc")
	flags.DurationVar(&c.MaxConnectionAge, "grpc-max-connection-age", 5*time.Minute, "when to ask a client to reconnect, so that new replicas get traffic; 0 is never")
	flags.DurationVar(&c.MaxConnectionAgeGrace, "grpc-max-connection-age-grace", 30*time.Second, "how long the calls of an aged connection may go on")
	flags.Uint32Var(&c.MaxConnections, "grpc-max-connections", 16384, "the most open connections; further ones wait")
	flags.Uint32Var(&c.MaxStreams, "grpc-max-streams", 1024, "the most calls in flight on one connection")
}

func (s *server) grpcOptions() ([]grpc.ServerOption, error) {
	config := s.config.GRPC
	if config.MaxConnections == 0 || config.MaxStreams == 0 {
		return nil, errors.New("--grpc-max-connections and --grpc-max-streams must be at least 1")
	}
	options := []grpc.ServerOption{
		grpc.NumStreamWorkers(streamWorkers),
		grpc.StaticStreamWindowSize(windowBytes),
		grpc.StaticConnWindowSize(windowBytes),
		grpc.MaxConcurrentStreams(config.MaxStreams),
		grpc.MaxHeaderListSize(maxHeaderBytes),
		grpc.ConnectionTimeout(handshakeTime),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: minPingInterval, PermitWithoutStream: true}),
		grpc.KeepaliveParams(keepalive.ServerParameters{
			Time: pingAfter, Timeout: pingTimeout,
			MaxConnectionAge: config.MaxConnectionAge, MaxConnectionAgeGrace: config.MaxConnectionAgeGrace,
		}),
	}
	if config.TLS.Set() {
		settings, err := config.TLS.Server(s.log)
		if err != nil {
			return nil, fmt.Errorf("gRPC TLS: %w", err)
		}
		options = append(options, grpc.Creds(credentials.NewTLS(settings)))
	}
	return append(options, config.Options...), nil
}

func (s *server) serveGRPC(ctx context.Context) error {
	options, err := s.grpcOptions()
	if err != nil {
		return err
	}
	listener, err := listen(ctx, s.config.GRPC.Addr)
	if err != nil {
		return err
	}
	server := s.service.NewGRPCServer(options...)
	s.metrics.Registry.MustRegister(telemetry.ShedCollector(s.service))
	reflection.Register(server)
	s.serveHealth(server)

	s.closers = append(s.closers, func() {
		// A health watch never ends by itself.
		defer time.AfterFunc(closeTime, server.Stop).Stop()
		server.GracefulStop()
	})
	s.tasks.Go(func() error {
		err := server.Serve(netutil.LimitListener(listener, int(s.config.GRPC.MaxConnections)))
		if errors.Is(err, grpc.ErrServerStopped) {
			return nil
		}
		return err
	})
	s.log.Info("serving gRPC", "addr", listener.Addr().String())
	return nil
}

// listen opens a TCP address or a Unix socket, and replaces a socket that a killed process left behind.
func listen(ctx context.Context, addr string) (net.Listener, error) {
	path, isSocket := strings.CutPrefix(addr, "unix:")
	if !isSocket {
		return new(net.ListenConfig).Listen(ctx, "tcp", addr)
	}
	path = strings.TrimPrefix(path, "//")
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() == fs.ModeSocket {
		if conn, err := new(net.Dialer).DialContext(ctx, "unix", path); err == nil {
			_ = conn.Close()
		} else if errors.Is(err, syscall.ECONNREFUSED) {
			_ = os.Remove(path) // if it stays, listening says so
		}
	}
	return new(net.ListenConfig).Listen(ctx, "unix", path)
}
