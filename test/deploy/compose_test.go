package deploy

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/weir-rls/weir/internal/testenv"
)

func composeServices(t *testing.T) gjson.Result {
	t.Helper()
	return gjson.Get(run(t, testenv.Root(t), testenv.Tool(t, "docker-compose"), "--profile=monitoring", "config", "--format=json"), "services")
}

func composeContainer(t *testing.T, service gjson.Result) *container {
	t.Helper()
	c := &container{command: append(texts(service.Get("entrypoint")), texts(service.Get("command"))...)}
	for name, value := range service.Get("environment").Map() {
		c.env = append(c.env, name+"="+value.Str)
	}
	for _, volume := range service.Get("volumes").Array() {
		source := volume.Get("source").Str
		if volume.Get("type").Str != "bind" {
			source = t.TempDir()
		}
		c.move(volume.Get("target").Str, source)
	}
	return c
}

func (c *container) healthy(service gjson.Result) testenv.Probe {
	return func() bool { return c.exec(texts(service.Get("healthcheck.test"))[1:]) == nil }
}

func TestComposeOpensOnlyEnvoy(t *testing.T) {
	t.Parallel()
	var open []string
	for name, service := range composeServices(t).Map() {
		for _, port := range service.Get("ports").Array() {
			if port.Get("host_ip").Str != "127.0.0.1" {
				open = append(open, name+":"+port.Get("target").String())
			}
		}
		assert.True(t, service.Get("healthcheck.test").Exists(), name)
		assert.True(t, service.Get("read_only").Bool(), name)
		for _, source := range texts(service.Get(`volumes.#(type=="bind")#.source`)) {
			_, err := os.Stat(source)
			assert.NoError(t, err, "Docker would mount an empty directory")
		}
	}
	assert.Equal(t, []string{"envoy:10000"}, open)
}

func TestComposePrometheusLoadsItsFiles(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for _, volume := range composeServices(t).Get(`prometheus.volumes.#(type=="bind")#`).Array() {
		require.NoError(t, os.Symlink(volume.Get("source").Str, filepath.Join(dir, filepath.Base(volume.Get("target").Str))))
	}
	assert.Contains(t, run(t, dir, testenv.Tool(t, "promtool"), "check", "config", "prometheus.yml"), "1 rule files found")
}

func TestComposeStackLimitsTraffic(t *testing.T) {
	t.Parallel()
	services := composeServices(t)
	testenv.Tool(t, "envoy")

	store := composeContainer(t, services.Get("redis"))
	redis := store.startRedisImage(t)
	if _, err := try("", "redis-cli", "--version"); err == nil {
		redis.WaitUntil("being healthy", store.healthy(services.Get("redis")))
	}

	var replicas []*testenv.Weir
	for range services.Get("weir.deploy.replicas").Int() {
		c := composeContainer(t, services.Get("weir"))
		c.move("redis:6379", redis.Addr)
		weir := c.startWeirImage(t)
		weir.WaitUntil("being healthy", c.healthy(services.Get("weir")))
		replicas = append(replicas, weir)
	}
	require.Len(t, replicas, 2)

	backendAddr := testenv.FreeAddr(t)
	backend := &container{}
	backend.move("/etc/weir/backend.yaml", testenv.WriteFile(t, "backend.yaml", strings.Replace(testenv.ReadFile(t, "deploy/compose/backend.yaml"),
		"0.0.0.0, port_value: 9000", socket(t, backendAddr), 1)))
	backend.move("/9000", "/"+testenv.Port(t, backendAddr))
	backend.command = texts(services.Get("backend.entrypoint"))
	backend.install(t, "envoy", testenv.Tool(t, "envoy"))
	backend.start(t, backend.healthy(services.Get("backend")))

	// In Compose one Envoy finds both replicas by name. Here each has its own.
	first, second := startComposeEnvoy(t, services.Get("envoy"), replicas[0], backendAddr), startComposeEnvoy(t, services.Get("envoy"), replicas[1], backendAddr)
	assert.Equal(t, "You reached the backend\n", first.Send(t, testenv.Request{}).Body)
	assertLimitsSMS(t, first, second)
	assertIgnoresDemoTokens(t, first)
}

func socket(t *testing.T, addr string) string {
	return "127.0.0.1, port_value: " + testenv.Port(t, addr)
}

// startComposeEnvoy runs the service's command on its file, with the addresses moved.
func startComposeEnvoy(t *testing.T, service gjson.Result, weir *testenv.Weir, backendAddr string) *testenv.Edge {
	t.Helper()
	edge, admin := &testenv.Edge{Addr: testenv.FreeAddr(t)}, testenv.FreeAddr(t)
	config := testenv.Patient(t, read(t, "", service.Get("volumes.0.source").Str))
	for from, to := range map[string]string{
		"0.0.0.0, port_value: 10000":  edge.Addr,
		"weir, port_value: 8081":      weir.GRPCAddr,
		"backend, port_value: 9000":   backendAddr,
		"127.0.0.1, port_value: 9901": admin,
	} {
		require.Contains(t, config, from)
		config = strings.ReplaceAll(config, from, socket(t, to))
	}
	c := &container{command: append(texts(service.Get("entrypoint")), "--concurrency", "1")}
	c.move(service.Get("volumes.0.target").Str, testenv.WriteFile(t, "envoy.yaml", config))
	c.move("/9901", "/"+testenv.Port(t, admin))
	c.install(t, "envoy", testenv.Tool(t, "envoy"))
	edge.URL, edge.Envoy = "http://"+edge.Addr, &testenv.Envoy{Process: c.start(t, c.healthy(service))}
	return edge
}

func TestProbeFailsUnlessTheAnswerIsOK(t *testing.T) {
	t.Parallel()
	weir := testenv.StartWeir(t, "--policy", filepath.Join(testenv.Root(t), "configs/policies"))
	_, err := try("", testenv.WeirBinary(t), "probe", "http://"+weir.HTTPAddr+"/missing")
	assert.ErrorContains(t, err, http.StatusText(http.StatusNotFound))
	_, err = try("", testenv.WeirBinary(t), "probe", "http://"+testenv.FreeAddr(t))
	assert.ErrorContains(t, err, "refused")
}
