package envoyconfig

import (
	"fmt"
	"net"
	"strings"
	"time"

	accesslogv3 "github.com/envoyproxy/go-control-plane/envoy/config/accesslog/v3"
	bootstrapv3 "github.com/envoyproxy/go-control-plane/envoy/config/bootstrap/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	listenerv3 "github.com/envoyproxy/go-control-plane/envoy/config/listener/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	routerv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/router/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

const (
	connectionManager = "envoy.filters.network.http_connection_manager"
	backendCluster    = "backend"
	// edgeBuffer is the connection buffer that Envoy advises at the edge, and that Envoy Gateway sets.
	edgeBuffer = 32 << 10
	// modelIdleTimeout is how long the vendors' SDKs wait for an answer. Envoy's own is half that.
	modelIdleTimeout = 10 * time.Minute
)

func (g *generator) bootstrap() []document {
	routes := []*routev3.Route{backendRoute()}
	if pages := g.plainPages(); pages != nil {
		routes = []*routev3.Route{pages, backendRoute()}
	}
	manager := &hcmv3.HttpConnectionManager{
		StatPrefix: "edge",
		RouteSpecifier: &hcmv3.HttpConnectionManager_RouteConfig{RouteConfig: &routev3.RouteConfiguration{
			RequestHeadersToRemove: g.ownHeaders(),
			VirtualHosts:           []*routev3.VirtualHost{{Name: "application", Domains: []string{"*"}, Routes: routes}},
		}},
		HttpFilters:       append(g.filters(), g.filter(routerFilter, &routerv3.Router{})),
		AccessLog:         []*accesslogv3.AccessLog{g.accessLog()},
		LocalReplyConfig:  g.floodReplies(),
		UseRemoteAddress:  wrapperspb.Bool(true),
		XffNumTrustedHops: uint32(g.proxy.TrustedHops),
		UpgradeConfigs:    []*hcmv3.HttpConnectionManager_UpgradeConfig{{UpgradeType: "websocket"}},
		// The path decides the action, so the application must not be left dot segments to read its own way.
		NormalizePath: wrapperspb.Bool(true),
	}
	if g.proxy.HasLLM() {
		manager.StreamIdleTimeout = durationpb.New(modelIdleTimeout)
	}
	return []document{{body: g.encode(&bootstrapv3.Bootstrap{
		Admin: &bootstrapv3.Admin{Address: g.localSocket(g.Admin)},
		StaticResources: &bootstrapv3.Bootstrap_StaticResources{
			Listeners: []*listenerv3.Listener{{
				Name:                          "edge",
				Address:                       g.localSocket(g.Listen),
				PerConnectionBufferLimitBytes: wrapperspb.UInt32(uint32(max(edgeBuffer, g.bufferNeeded()))),
				FilterChains: []*listenerv3.FilterChain{{Filters: []*listenerv3.Filter{{
					Name: connectionManager, ConfigType: &listenerv3.Filter_TypedConfig{TypedConfig: g.pack(manager)},
				}}}},
			}},
			Clusters: append(g.clusters(), g.dnsCluster(backendCluster, g.Upstream)),
		},
	})}}
}

func backendRoute() *routev3.Route {
	return &routev3.Route{
		Match: &routev3.RouteMatch{PathSpecifier: &routev3.RouteMatch_Prefix{Prefix: "/"}},
		// Envoy's 15 s would cut off downloads and streamed answers. Its idle timeout still holds.
		Action: &routev3.Route_Route{Route: &routev3.RouteAction{ClusterSpecifier: &routev3.RouteAction_Cluster{Cluster: backendCluster}, Timeout: durationpb.New(0)}},
	}
}

// bufferNeeded is the least connection buffer with which Envoy refuses no body that the script reads.
func (g *generator) bufferNeeded() int {
	if !g.readsBodies() {
		return 0
	}
	return g.proxy.MaxBody
}

// localSocket is an address to listen on, which Envoy does not look up. With no host it is every address.
func (g *generator) localSocket(address string) *corev3.Address {
	if strings.HasPrefix(address, ":") {
		address = "0.0.0.0" + address
	}
	socket := g.socket(strings.Replace(address, "localhost:", "127.0.0.1:", 1))
	if host, _, err := net.SplitHostPort(address); err == nil && net.ParseIP(socket.GetSocketAddress().GetAddress()) == nil {
		g.fail(fmt.Errorf("cannot listen on the name %q; give an address, as in 0.0.0.0:10000", host))
	}
	return socket
}
