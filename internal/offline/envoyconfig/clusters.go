package envoyconfig

import (
	"fmt"
	"net"
	"strconv"
	"time"

	clusterv3 "github.com/envoyproxy/go-control-plane/envoy/config/cluster/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	endpointv3 "github.com/envoyproxy/go-control-plane/envoy/config/endpoint/v3"
	upstreamv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/upstreams/http/v3"
	typev3 "github.com/envoyproxy/go-control-plane/envoy/type/v3"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

const (
	weirCluster = "weir"
	// manyCalls replaces the circuit breaker's 1,024, since calls past it fail and so pass uncounted.
	manyCalls = 100_000
)

// clusters lists all that the filters call.
func (g *generator) clusters() []*clusterv3.Cluster {
	clusters := []*clusterv3.Cluster{g.grpcCluster(weirCluster, &corev3.Http2ProtocolOptions{}, &clusterv3.CircuitBreakers_Thresholds{
		MaxPendingRequests: wrapperspb.UInt32(manyCalls), MaxRequests: wrapperspb.UInt32(manyCalls),
	})}
	if g.proxy.Flood > 0 {
		clusters = append(clusters, g.narrowCluster())
	}
	if keys := g.keysCluster(); keys != nil {
		clusters = append(clusters, keys)
	}
	return clusters
}

// grpcCluster leads to Weir. DNS may name a replica long after it has gone, so the health check takes it out as it drains.
func (g *generator) grpcCluster(name string, http2 *corev3.Http2ProtocolOptions, breaker *clusterv3.CircuitBreakers_Thresholds) *clusterv3.Cluster {
	cluster := g.dnsCluster(name, g.Weir)
	cluster.TypedExtensionProtocolOptions = map[string]*anypb.Any{
		"envoy.extensions.upstreams.http.v3.HttpProtocolOptions": g.pack(&upstreamv3.HttpProtocolOptions{
			UpstreamProtocolOptions: &upstreamv3.HttpProtocolOptions_ExplicitHttpConfig_{ExplicitHttpConfig: &upstreamv3.HttpProtocolOptions_ExplicitHttpConfig{
				ProtocolConfig: &upstreamv3.HttpProtocolOptions_ExplicitHttpConfig_Http2ProtocolOptions{Http2ProtocolOptions: http2},
			}},
		}),
	}
	cluster.CircuitBreakers = &clusterv3.CircuitBreakers{Thresholds: []*clusterv3.CircuitBreakers_Thresholds{breaker}}
	second := durationpb.New(time.Second)
	cluster.HealthChecks = []*corev3.HealthCheck{{
		Timeout: second, Interval: second, NoTrafficInterval: second,
		UnhealthyThreshold: wrapperspb.UInt32(2), HealthyThreshold: wrapperspb.UInt32(1),
		HealthChecker: &corev3.HealthCheck_GrpcHealthCheck_{GrpcHealthCheck: &corev3.HealthCheck_GrpcHealthCheck{}},
	}}
	cluster.CommonLbConfig = &clusterv3.Cluster_CommonLbConfig{
		// Envoy ignores health once fewer than this share are healthy. Its default of half is common in a rollout.
		HealthyPanicThreshold: &typev3.Percent{Value: 1},
		// Otherwise its workers hear of a change a second late.
		UpdateMergeWindow: durationpb.New(0),
	}
	cluster.IgnoreHealthOnHostRemoval = true
	return cluster
}

// dnsCluster takes an address or a name, and spreads requests over all of a name's addresses.
func (g *generator) dnsCluster(name, address string) *clusterv3.Cluster {
	return &clusterv3.Cluster{
		Name:                 name,
		ClusterDiscoveryType: &clusterv3.Cluster_Type{Type: clusterv3.Cluster_STRICT_DNS},
		DnsLookupFamily:      clusterv3.Cluster_V4_PREFERRED,
		ConnectTimeout:       durationpb.New(time.Second),
		LoadAssignment: &endpointv3.ClusterLoadAssignment{ClusterName: name, Endpoints: []*endpointv3.LocalityLbEndpoints{{
			LbEndpoints: []*endpointv3.LbEndpoint{{HostIdentifier: &endpointv3.LbEndpoint_Endpoint{Endpoint: &endpointv3.Endpoint{Address: g.socket(address)}}}},
		}}},
	}
}

func (g *generator) socket(address string) *corev3.Address {
	host, digits, _ := net.SplitHostPort(address)
	port, err := strconv.ParseUint(digits, 10, 16)
	if err != nil || host == "" {
		g.fail(fmt.Errorf("%q is not a host and a port; write it as in 127.0.0.1:9000, with no http://", address))
		host = "invalid"
	}
	return &corev3.Address{Address: &corev3.Address_SocketAddress{SocketAddress: &corev3.SocketAddress{
		Address: host, PortSpecifier: &corev3.SocketAddress_PortValue{PortValue: uint32(port)},
	}}}
}
