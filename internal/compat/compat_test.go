package compat_test

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/compat"
	"github.com/weir-rls/weir/internal/server"
	"github.com/weir-rls/weir/internal/serving/telemetry"
	"github.com/weir-rls/weir/internal/testenv"
	"github.com/weir-rls/weir/pkg/policy/compile"
	"github.com/weir-rls/weir/pkg/store"
	"github.com/weir-rls/weir/pkg/store/redis"
)

func configure(variables env) (server.Config, error) {
	config := defaultConfig()
	err := compat.Configure(&config, func(name string) string { return variables[name] })
	return config, err
}

func configured(t testing.TB, variables env) server.Config {
	t.Helper()
	config, err := configure(variables)
	require.NoError(t, err)
	return config
}

func compileOptions(t testing.TB) compile.Options { return configured(t, nil).Policy.Compile }

func TestDefaults(t *testing.T) {
	c := configured(t, nil)
	assert.Equal(t, []string{"0.0.0.0:8080", "0.0.0.0:8081", "0.0.0.0:6070", ""}, []string{c.HTTP.Addr, c.GRPC.Addr, c.Compat.DebugAddr, c.Admin.Addr})
	assert.Equal(t, "/srv/runtime_data/current/config", c.Policy.Files.Path)
	assert.Equal(t, "unix:///var/run/nutcracker/ratelimit.sock", c.Store.Redis.URL)
	assert.Equal(t, 10*time.Second, c.Store.Redis.Timeout)
	assert.Equal(t, store.Fail, c.Policy.Compile.OnFailure)
	assert.Equal(t, 24*time.Hour, c.GRPC.MaxConnectionAge)
	assert.Equal(t, "warn", c.Log.Level)
	assert.Equal(t, "localhost:8125", c.Compat.Stats.Statsd.Addr)
	assert.Equal(t, "tcp", c.Compat.Stats.Statsd.Network)
	assert.Empty(t, c.Compat.Stats.PrometheusAddr)
}

func TestValuesAsManifestsWriteThem(t *testing.T) {
	c := configured(t, env{
		"HOST": "::", "GRPC_HOST": "[::1]", "PORT": " 80\n", "LOG_LEVEL": "WARNING", "LOG_FORMAT": "JSON", "SHADOW_MODE": "True", "DISABLE_STATS": "1",
		"REDIS_POOL_SIZE": "50", "REDIS_POOL_ON_EMPTY_BEHAVIOR": "CREATE", "MEMCACHE_HOST_PORT": "unused:11211", "REDIS_PERSECOND": "true",
		"LIMIT_PER_UNIT_HEADERS_ENABLED": "true", "REDIS_AWS_IAM_AUTH": "false",
		"CACHE_KEY_PREFIX": "eu_", "TRACING_ENABLED": "true", "TRACING_EXPORTER_PROTOCOL": "gRPC", "TRACING_SAMPLING_RATE": "2", "TRACING_SERVICE_NAMESPACE": "edge",
	})
	assert.Equal(t, "[::]:80", c.HTTP.Addr)
	assert.Equal(t, "[::1]:8081", c.GRPC.Addr)
	assert.Equal(t, []string{"warn", "json", "eu_"}, []string{c.Log.Level, c.Log.Format, c.Store.Redis.KeyPrefix})
	assert.True(t, c.Compat.Shadow)
	assert.Nil(t, c.Compat.Stats)
	assert.Len(t, c.Compat.Warnings, 2)
	assert.Equal(t, telemetry.TraceOptions{Enabled: true, Protocol: "grpc", SampleRate: 1, ServiceName: "RateLimit", ServiceNamespace: "edge"}, c.Telemetry.Traces)
}

func TestRedisAddresses(t *testing.T) {
	for want, variables := range map[string]env{
		"redis://redis:6379":                   {"REDIS_SOCKET_TYPE": "tcp", "REDIS_URL": "redis:6379", "REDIS_TLS_CACERT": "unused"},
		"redis://[::1]:6379":                   {"REDIS_URL": "[::1]:6379"},
		"redis://redis":                        {"REDIS_SOCKET_TYPE": "tcp", "REDIS_URL": "redis"},
		"unix://redis.sock":                    {"REDIS_URL": "redis.sock"},
		"rediss://redis:6380":                  {"REDIS_URL": "redis:6380", "REDIS_TLS": "true"},
		"redis://u:p,q@redis:6379/2":           {"REDIS_URL": "redis://u:p,q@redis:6379/2"},
		"rediss://redis":                       {"REDIS_URL": "rediss://redis"},
		"redis+cluster://a:1,b:2":              {"REDIS_TYPE": "CLUSTER", "REDIS_URL": "a:1, b:2"},
		"redis+cluster://:p@a:1,b:2":           {"REDIS_TYPE": "cluster", "REDIS_URL": "redis://:p@a:1,redis://:p@b:2"},
		"rediss+sentinel://a:1,b:2/my%2Fprime": {"REDIS_TYPE": "sentinel", "REDIS_URL": "my/prime,a:1,b:2", "REDIS_TLS": "true"},
	} {
		connection := configured(t, variables).Store.Redis.Connection
		assert.Equal(t, redis.Connection{URL: want}, connection)
	}
	connection := configured(t, env{"REDIS_AUTH": "user:a:b", "REDIS_SENTINEL_AUTH": "c"}).Store.Redis.Connection
	assert.Equal(t, redis.Credentials{Username: "user", Password: "a:b"}, connection.Auth)
	assert.Equal(t, redis.Credentials{Password: "c"}, connection.SentinelAuth)
}

func TestFaultsNameTheirVariable(t *testing.T) {
	all := env{}
	for want, variables := range map[string]env{
		"set BACKEND_TYPE=redis":                {"BACKEND_TYPE": "memcache"},
		`PORT="http": use a whole number`:       {"PORT": "http"},
		`QUOTA_MODE="maybe": use true or false`: {"QUOTA_MODE": "maybe"},
		`REDIS_TIMEOUT="10": use a length`:      {"REDIS_TIMEOUT": "10"},
		"use one of FILE, GRPC_XDS_SOTW":        {"CONFIG_TYPE": "xds"},
		"give the primary's name":               {"REDIS_TYPE": "sentinel", "REDIS_URL": "redis://:secret@a:1"},
		"does not work over a Unix socket":      {"REDIS_TLS": "true"},
		"needs GRPC_SERVER_TLS_CERT":            {"GRPC_SERVER_USE_TLS": "true"},
		"EXTRA_TAGS: item 1":                    {"EXTRA_TAGS": "secret"},
		"the name of an HTTP header":            {"LIMIT_RESPONSE_HEADERS_ENABLED": "true", "LIMIT_RESET_HEADER": "a b"},
		"needs both DOG_STATSD_MOGRIFIER_X_":    {"USE_DOG_STATSD": "true", "USE_DOG_STATSD_MOGRIFIERS": "x"},
	} {
		_, err := configure(variables)
		if assert.ErrorContains(t, err, want) {
			assert.NotContains(t, err.Error(), "secret")
		}
		all = all.with(variables)
	}
	_, err := configure(all)
	assert.Greater(t, strings.Count(err.Error(), "\n"), 5, "all at once")
}

func TestAFileBesideTheDirectoryIsFoundWhenWatchingTheRoot(t *testing.T) {
	file := testenv.WriteFile(t, "config.yaml", "")
	variables := env{"RUNTIME_ROOT": filepath.Dir(file)}
	assert.Equal(t, file, configured(t, variables).Policy.Files.Path)
	assert.Equal(t, strings.TrimSuffix(file, ".yaml"), configured(t, variables.with(env{"RUNTIME_WATCH_ROOT": "false"})).Policy.Files.Path)
}

func TestTheManualNamesEveryVariableThatIsRead(t *testing.T) {
	manual, config := testenv.ReadFile(t, "docs/migrating.md"), defaultConfig()
	for _, configType := range []string{"FILE", "GRPC_XDS_SOTW"} {
		_ = compat.Configure(&config, func(name string) string {
			assert.True(t, strings.Contains(manual, "`"+name+"`"), name)
			switch {
			case name == "CONFIG_TYPE":
				return configType
			case name == "DISABLE_STATS" || name == "USE_DOG_STATSD_MOGRIFIERS":
				return ""
			default:
				return "true"
			}
		})
	}
}

func FuzzConfigure(f *testing.F) {
	f.Add("sentinel", "m,redis://:p@a:1,b", "a:b,c")
	f.Add("cluster", ",", ":")
	f.Fuzz(func(t *testing.T, topology, url, tags string) {
		config, err := configure(env{"REDIS_TYPE": topology, "REDIS_URL": url, "EXTRA_TAGS": tags})
		if err == nil {
			assert.Regexp(t, `^(unix|rediss?(\+cluster|\+sentinel)?)://`, config.Store.Redis.URL)
		}
	})
}

func defaultConfig() (config server.Config) {
	config.Flags(new(pflag.FlagSet))
	return config
}
