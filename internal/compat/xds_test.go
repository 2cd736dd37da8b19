package compat_test

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	discoveryv3 "github.com/envoyproxy/go-control-plane/envoy/service/discovery/v3"
	"github.com/envoyproxy/go-control-plane/pkg/cache/types"
	cachev3 "github.com/envoyproxy/go-control-plane/pkg/cache/v3"
	resourcev3 "github.com/envoyproxy/go-control-plane/pkg/resource/v3"
	serverv3 "github.com/envoyproxy/go-control-plane/pkg/server/v3"
	configv3 "github.com/envoyproxy/go-control-plane/ratelimit/config/ratelimit/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/weir-rls/weir/internal/testenv"
	"github.com/weir-rls/weir/internal/tlsfiles"
)

const nodeID = "envoy-ratelimit"

// controlPlane is go-control-plane with a snapshot cache, which is how Envoy Gateway runs it.
type controlPlane struct {
	*grpc.Server
	t     *testing.T
	cache cachev3.SnapshotCache

	mu       sync.Mutex
	requests []*discoveryv3.DiscoveryRequest
	headers  metadata.MD
}

func startControlPlane(t *testing.T, addr string, security credentials.TransportCredentials) *controlPlane {
	c := &controlPlane{Server: grpc.NewServer(grpc.Creds(security)), t: t, cache: cachev3.NewSnapshotCache(false, cachev3.IDHash{}, nil)}
	discoveryv3.RegisterAggregatedDiscoveryServiceServer(c, serverv3.NewServer(t.Context(), c.cache, serverv3.CallbackFuncs{
		StreamOpenFunc: func(ctx context.Context, _ int64, _ string) error {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.headers, _ = metadata.FromIncomingContext(ctx)
			return nil
		},
		StreamRequestFunc: func(_ int64, request *discoveryv3.DiscoveryRequest) error {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.requests = append(c.requests, request)
			return nil
		},
	}))
	listener, err := net.Listen("tcp", addr)
	require.NoError(t, err)
	go func() { _ = c.Serve(listener) }()
	t.Cleanup(c.Stop)
	return c
}

func (c *controlPlane) publish(version string, resources ...types.Resource) {
	snapshot, err := cachev3.NewSnapshot(version, map[resourcev3.Type][]types.Resource{resourcev3.RateLimitConfigType: resources})
	require.NoError(c.t, err)
	require.NoError(c.t, c.cache.SetSnapshot(c.t.Context(), nodeID, snapshot))
}

// answer waits for an ACK or a NACK that carries a version.
func (c *controlPlane) answer(version string, nack bool) (found *discoveryv3.DiscoveryRequest) {
	require.Eventually(c.t, func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		return slices.ContainsFunc(c.requests, func(r *discoveryv3.DiscoveryRequest) bool {
			found = r
			return r.GetResponseNonce() != "" && r.GetVersionInfo() == version && (r.GetErrorDetail() != nil) == nack
		})
	}, patience, poll)
	return found
}

func resource(domain string, limit uint32, unit configv3.RateLimitUnit) *configv3.RateLimitConfig {
	return &configv3.RateLimitConfig{Name: domain, Domain: domain, Descriptors: []*configv3.RateLimitDescriptor{
		{Key: "k", RateLimit: &configv3.RateLimitPolicy{RequestsPerUnit: limit, Unit: unit}},
	}}
}

func TestAsEnvoyGatewayRunsIt(t *testing.T) {
	ca, addr := testenv.NewCA(t), testenv.FreeAddr(t)
	own, theirs := ca.Issue(t, "127.0.0.1"), ca.Issue(t, "envoy-gateway")
	settings, err := tlsfiles.Files{Cert: theirs.Cert, Key: theirs.Key, CA: ca.Path}.Server(slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	settings, _ = settings.GetConfigForClient(nil)
	settings.MinVersion = tls.VersionTLS13
	s := start(t, weir(t), nil, env{
		"CONFIG_TYPE": "GRPC_XDS_SOTW", "CONFIG_GRPC_XDS_SERVER_URL": addr, "CONFIG_GRPC_XDS_NODE_ID": nodeID, "FORCE_START_WITHOUT_INITIAL_CONFIG": "true",
		"CONFIG_GRPC_XDS_SERVER_USE_TLS": "true", "CONFIG_GRPC_XDS_SERVER_TLS_CACERT": ca.Path, "CONFIG_GRPC_XDS_SERVER_TLS_SAN": "envoy-gateway",
		"CONFIG_GRPC_XDS_CLIENT_TLS_CERT": own.Cert, "CONFIG_GRPC_XDS_CLIENT_TLS_KEY": own.Key,
		"GRPC_SERVER_USE_TLS": "true", "GRPC_SERVER_TLS_CERT": own.Cert, "GRPC_SERVER_TLS_KEY": own.Key, "GRPC_SERVER_TLS_CA_CERT": ca.Path,
		"USE_PROMETHEUS": "true", "LOG_LEVEL": "info",
	})
	assert.Equal(t, "OK", page(t, s.httpURL+"/healthcheck"), "probes pass before the control plane is there")
	ask := askerOf(t, dial(t, s.grpcAddr, credentials.NewTLS(clientTLS(t, ca, testenv.Certificate{}))))

	plane := startControlPlane(t, addr, credentials.NewTLS(settings))
	plane.publish("1", resource("d", 2, 6), resource("default/eg/http", 4e9, 5), resource("weekly", 1, 7))
	plane.answer("1", false)
	for domain, unit := range map[string]string{"d": "YEAR", "default/eg/http": "MONTH", "weekly": "WEEK"} {
		assert.Equal(t, unit, ask(request(domain, "k=first")).GetStatuses()[0].GetCurrentLimit().GetUnit().String())
	}
	assert.Equal(t, twoOfThree(), codes(ask, 3))

	plane.publish("2", resource("d", 9, configv3.RateLimitUnit_UNKNOWN))
	assert.Regexp(t, `^xds:d:\d+:\d+: unit is missing`, plane.answer("1", true).GetErrorDetail().GetMessage())
	assert.Equal(t, over, codes(ask, 1)[0], "the last good rules stay")
	plane.publish("3", resource("d", 4, 6))
	plane.answer("3", false)
	assert.Equal(t, twoOfThree(), codes(ask, 3))
	assert.NotContains(t, page(t, s.debugURL+"/rlconfig"), "weekly", "each response replaces everything")
	assert.Contains(t, page(t, s.promURL+"/metrics"), "ratelimit_service_config_load_error 1\n")

	plane.Stop()
	assert.Equal(t, over, codes(ask, 1)[0])
	plane = startControlPlane(t, addr, credentials.NewTLS(settings))
	// A control plane that restarts counts its versions from the start.
	plane.publish("3", resource("d", 6, 6))
	plane.answer("3", false)
	assert.Equal(t, twoOfThree(), codes(ask, 3))
}

func TestUnlessForcedItWaitsForRulesAndTakesThemWhole(t *testing.T) {
	const odd = "null\"\\\t\u007f\u0085\u2028é😀: #"
	addr := testenv.FreeAddr(t)
	plane := startControlPlane(t, addr, insecure.NewCredentials())
	s := launch(t, weir(t), nil, env{
		"CONFIG_TYPE": "GRPC_XDS_SOTW", "CONFIG_GRPC_XDS_SERVER_URL": addr, "CONFIG_GRPC_XDS_NODE_ID": nodeID, "RESPONSE_DYNAMIC_METADATA": "true",
		"CONFIG_GRPC_XDS_NODE_METADATA": "zone=a=1", "CONFIG_GRPC_XDS_CLIENT_ADDITIONAL_HEADERS": "authorization:Bearer t",
	})
	s.WaitForOutput("waiting for the control plane")
	assert.False(t, testenv.Listening(strings.TrimPrefix(s.httpURL, "http://"))())

	values := map[string]any{"text": "yes", "number": 1e21, "list": []any{true, nil, odd}, "<<": map[string]any{}}
	rule := &configv3.RateLimitDescriptor{Key: "j", Value: odd, ShadowMode: true, QuotaMode: true, DetailedMetric: true, RateLimit: &configv3.RateLimitPolicy{
		Unit: configv3.RateLimitUnit_DAY, Name: "own", Replaces: []*configv3.RateLimitReplace{{Name: "general"}},
	}}
	rule.Metadata, _ = structpb.NewStruct(values)
	config := resource("d", 0, configv3.RateLimitUnit_DAY)
	config.Descriptors[0].RateLimit.Name, config.Descriptors[0].Descriptors = "general", []*configv3.RateLimitDescriptor{rule}
	plane.publish("1", config)
	assert.Equal(t, map[string]any{"zone": "a=1"}, plane.answer("1", false).GetNode().GetMetadata().AsMap())
	assert.Equal(t, []string{"Bearer t"}, plane.headers.Get("authorization"))
	s.WaitUntil("serving gRPC", testenv.Listening(s.grpcAddr))

	answer := s.asker()(request("d", "k=v", "k=v,j="+odd))
	assert.Equal(t, ok, answer.GetOverallCode())
	assert.Equal(t, values, answer.GetDynamicMetadata().AsMap()["metadata"])
	assert.Contains(t, page(t, s.debugURL+"/rlconfig"), "shadow_mode: true, quota_mode: true")
}

func TestServeTakesRulesFromATrustedControlPlaneOnly(t *testing.T) {
	ca, addr := testenv.NewCA(t), testenv.FreeAddr(t)
	serving := func(issuer *testenv.CA) *controlPlane {
		own := issuer.Issue(t, "127.0.0.1")
		security, err := credentials.NewServerTLSFromFile(own.Cert, own.Key)
		require.NoError(t, err)
		plane := startControlPlane(t, addr, security)
		plane.publish("1", resource("d", 2, configv3.RateLimitUnit_YEAR))
		return plane
	}
	impostor, grpcAddr, httpAddr := serving(testenv.NewCA(t)), testenv.FreeAddr(t), testenv.FreeAddr(t)
	process := testenv.Start(t, testenv.Command{Path: testenv.WeirBinary(t), Ready: testenv.Listening(grpcAddr), Args: []string{
		"serve", "--grpc-addr", grpcAddr, "--http-addr", httpAddr, "--admin-addr", "", "--xds-addr", addr, "--xds-node-id", nodeID, "--xds-tls-ca", ca.Path,
	}})
	process.WaitForOutput("unknown authority")
	process.WaitUntil("serving HTTP", testenv.Listening(httpAddr))
	code, _ := fetch(t, http.MethodGet, "http://"+httpAddr+"/readyz", "")
	assert.Equal(t, http.StatusServiceUnavailable, code)

	impostor.Stop()
	serving(ca)
	process.WaitUntil("turning ready", testenv.AnswersOK("http://"+httpAddr+"/readyz"))
	assert.Equal(t, twoOfThree(), codes(askerOf(t, dial(t, grpcAddr, insecure.NewCredentials())), 3))
}
