// Package compat translates envoyproxy/ratelimit's environment variables to the settings of a server.
// docs/migrating.md gives the fate of each. One that only tunes that service is not read.
package compat

import (
	"cmp"
	"errors"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/weir-rls/weir/internal/server"
	"github.com/weir-rls/weir/internal/serving/source"
	"github.com/weir-rls/weir/internal/tlsfiles"
	"github.com/weir-rls/weir/pkg/rls"
	"github.com/weir-rls/weir/pkg/store"
)

// Name is the program name under which Weir stands in for envoyproxy/ratelimit.
const Name = "ratelimit"

const everyInterface = "0.0.0.0"

// Configure changes Weir's default settings to those that the variables ask for. It reports every fault at once.
func Configure(config *server.Config, getenv func(name string) string) error {
	v := &variables{get: getenv}
	v.listeners(config)
	v.rules(&config.Policy)
	v.store(config)
	v.replies(&config.Compat)
	v.unused(&config.Compat)
	v.logsAndTraces(config)
	config.Compat.Stats = v.stats()
	return errors.Join(v.faults...)
}

func (v *variables) listeners(config *server.Config) {
	config.HTTP.Addr, config.HTTP.AsRatelimit = v.addr("HOST", everyInterface, "PORT", 8080), true
	// The debug pages take the admin API's port.
	config.Compat.DebugAddr, config.Admin.Addr = v.addr("DEBUG_HOST", everyInterface, "DEBUG_PORT", 6070), ""
	// With no admin port, nobody could read a history.
	config.History.MiB = 0

	grpc := &config.GRPC
	grpc.Addr = v.addr("GRPC_HOST", everyInterface, "GRPC_PORT", 8081)
	if socket := v.text("GRPC_UDS", ""); socket != "" {
		grpc.Addr = "unix:" + socket
	}
	grpc.MaxConnectionAge = v.duration("GRPC_MAX_CONNECTION_AGE", 24*time.Hour)
	grpc.MaxConnectionAgeGrace = v.duration("GRPC_MAX_CONNECTION_AGE_GRACE", time.Hour)
	grpc.Health.NeedsDomain = v.boolean("HEALTHY_WITH_AT_LEAST_ONE_CONFIG_LOADED", false)
	grpc.Health.NeedsStore = v.boolean("REDIS_HEALTH_CHECK_ACTIVE_CONNECTION", false)
	if !v.boolean("GRPC_SERVER_USE_TLS", false) {
		return
	}
	grpc.TLS = tlsfiles.Files{
		Cert: v.text("GRPC_SERVER_TLS_CERT", ""), Key: v.text("GRPC_SERVER_TLS_KEY", ""),
		CA: v.text("GRPC_CLIENT_TLS_CACERT", ""), PeerName: v.text("GRPC_CLIENT_TLS_SAN", ""),
	}
	if grpc.TLS.Cert == "" || grpc.TLS.Key == "" {
		v.errorf("GRPC_SERVER_USE_TLS=true needs GRPC_SERVER_TLS_CERT and GRPC_SERVER_TLS_KEY")
	}
	if grpc.TLS.PeerName != "" && grpc.TLS.CA == "" {
		v.errorf("GRPC_CLIENT_TLS_SAN checks nobody without GRPC_CLIENT_TLS_CACERT; set both, or neither")
	}
}

func (v *variables) rules(config *server.PolicyConfig) {
	config.Compile.OnFailure, config.Compile.FirstDocumentOnly = store.Fail, true
	config.Compile.MergeDomains = v.boolean("MERGE_DOMAIN_CONFIG", false)
	config.Compile.QuotaMode = v.boolean("QUOTA_MODE", false)
	forced := v.boolean("FORCE_START_WITHOUT_INITIAL_CONFIG", false)
	if v.word("CONFIG_TYPE", "FILE", "GRPC_XDS_SOTW") != "FILE" {
		config.XDS, config.AwaitXDS = v.xds(), !forced
		return
	}
	config.Files = source.Files{Path: v.rulesPath(), AnyName: true, DotFiles: !v.boolean("RUNTIME_IGNOREDOTFILES", false), MayBeEmpty: true}
	config.MayBeMissing, config.MayBeFaulty = true, forced
}

func (v *variables) rulesPath() string {
	path := filepath.Join(v.text("RUNTIME_ROOT", "/srv/runtime_data/current"), v.text("RUNTIME_SUBDIRECTORY", ""), v.text("RUNTIME_APPDIRECTORY", "config"))
	// Watching the root, envoyproxy/ratelimit joins paths with dots, and so takes config.yaml for a file in config.
	if _, err := os.Stat(path); v.boolean("RUNTIME_WATCH_ROOT", true) && err != nil {
		for _, extension := range []string{".yaml", ".yml"} {
			if _, err := os.Stat(path + extension); err == nil {
				return path + extension
			}
		}
	}
	return path
}

func (v *variables) xds() source.XDS {
	xds := source.XDS{
		Addr: v.text("CONFIG_GRPC_XDS_SERVER_URL", "localhost:18000"), NodeID: v.text("CONFIG_GRPC_XDS_NODE_ID", "default"),
		NodeMetadata: map[string]string{}, Headers: v.pairs("CONFIG_GRPC_XDS_CLIENT_ADDITIONAL_HEADERS"),
		UseTLS:          v.boolean("CONFIG_GRPC_XDS_SERVER_USE_TLS", false),
		MaxMessageBytes: v.integer("XDS_CLIENT_MAX_MSG_SIZE_IN_BYTES", 0, math.MaxInt),
	}
	for _, item := range v.list("CONFIG_GRPC_XDS_NODE_METADATA", "") {
		if key, value, found := strings.Cut(item, "="); found {
			xds.NodeMetadata[key] = value
		}
	}
	if xds.UseTLS {
		xds.TLS = v.clientTLS("CONFIG_GRPC_XDS_CLIENT_TLS_CERT", "CONFIG_GRPC_XDS_CLIENT_TLS_KEY", "CONFIG_GRPC_XDS_SERVER_TLS_CACERT")
		xds.TLS.PeerName = v.text("CONFIG_GRPC_XDS_SERVER_TLS_SAN", "")
	}
	return xds
}

func (v *variables) clientTLS(cert, key, ca string) tlsfiles.Files {
	files := tlsfiles.Files{Cert: v.text(cert, ""), Key: v.text(key, ""), CA: v.text(ca, "")}
	if (files.Cert == "") != (files.Key == "") {
		v.errorf("set both %s and %s, or neither", cert, key)
	}
	return files
}

func (v *variables) replies(config *server.CompatConfig) {
	config.Shadow = v.boolean("SHADOW_MODE", false)
	config.Replies = rls.CompatOptions{
		BadRequestOnError: true, Metadata: v.boolean("RESPONSE_DYNAMIC_METADATA", false),
	}
	config.Replies.Headers = v.limitHeaders("LIMIT_RESPONSE_HEADERS_ENABLED", "LIMIT_")
	config.Replies.RequestHeaders = v.limitHeaders("LIMIT_REQUEST_HEADERS_ENABLED", "LIMIT_REQUEST_")
}

func (v *variables) limitHeaders(enabled, prefix string) *rls.LimitHeaders {
	if !v.boolean(enabled, false) {
		return nil
	}
	return &rls.LimitHeaders{
		Limit:     v.headerName(prefix+"LIMIT_HEADER", "RateLimit-Limit"),
		Remaining: v.headerName(prefix+"REMAINING_HEADER", "RateLimit-Remaining"),
		Reset:     v.headerName(prefix+"RESET_HEADER", "RateLimit-Reset"),
	}
}

// unused warns of the variables of envoyproxy/ratelimit's later versions that Weir does not follow.
func (v *variables) unused(config *server.CompatConfig) {
	for _, name := range []string{"LIMIT_PER_UNIT_HEADERS_ENABLED", "SANITIZE_DESCRIPTOR_METRIC_DOTS", "REDIS_AWS_IAM_AUTH", "REDIS_AUTH_FILE"} {
		if on, err := strconv.ParseBool(v.text(name, "false")); on || err != nil {
			config.Warnings = append(config.Warnings, name+" is set, and Weir does not use it")
		}
	}
}

func (v *variables) headerName(name, fallback string) string {
	header := v.text(name, fallback)
	if !httpguts.ValidHeaderFieldName(header) {
		v.errorf("%s=%q: use the name of an HTTP header, such as %s", name, header, fallback)
	}
	return header
}

func (v *variables) logsAndTraces(config *server.Config) {
	level := v.word("LOG_LEVEL", "warn", "warning", "trace", "debug", "info", "error", "fatal", "panic")
	config.Log.Level = cmp.Or(map[string]string{"warning": "warn", "trace": "debug", "fatal": "error", "panic": "error"}[level], level)
	if strings.EqualFold(v.text("LOG_FORMAT", ""), "json") {
		config.Log.Format = "json"
	}

	traces := &config.Telemetry.Traces
	if traces.Enabled = v.boolean("TRACING_ENABLED", false); traces.Enabled {
		traces.Protocol, traces.SampleRate = v.word("TRACING_EXPORTER_PROTOCOL", "http", "grpc"), v.share("TRACING_SAMPLING_RATE", 1)
		traces.ServiceName, traces.ServiceNamespace = v.text("TRACING_SERVICE_NAME", "RateLimit"), v.text("TRACING_SERVICE_NAMESPACE", "")
		traces.InstanceID = v.text("TRACING_SERVICE_INSTANCE_ID", "")
	}
}
