package faults

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/http2"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/weir-rls/weir/internal/testenv"
	"github.com/weir-rls/weir/internal/tlsfiles"
	rules "github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/rls"
)

func TestMutualTLSFollowsItsFiles(t *testing.T) {
	t.Parallel()
	const envoy = "spiffe://mesh/envoy"
	old, next := testenv.NewCA(t), testenv.NewCA(t)
	own, trusted := old.Issue(t, "127.0.0.1"), filepath.Join(t.TempDir(), "ca.pem")
	require.NoError(t, os.Link(old.Path, trusted))
	weir := startReplica(t, "--grpc-tls-cert", own.Cert, "--grpc-tls-key", own.Key, "--grpc-tls-client-ca", trusted, "--grpc-tls-client-san", envoy)
	weir.WaitForOutput("serving gRPC")
	answers := func(ca *testenv.CA, shown testenv.Certificate) bool {
		settings, err := tlsfiles.Files{CA: ca.Path, Cert: shown.Cert, Key: shown.Key}.Client(slog.Default())
		require.NoError(t, err)
		return answersOver(t, weir, settings())
	}
	require.True(t, answers(old, old.Issue(t, envoy)))
	require.False(t, answers(old, old.Issue(t, "spiffe://mesh/other")))
	require.False(t, answers(old, next.Issue(t, envoy)))
	require.False(t, answers(old, testenv.Certificate{}))
	_, err := weir.Send(t.Context(), weir.Request("local=a"))
	require.Error(t, err, "a call without TLS")

	renewed := next.Issue(t, "127.0.0.1")
	replace(t, own.Cert, renewed.Cert)
	require.True(t, answers(old, old.Issue(t, envoy)), "halfway through a renewal")
	replace(t, own.Key, renewed.Key)
	require.True(t, answers(next, old.Issue(t, envoy)))
	require.NoError(t, os.Remove(trusted))
	require.NoError(t, os.Link(next.Path, trusted))
	require.True(t, answers(next, next.Issue(t, envoy)))
	require.False(t, answers(next, old.Issue(t, envoy)))
}

func answersOver(t *testing.T, weir *replica, settings *tls.Config) bool {
	client := testenv.Dial(t, weir.GRPCAddr, "faults", grpc.WithTransportCredentials(credentials.NewTLS(settings)))
	defer client.Conn.Close()
	_, err := client.Send(t.Context(), client.Request("local=a"))
	return err == nil
}

func TestUnixSocketOutlivesAKill(t *testing.T) {
	t.Parallel()
	target := "unix:" + socketPath(t)
	weir := startReplica(t, "--grpc-addr", target)
	client := testenv.Dial(t, target, "faults")
	require.Equal(t, 3, client.Admitted(5, "local=a"))
	weir.Restart()
	require.Equal(t, 3, testenv.Dial(t, target, "faults").Admitted(5, "local=a"))
}

// socketPath is outside the test's own directory, whose name is too long for a socket.
func socketPath(t *testing.T) string {
	dir, err := os.MkdirTemp("", "weir")
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return filepath.Join(dir, "socket")
}

// openHTTP2 opens an idle connection whose frames the test can see.
func openHTTP2(t *testing.T, weir *replica) *http2.Framer {
	weir.WaitForOutput("serving gRPC")
	conn, err := net.Dial("tcp", weir.GRPCAddr)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	require.NoError(t, conn.SetDeadline(time.Now().Add(time.Minute)))
	_, err = conn.Write([]byte(http2.ClientPreface))
	require.NoError(t, err)
	framer := http2.NewFramer(conn, conn)
	require.NoError(t, framer.WriteSettings())
	return framer
}

func nextFrame[F http2.Frame](t *testing.T, framer *http2.Framer) F {
	for {
		frame, err := framer.ReadFrame()
		require.NoError(t, err)
		if wanted, is := frame.(F); is {
			return wanted
		}
	}
}

func TestIdleConnectionsMayPingAndHaveBoundedStreams(t *testing.T) {
	t.Parallel()
	framer := openHTTP2(t, startReplica(t))
	streams, _ := nextFrame[*http2.SettingsFrame](t, framer).Value(http2.SettingMaxConcurrentStreams)
	require.EqualValues(t, 1024, streams)
	// By gRPC's default the fourth ping ends the connection.
	for range 6 {
		require.NoError(t, framer.WritePing(false, [8]byte{}))
		require.True(t, nextFrame[*http2.PingFrame](t, framer).IsAck())
		time.Sleep(150 * time.Millisecond)
	}
}

func TestConnectionsPastTheBoundWait(t *testing.T) {
	t.Parallel()
	weir := startReplica(t, "--grpc-max-connections", "1")
	require.True(t, weir.Admits("local=a"))
	second := testenv.Dial(t, weir.GRPCAddr, "faults")
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	_, err := second.Send(ctx, second.Request("local=a"))
	require.Equal(t, codes.DeadlineExceeded, status.Code(err))
	require.NoError(t, weir.Conn.Close())
	require.True(t, second.Admits("local=a"))
}

func TestCallsPastTheStatedSizesAreRefused(t *testing.T) {
	t.Parallel()
	weir := startReplica(t)
	require.True(t, weir.Admits("local="+strings.Repeat("a", 1<<20)))
	_, err := weir.Send(t.Context(), weir.Request("local="+strings.Repeat("a", rls.MaxMessageBytes)))
	require.Equal(t, codes.ResourceExhausted, status.Code(err))

	entries := make([]string, rules.MaxEntries+1)
	for i := range entries {
		entries[i] = "key" + strconv.Itoa(i) + "=value"
	}
	require.True(t, weir.Admits(entries[1:]...))
	require.False(t, weir.Admits(entries...))

	request := weir.Request("key=value")
	for range rules.MaxDescriptors {
		request.Descriptors = append(request.Descriptors, request.Descriptors[0])
	}
	response, err := weir.Send(t.Context(), request)
	require.NoError(t, err)
	require.Equal(t, rlsv3.RateLimitResponse_OVER_LIMIT, response.GetOverallCode())
}

func TestSIGTERMTurnsUnreadyAndGoesOnServing(t *testing.T) {
	t.Parallel()
	weir := startReplica(t, "--drain-time", "1h")
	require.True(t, weir.Admits("local=a"))
	health := func() healthv1.HealthCheckResponse_ServingStatus {
		response, err := healthv1.NewHealthClient(weir.Conn).Check(t.Context(), &healthv1.HealthCheckRequest{Service: "ratelimit"})
		require.NoError(t, err)
		return response.GetStatus()
	}
	require.Equal(t, healthv1.HealthCheckResponse_SERVING, health())

	weir.Signal(syscall.SIGTERM)
	weir.WaitForOutput("draining")
	require.Equal(t, healthv1.HealthCheckResponse_NOT_SERVING, health())
	require.Equal(t, http.StatusServiceUnavailable, get(t, weir, "/readyz"))
	require.Equal(t, http.StatusServiceUnavailable, get(t, weir, "/healthcheck"))
	require.Equal(t, 2, weir.Admitted(5, "local=a"))
}

func TestStopsWithGOAWAYAndStatusZero(t *testing.T) {
	t.Parallel()
	// Ctrl-C must not wait for the drain time, nor for a frozen Redis.
	for signal, drainTime := range map[syscall.Signal]string{syscall.SIGTERM: "100ms", syscall.SIGINT: "1h"} {
		redis := testenv.StartRedis(t)
		weir := startReplica(t, "--drain-time", drainTime, "--store", redis.URL, "--store-timeout", "500ms")
		framer := openHTTP2(t, weir)
		require.NoError(t, framer.WritePing(false, [8]byte{}))
		nextFrame[*http2.PingFrame](t, framer)
		redis.Signal(syscall.SIGSTOP)
		weir.Signal(signal)
		require.Equal(t, http2.ErrCodeNo, nextFrame[*http2.GoAwayFrame](t, framer).ErrCode)
		require.Zero(t, weir.Wait())
	}
}
