package envoyconfig

import (
	"time"

	clusterv3 "github.com/envoyproxy/go-control-plane/envoy/config/cluster/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	commonv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/common/ratelimit/v3"
	localv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/local_ratelimit/v3"
	ratelimitv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/ratelimit/v3"
	typev3 "github.com/envoyproxy/go-control-plane/envoy/type/v3"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

// A call that fails lets its request through, so a flood that swamped Weir would switch it off. Envoy
// therefore marks what an address sends past a rate. Weir decides marked requests too, which spares a
// crowd behind one address. But they queue in Envoy for a few streams, and are refused if the call fails.
const (
	floodHeader  = "x-weir-flood"
	floodCluster = "weir-flood"
	// floodBurst is how many seconds of the rate an address may send at once.
	floodBurst = 5
	// floodAddresses bounds the addresses that Envoy follows. It forgets the least recent.
	floodAddresses = 10_000
	// floodStreams is the marked calls that each of Envoy's workers has open to each replica.
	floodStreams = 16
	floodQueue   = 512
	// floodTimeout covers the wait in the queue, so that Weir is not sent calls that are about to be reset.
	floodTimeout = 5 * time.Second
)

func (g *generator) markFlood() *localv3.LocalRateLimit {
	const key = "masked_remote_address"
	host := &entry{ActionSpecifier: &routev3.RateLimit_Action_MaskedRemoteAddress_{MaskedRemoteAddress: &routev3.RateLimit_Action_MaskedRemoteAddress{
		V6PrefixMaskLen: wrapperspb.UInt32(64),
	}}}
	if g.findsClient() {
		host = metadataEntry(key, clientHostKey)
	}
	rate := uint32(g.proxy.Flood)
	bucket := &typev3.TokenBucket{MaxTokens: floodBurst * rate, TokensPerFill: wrapperspb.UInt32(rate), FillInterval: durationpb.New(time.Second)}
	return &localv3.LocalRateLimit{
		StatPrefix:                         "weir_flood",
		TokenBucket:                        bucket,
		FilterEnabled:                      &corev3.RuntimeFractionalPercent{DefaultValue: &typev3.FractionalPercent{Numerator: 100}},
		RequestHeadersToAddWhenNotEnforced: []*corev3.HeaderValueOption{{Header: &corev3.HeaderValue{Key: floodHeader, Value: "true"}}},
		// An entry with no value has a bucket for each value.
		Descriptors:                     []*commonv3.LocalRateLimitDescriptor{{Entries: []*commonv3.RateLimitDescriptor_Entry{{Key: key}}, TokenBucket: bucket}},
		AlwaysConsumeDefaultTokenBucket: wrapperspb.Bool(false),
		RateLimits:                      []*routev3.RateLimit{{Actions: []*entry{host}}},
		MaxDynamicDescriptors:           wrapperspb.UInt32(floodAddresses),
	}
}

func (g *generator) askAboutFlood() *ratelimitv3.RateLimit {
	ask := g.rateLimit(floodCluster, floodTimeout)
	ask.FailureModeDeny, ask.StatusOnError = true, &typev3.HttpStatus{Code: typev3.StatusCode_TooManyRequests}
	ask.StatPrefix, ask.RateLimits = "weir_flood", g.checks(true)
	return ask
}

func (g *generator) narrowCluster() *clusterv3.Cluster {
	return g.grpcCluster(floodCluster, &corev3.Http2ProtocolOptions{MaxConcurrentStreams: wrapperspb.UInt32(floodStreams)}, &clusterv3.CircuitBreakers_Thresholds{
		// Each worker still gets one connection to each replica.
		MaxConnections: wrapperspb.UInt32(1), MaxPendingRequests: wrapperspb.UInt32(floodQueue), MaxRequests: wrapperspb.UInt32(manyCalls),
	})
}
