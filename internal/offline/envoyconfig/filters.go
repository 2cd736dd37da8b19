package envoyconfig

import (
	"slices"
	"time"

	"github.com/weir-rls/weir/pkg/rls"

	mutationrulesv3 "github.com/envoyproxy/go-control-plane/envoy/config/common/mutation_rules/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	ratelimitconfigv3 "github.com/envoyproxy/go-control-plane/envoy/config/ratelimit/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	commonfaultv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/common/fault/v3"
	extauthzv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/ext_authz/v3"
	faultv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/fault/v3"
	mutationv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/header_mutation/v3"
	luav3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/lua/v3"
	ratelimitv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/ratelimit/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	matcherv3 "github.com/envoyproxy/go-control-plane/envoy/type/matcher/v3"
	typev3 "github.com/envoyproxy/go-control-plane/envoy/type/v3"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

// The filters, in the order in which they run.
const (
	jwtFilter      = "weir.jwt"
	readFilter     = "weir.read"
	waitFilter     = "weir.wait_for_body"
	markFilter     = "weir.mark_flood"
	askFloodFilter = "weir.ask_flood"
	askFilter      = "weir.ask"
	delayFilter    = "weir.delay"
	stripFilter    = "weir.strip"
	routerFilter   = "envoy.filters.http.router"
)

const (
	// askTimeout is longer than Envoy's 20 ms, since a request whose call times out passes uncounted.
	askTimeout = 250 * time.Millisecond
	// bodyPerTimeout is the size of body for which askTimeout is long enough. Envoy starts the call's timer from before
	// the script ran, so a body that was slow to read would otherwise pass uncounted.
	bodyPerTimeout = 1 << 20
)

// strippedHeaders lists what the script takes from a client, since they could cancel its delay.
func (g *generator) strippedHeaders() []string {
	if !g.proxy.Delays {
		return nil
	}
	return []string{rls.DelayHeader, rls.DelayHeader + "-percentage"}
}

// filters lists all that go before the router.
func (g *generator) filters() (filters []*hcmv3.HttpFilter) {
	add := func(name string, config message) { filters = append(filters, g.filter(name, config)) }
	if provider := g.jwtProvider(); provider != nil {
		add(jwtFilter, g.verifying(provider))
	}
	// Removing a header would otherwise make Envoy choose the route again.
	add(readFilter, &luav3.Lua{DefaultSourceCode: inline(g.script()), ClearRouteCache: wrapperspb.Bool(false)})
	if g.readsBodies() {
		add(waitFilter, g.waitForBody())
	}
	if g.proxy.Flood > 0 {
		add(markFilter, g.markFlood())
		add(askFloodFilter, g.askAboutFlood())
	}
	ask := g.rateLimit(weirCluster, askTimeout*time.Duration(max(1, g.bufferNeeded()/bodyPerTimeout)))
	ask.RateLimits = slices.Concat(g.checks(false), g.holdEnd(), g.reports(), g.tokenReports())
	add(askFilter, ask)
	if g.proxy.Delays {
		add(delayFilter, delay())
	}
	// A bootstrap's route does this for less.
	if headers := g.ownHeaders(); len(headers) > 0 && g.Format != Bootstrap {
		add(stripFilter, strip(headers))
	}
	return filters
}

func (g *generator) filter(name string, config message) *hcmv3.HttpFilter {
	return &hcmv3.HttpFilter{Name: name, ConfigType: &hcmv3.HttpFilter_TypedConfig{TypedConfig: g.pack(config)}}
}

// ownHeaders lists what the filters add to a request, which an Envoy further along would act on again.
func (g *generator) ownHeaders() (headers []string) {
	if g.proxy.Delays {
		headers = append(headers, rls.DelayHeader)
	}
	if g.proxy.Flood > 0 {
		headers = append(headers, floodHeader)
	}
	return headers
}

// waitForBody uses ext_authz because no other filter waits for a body without refusing a long one.
func (g *generator) waitForBody() *extauthzv3.ExtAuthz {
	return &extauthzv3.ExtAuthz{
		Services: &extauthzv3.ExtAuthz_HttpService{HttpService: &extauthzv3.HttpService{ServerUri: &corev3.HttpUri{
			Uri: "http://nowhere.invalid", HttpUpstreamType: &corev3.HttpUri_Cluster{Cluster: "weir-no-such-cluster"}, Timeout: durationpb.New(time.Second),
		}}},
		FailureModeAllow: true,
		// One more than the script reads, so that the script always has its say first.
		WithRequestBody: &extauthzv3.BufferSettings{MaxRequestBytes: uint32(g.proxy.MaxBody) + 1, AllowPartialMessage: true},
		FilterEnabledMetadata: &matcherv3.MetadataMatcher{
			Filter: namespace,
			Path:   []*matcherv3.MetadataMatcher_PathSegment{{Segment: &matcherv3.MetadataMatcher_PathSegment_Key{Key: "body.wait"}}},
			Value:  &matcherv3.ValueMatcher{MatchPattern: &matcherv3.ValueMatcher_BoolMatch{BoolMatch: true}},
		},
		StatPrefix:                 "weir_wait_for_body",
		ChargeClusterResponseStats: wrapperspb.Bool(false),
	}
}

func (g *generator) rateLimit(cluster string, timeout time.Duration) *ratelimitv3.RateLimit {
	return &ratelimitv3.RateLimit{
		Domain:  g.domain.Name,
		Timeout: durationpb.New(timeout),
		RateLimitService: &ratelimitconfigv3.RateLimitServiceConfig{
			TransportApiVersion: corev3.ApiVersion_V3,
			GrpcService:         &corev3.GrpcService{TargetSpecifier: &corev3.GrpcService_EnvoyGrpc_{EnvoyGrpc: &corev3.GrpcService_EnvoyGrpc{ClusterName: cluster}}},
		},
	}
}

// delay has no max_active_faults, since requests past that number would go undelayed.
func delay() *faultv3.HTTPFault {
	return &faultv3.HTTPFault{
		Delay: &commonfaultv3.FaultDelay{
			FaultDelaySecifier: &commonfaultv3.FaultDelay_HeaderDelay_{HeaderDelay: &commonfaultv3.FaultDelay_HeaderDelay{}},
			Percentage:         &typev3.FractionalPercent{Numerator: 100},
		},
		Headers: []*routev3.HeaderMatcher{hasHeader(rls.DelayHeader)},
		// Otherwise a request header could create stat names.
		DisableDownstreamClusterStats: true,
		// Runtime settings meant for other fault filters must not reach this one.
		DelayPercentRuntime:  "weir.delay.percent",
		DelayDurationRuntime: "weir.delay.ms",
	}
}

func strip(headers []string) *mutationv3.HeaderMutation {
	return &mutationv3.HeaderMutation{Mutations: &mutationv3.Mutations{RequestMutations: each(headers, func(name string) *mutationrulesv3.HeaderMutation {
		return &mutationrulesv3.HeaderMutation{Action: &mutationrulesv3.HeaderMutation_Remove{Remove: name}}
	})}}
}

func inline(text string) *corev3.DataSource {
	return &corev3.DataSource{Specifier: &corev3.DataSource_InlineString{InlineString: text}}
}
