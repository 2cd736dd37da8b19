package compat_test

import (
	"bytes"
	"crypto/tls"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/weir-rls/weir/internal/testenv"
	"github.com/weir-rls/weir/internal/tlsfiles"
)

// A year's window does not end during a test.
const twoAYear = "domain: d\ndescriptors: [{key: k, rate_limit: {unit: year, requests_per_unit: 2}}]\n"

func oneFile() map[string]string { return map[string]string{"rules": twoAYear} }

func codes(ask asker, times int) (codes []rlsv3.RateLimitResponse_Code) {
	for range times {
		codes = append(codes, ask(request("d", "k=v")).GetOverallCode())
	}
	return codes
}

func twoOfThree() []rlsv3.RateLimitResponse_Code { return []rlsv3.RateLimitResponse_Code{ok, ok, over} }

func (s *service) awaitHealth(code int) {
	s.t.Helper()
	s.WaitUntil(http.StatusText(code), func() bool {
		got, _ := fetch(s.t, http.MethodGet, s.httpURL+"/healthcheck", "")
		return got == code
	})
}

func TestEndpoints(t *testing.T) {
	redis, statsd := testenv.StartRedis(t), startStatsd(t, "tcp")
	s := start(t, weir(t), map[string]string{
		"a.txt": twoAYear, "deep/b": "domain: d\ndescriptors: [{key: j, rate_limit: {unlimited: true}}]", ".swap": "{",
	}, statsd.variables.with(env{
		"REDIS_URL": redis.Addr, "MERGE_DOMAIN_CONFIG": "true", "USE_STATSD": "true", "USE_PROMETHEUS": "true", "PROMETHEUS_PATH": "/m",
		"RESPONSE_DYNAMIC_METADATA": "true", "WEIR_DRAIN_TIME": "1m",
		// As the image does.
		"WEIR_GRPC_ADDR": testenv.FreeAddr(t), "WEIR_HTTP_ADDR": testenv.FreeAddr(t),
	}))
	const call = `{"domain": "d", "descriptors": [{"entries": [{"key": "k", "value": "json"}]}]}`
	status := func(method, url, body string) int {
		code, _ := fetch(t, method, url, body)
		return code
	}
	assert.Equal(t, twoOfThree(), codes(s.asker(), 3))
	for _, want := range []int{200, 200, 429} {
		assert.Equal(t, want, status(http.MethodPut, s.httpURL+"/json", call))
	}
	assert.Equal(t, "OK", page(t, s.httpURL+"/healthcheck"))
	assert.Equal(t, "d.j: unit=UNKNOWN requests_per_unit=0, shadow_mode: false, quota_mode: false\n"+
		"d.k: unit=YEAR requests_per_unit=2, shadow_mode: false, quota_mode: false\n", page(t, s.debugURL+"/rlconfig"))
	assert.Contains(t, page(t, s.debugURL+"/"), "/rlconfig: ")
	assert.Contains(t, page(t, s.debugURL+"/stats"), "ratelimit.service.rate_limit.d.k.over_limit: 2\n")
	assert.Equal(t, 404, status(http.MethodGet, s.debugURL+"/debug/pprof/", ""), "the admin port's pages are not here")
	assert.Contains(t, page(t, s.promURL+"/m"), `ratelimit_service_rate_limit_total_hits{domain="d",key1="k"} 6`)
	assert.Contains(t, page(t, s.promURL+"/m"), "weir_decisions_total")
	s.WaitUntil("sending stats", func() bool { return statsd.totals()["ratelimit.service.rate_limit.d.k.total_hits|c"] == 6 })

	conn := dial(t, s.grpcAddr, insecure.NewCredentials())
	health, err := healthv1.NewHealthClient(conn).Check(t.Context(), &healthv1.HealthCheckRequest{Service: "ratelimit"})
	require.NoError(t, err)
	assert.Equal(t, healthv1.HealthCheckResponse_SERVING, health.GetStatus())

	// The generated client will not send invalid UTF-8 in a string, but does as an unknown field.
	broken := request("d", "k=")
	broken.Descriptors[0].Entries[0].ProtoReflect().SetUnknown(protowire.AppendString(protowire.AppendTag(nil, 2, protowire.BytesType), "a\xff"))
	echoed := askerOf(t, conn)(broken).GetDynamicMetadata().AsMap()["descriptors"]
	assert.Equal(t, []any{map[string]any{"entries": []any{"k=a\uFFFD"}}}, echoed)

	redis.Kill()
	assert.Equal(t, 400, status(http.MethodPost, s.httpURL+"/json", strings.Replace(call, "json", "fresh", 1)), "Envoy's failure mode decides")
	assert.Contains(t, page(t, s.promURL+"/m"), `ratelimit_service_should_rate_limit_error{err_type="redis_error"} 1`)
	assert.Equal(t, "OK", page(t, s.httpURL+"/healthcheck"))
	s.Signal(syscall.SIGTERM)
	s.awaitHealth(500)
}

func TestAConfigMapLoadsOnceAndItsSwapKeepsCounters(t *testing.T) {
	redis := testenv.StartRedis(t)
	s := start(t, weir(t), nil, env{
		"REDIS_URL": redis.Addr, "RUNTIME_IGNOREDOTFILES": "false",
		"HEALTHY_WITH_AT_LEAST_ONE_CONFIG_LOADED": "true", "REDIS_HEALTH_CHECK_ACTIVE_CONNECTION": "true",
	})
	s.WaitForOutput("the rules are missing")
	s.awaitHealth(500)
	swap := func(folder, rules string) {
		s.write(folder+"/config.yaml", rules)
		require.NoError(t, os.Symlink(folder, filepath.Join(s.dir, "..data_tmp")))
		require.NoError(t, os.Rename(filepath.Join(s.dir, "..data_tmp"), filepath.Join(s.dir, "..data")))
	}
	swap("..2027_01_01", twoAYear)
	require.NoError(t, os.Symlink("..data/config.yaml", filepath.Join(s.dir, "config.yaml")))
	s.awaitHealth(200)
	assert.Equal(t, twoOfThree(), codes(s.asker(), 3))

	swap("..2027_01_02", strings.Replace(twoAYear, "2", "4", 1))
	s.awaitRules("requests_per_unit=4")
	assert.Equal(t, twoOfThree(), codes(s.asker(), 3))
	redis.Kill()
	s.awaitHealth(500)
}

func TestWhatStopsTheStart(t *testing.T) {
	redis, faulty := env{"REDIS_URL": testenv.StartRedis(t).Addr}, map[string]string{"rules": "domain: d\ndescriptor: []"}
	s := launch(t, weir(t), oneFile(), redis.with(env{"BACKEND_TYPE": "memcache"}))
	assert.Equal(t, 1, s.Wait())
	assert.Contains(t, s.Output(), "set BACKEND_TYPE=redis")

	s = launch(t, weir(t), faulty, redis)
	assert.Equal(t, 1, s.Wait())
	assert.Contains(t, s.Output(), "rules:2:1:")

	s = start(t, weir(t), faulty, redis.with(env{"FORCE_START_WITHOUT_INITIAL_CONFIG": "true"}))
	_, err := rlsv3.NewRateLimitServiceClient(dial(t, s.grpcAddr, insecure.NewCredentials())).ShouldRateLimit(t.Context(), request("d", "k=v"))
	assert.ErrorContains(t, err, "no rate limit configuration loaded")
	s.write("rules", twoAYear)
	s.awaitRules("d.k")
}

func TestTheNameMayFollowTheImagesEntrypoint(t *testing.T) {
	// A fault that is found before any port opens shows whose variables are read.
	command := exec.Command(testenv.WeirBinary(t), "/bin/ratelimit", "-ignored")
	command.Env = []string{"BACKEND_TYPE=memcache"}
	output, _ := command.CombinedOutput()
	assert.Contains(t, string(output), "set BACKEND_TYPE=redis")
}

func TestCheckReadsADirectoryAsTheServiceDoes(t *testing.T) {
	dir := filepath.Dir(testenv.WriteFile(t, "rules", twoAYear+"---\nx: y\n  z: [\n"))
	output, err := exec.Command(testenv.WeirBinary(t), "check", "--ratelimit", dir).CombinedOutput()
	require.NoError(t, err, string(output))
	assert.Contains(t, string(output), "only a file's first document is read")
}

func TestUnixSockets(t *testing.T) {
	dir := t.TempDir()
	testenv.StartRedis(t, "--unixsocket", dir+"/redis", "--requirepass", "pass")
	start(t, weir(t), oneFile(), env{"REDIS_SOCKET_TYPE": "", "REDIS_URL": dir + "/redis", "REDIS_AUTH": "pass", "GRPC_UDS": dir + "/grpc", "LOG_LEVEL": "info"}).
		WaitForOutput("serving gRPC")
	assert.Equal(t, twoOfThree(), codes(askerOf(t, dial(t, "unix:"+dir+"/grpc", insecure.NewCredentials())), 3))
}

func TestSentinelAndCluster(t *testing.T) {
	guard := testenv.Guard{Password: "pass"}
	addrs := func(nodes []*testenv.Node) (list string) {
		for _, node := range nodes {
			list += "," + node.Addr
		}
		return list
	}
	for topology, url := range map[string]func(*testing.T) string{
		"SENTINEL": func(t *testing.T) string { return "limits" + addrs(testenv.StartSentinel(t, guard, "other").Sentinels) },
		"CLUSTER":  func(t *testing.T) string { return addrs(testenv.StartCluster(t, guard).Primaries)[1:] },
	} {
		t.Run(topology, func(t *testing.T) {
			t.Parallel()
			s := start(t, weir(t), oneFile(), env{"REDIS_TYPE": topology, "REDIS_URL": url(t), "REDIS_AUTH": "pass", "REDIS_SENTINEL_AUTH": "other"})
			assert.Equal(t, twoOfThree(), codes(s.asker(), 3))
		})
	}
}

func TestTracesReachTheCollector(t *testing.T) {
	var named atomic.Bool
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); r.URL.Path == "/v1/traces" && bytes.Contains(body, []byte("edge-limits")) {
			named.Store(true)
		}
	}))
	t.Cleanup(collector.Close)
	s := start(t, weir(t), oneFile(), env{
		"TRACING_ENABLED": "true", "TRACING_SERVICE_NAME": "edge-limits", "OTEL_EXPORTER_OTLP_ENDPOINT": collector.URL, "OTEL_BSP_SCHEDULE_DELAY": "10",
	})
	codes(s.asker(), 1)
	s.WaitUntil("sending a trace", named.Load)
}

func clientTLS(t *testing.T, ca *testenv.CA, own testenv.Certificate) *tls.Config {
	current, err := tlsfiles.Files{Cert: own.Cert, Key: own.Key, CA: ca.Path}.Client(slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	return current()
}

func TestMutualTLSToEnvoyAndToRedis(t *testing.T) {
	const password = "se:cr@et"
	ca, redisAddr := testenv.NewCA(t), testenv.FreeAddr(t)
	own, theirs := ca.Issue(t, "127.0.0.1"), ca.Issue(t, "redis.example")
	testenv.StartRedis(t, "--tls-port", testenv.Port(t, redisAddr), "--tls-cert-file", theirs.Cert, "--tls-key-file", theirs.Key, "--tls-ca-cert-file", ca.Path,
		"--user", "default", "off", "--user", "weir", "on", ">"+password, "~*", "+@all")
	s := start(t, weir(t), oneFile(), env{
		"LOG_LEVEL": "trace", "REDIS_URL": redisAddr, "REDIS_AUTH": "weir:" + password, "REDIS_TLS": "true", "REDIS_TLS_SKIP_HOSTNAME_VERIFICATION": "true",
		"REDIS_TLS_CACERT": ca.Path, "REDIS_TLS_CLIENT_CERT": own.Cert, "REDIS_TLS_CLIENT_KEY": own.Key,
		"GRPC_SERVER_USE_TLS": "true", "GRPC_SERVER_TLS_CERT": own.Cert, "GRPC_SERVER_TLS_KEY": own.Key,
		"GRPC_CLIENT_TLS_CACERT": ca.Path, "GRPC_CLIENT_TLS_SAN": "envoy.example",
	})
	as := func(own testenv.Certificate) *grpc.ClientConn {
		return dial(t, s.grpcAddr, credentials.NewTLS(clientTLS(t, ca, own)))
	}
	assert.Equal(t, twoOfThree(), codes(askerOf(t, as(ca.Issue(t, "envoy.example"))), 3))
	for _, stranger := range []testenv.Certificate{{}, theirs} {
		_, err := rlsv3.NewRateLimitServiceClient(as(stranger)).ShouldRateLimit(t.Context(), request("d", "k=w"))
		assert.Error(t, err)
	}
	assert.NotContains(t, s.Output(), "cr@et")
}
