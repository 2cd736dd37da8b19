package compat_test

import (
	"bufio"
	"io"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	commonv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/common/ratelimit/v3"
	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/weir-rls/weir/internal/compat"
	"github.com/weir-rls/weir/internal/testenv"
)

const (
	ok   = rlsv3.RateLimitResponse_OK
	over = rlsv3.RateLimitResponse_OVER_LIMIT

	patience, poll = 30 * time.Second, 10 * time.Millisecond
)

type env map[string]string

func (e env) with(more env) env {
	both := env{}
	maps.Copy(both, e)
	maps.Copy(both, more)
	return both
}

// service is a process that takes envoyproxy/ratelimit's variables: Weir, or that service itself.
type service struct {
	*testenv.Process
	t                                         *testing.T
	grpcAddr, httpURL, debugURL, promURL, dir string
}

// weir is a link to the binary, under the name that makes it a replacement.
func weir(t *testing.T) string {
	link := filepath.Join(t.TempDir(), compat.Name)
	require.NoError(t, os.Symlink(testenv.WeirBinary(t), link))
	return link
}

// launch runs a binary on loopback ports with the files as its rules, and a Redis of its own unless it is given one.
func launch(t *testing.T, binary string, files map[string]string, variables env) *service {
	grpcAddr, httpAddr, debugAddr, promAddr := testenv.FreeAddr(t), testenv.FreeAddr(t), testenv.FreeAddr(t), testenv.FreeAddr(t)
	root := t.TempDir()
	s := &service{
		t: t, grpcAddr: grpcAddr, httpURL: "http://" + httpAddr, debugURL: "http://" + debugAddr, promURL: "http://" + promAddr,
		dir: filepath.Join(root, "ratelimit", "config"),
	}
	for name, content := range files {
		s.write(name, content)
	}
	if variables["REDIS_URL"] == "" {
		variables = variables.with(env{"REDIS_URL": testenv.StartRedis(t).Addr})
	}
	command := testenv.Command{Path: binary}
	for name, value := range (env{
		"HOST": "127.0.0.1", "PORT": testenv.Port(t, httpAddr), "GRPC_HOST": "127.0.0.1", "GRPC_PORT": testenv.Port(t, grpcAddr),
		"DEBUG_HOST": "127.0.0.1", "DEBUG_PORT": testenv.Port(t, debugAddr), "PROMETHEUS_ADDR": promAddr,
		"RUNTIME_ROOT": root, "RUNTIME_SUBDIRECTORY": "ratelimit", "RUNTIME_WATCH_ROOT": "false", "RUNTIME_IGNOREDOTFILES": "true",
		"REDIS_SOCKET_TYPE": "tcp", "USE_STATSD": "false", "GORACE": "atexit_sleep_ms=0",
	}).with(variables) {
		command.Env = append(command.Env, name+"="+value)
	}
	s.Process = testenv.Start(t, command)
	return s
}

// start is launch, and waits for the ports.
func start(t *testing.T, binary string, files map[string]string, variables env) *service {
	s := launch(t, binary, files, variables)
	s.WaitUntil("serving HTTP", testenv.Listening(strings.TrimPrefix(s.httpURL, "http://")))
	s.WaitUntil("serving debug pages", testenv.AnswersOK(s.debugURL))
	if variables["GRPC_UDS"] == "" {
		s.WaitUntil("serving gRPC", testenv.Listening(s.grpcAddr))
	}
	return s
}

func (s *service) write(name, content string) {
	path := filepath.Join(s.dir, name)
	require.NoError(s.t, os.MkdirAll(filepath.Dir(path), 0o750))
	require.NoError(s.t, os.WriteFile(path, []byte(content), 0o600))
}

func dial(t *testing.T, target string, security credentials.TransportCredentials) *grpc.ClientConn {
	conn, err := grpc.NewClient(target, grpc.WithTransportCredentials(security))
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

type asker func(*rlsv3.RateLimitRequest) *rlsv3.RateLimitResponse

func askerOf(t *testing.T, conn *grpc.ClientConn) asker {
	return func(request *rlsv3.RateLimitRequest) *rlsv3.RateLimitResponse {
		t.Helper()
		response, err := rlsv3.NewRateLimitServiceClient(conn).ShouldRateLimit(t.Context(), request)
		require.NoError(t, err)
		return response
	}
}

func (s *service) asker() asker {
	return askerOf(s.t, dial(s.t, s.grpcAddr, insecure.NewCredentials()))
}

// request makes a call of descriptors that are each written as "key=value,key=value".
func request(domain string, descriptors ...string) *rlsv3.RateLimitRequest {
	r := &rlsv3.RateLimitRequest{Domain: domain}
	for _, text := range descriptors {
		descriptor := &commonv3.RateLimitDescriptor{}
		for entry := range strings.SplitSeq(text, ",") {
			key, value, _ := strings.Cut(entry, "=")
			descriptor.Entries = append(descriptor.Entries, &commonv3.RateLimitDescriptor_Entry{Key: key, Value: value})
		}
		r.Descriptors = append(r.Descriptors, descriptor)
	}
	return r
}

func fetch(t *testing.T, method, url, body string) (code int, text string) {
	t.Helper()
	r, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	require.NoError(t, err)
	response, err := http.DefaultClient.Do(r)
	require.NoError(t, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(content)
}

func page(t *testing.T, url string) string {
	t.Helper()
	code, text := fetch(t, http.MethodGet, url, "")
	require.Equal(t, http.StatusOK, code, url)
	return text
}

func (s *service) awaitRules(text string) {
	s.t.Helper()
	s.WaitUntil("loading "+text, func() bool { return strings.Contains(page(s.t, s.debugURL+"/rlconfig"), text) })
}

// statsdServer adds up counters, and counts timings, by all of a line but its value.
type statsdServer struct {
	variables env
	mu        sync.Mutex
	sums      map[string]int
}

func startStatsd(t *testing.T, network string) *statsdServer {
	s := &statsdServer{sums: map[string]int{}}
	var addr net.Addr
	if network == "udp" {
		conn, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
		require.NoError(t, err)
		require.NoError(t, conn.SetReadBuffer(4<<20))
		t.Cleanup(func() { _ = conn.Close() })
		addr = conn.LocalAddr()
		go s.read(conn)
	} else {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		t.Cleanup(func() { _ = listener.Close() })
		addr = listener.Addr()
		go func() {
			for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
				s.read(conn)
			}
		}()
	}
	s.variables = env{"STATSD_HOST": "127.0.0.1", "STATSD_PORT": testenv.Port(t, addr.String()), "STATS_FLUSH_INTERVAL": "50ms"}
	return s
}

func (s *statsdServer) read(conn net.Conn) {
	defer conn.Close()
	for lines := bufio.NewReaderSize(conn, 1<<17); ; {
		line, err := lines.ReadString('\n')
		if err != nil {
			return
		}
		// DogStatsD's container ID depends on where the test runs.
		line, _, _ = strings.Cut(strings.TrimSpace(line), "|c:")
		name, rest, _ := strings.Cut(line, ":")
		value, kind, _ := strings.Cut(rest, "|")
		number, _ := strconv.Atoi(value)
		if strings.HasPrefix(kind, "ms") {
			number = 1
		}
		s.mu.Lock()
		s.sums[name+"|"+kind] += number
		s.mu.Unlock()
	}
}

func (s *statsdServer) totals() map[string]int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.sums)
}
