package envoyconfig

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	accesslogv3 "github.com/envoyproxy/go-control-plane/envoy/config/accesslog/v3"
	listenerv3 "github.com/envoyproxy/go-control-plane/envoy/config/listener/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

// istioBuffer is Envoy's default connection buffer, which Istio keeps.
const istioBuffer = 1 << 20

// resource is a Kubernetes object.
type resource[Spec any] struct {
	APIVersion string     `json:"apiVersion"`
	Kind       string     `json:"kind"`
	Metadata   objectName `json:"metadata"`
	Spec       Spec       `json:"spec"`
}

type objectName struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace,omitempty"`
}

type envoyFilter struct {
	WorkloadSelector struct {
		Labels map[string]string `json:"labels"`
	} `json:"workloadSelector"`
	ConfigPatches []configPatch `json:"configPatches"`
}

type configPatch struct {
	ApplyTo string `json:"applyTo"`
	Match   struct {
		Context  string        `json:"context"`
		Listener listenerMatch `json:"listener,omitzero"`
	} `json:"match"`
	Patch struct {
		Operation string          `json:"operation"`
		Value     json.RawMessage `json:"value"`
	} `json:"patch"`
}

type listenerMatch struct {
	FilterChain struct {
		Filter struct {
			Name      string     `json:"name"`
			SubFilter objectName `json:"subFilter,omitzero"`
		} `json:"filter"`
	} `json:"filterChain"`
}

func (g *generator) istio() []document {
	name, context := "weir", "GATEWAY"
	if g.Sidecar {
		// Several workloads of one namespace may each have a filter.
		name, context = "weir-"+labelValues(g.Selector), "SIDECAR_INBOUND"
	}
	var spec envoyFilter
	spec.WorkloadSelector.Labels = g.Selector
	add := func(applyTo string, match listenerMatch, operation string, value message) {
		patch := configPatch{ApplyTo: applyTo}
		patch.Match.Context, patch.Match.Listener = context, match
		patch.Patch.Operation, patch.Patch.Value = operation, g.encode(value)
		spec.ConfigPatches = append(spec.ConfigPatches, patch)
	}
	var manager listenerMatch
	manager.FilterChain.Filter.Name = connectionManager
	router := manager
	router.FilterChain.Filter.SubFilter.Name = routerFilter

	for _, filter := range g.filters() {
		add("HTTP_FILTER", router, "INSERT_BEFORE", filter)
	}
	// This is part of a connection manager, so it would not validate as a whole one.
	additions, err := anypb.New(&hcmv3.HttpConnectionManager{AccessLog: []*accesslogv3.AccessLog{g.accessLog()}, LocalReplyConfig: g.floodReplies()})
	g.fail(err)
	add("NETWORK_FILTER", manager, "MERGE", &listenerv3.Filter{Name: connectionManager, ConfigType: &listenerv3.Filter_TypedConfig{TypedConfig: additions}})
	if size := g.bufferNeeded(); size > istioBuffer {
		add("LISTENER", listenerMatch{}, "MERGE", &listenerv3.Listener{PerConnectionBufferLimitBytes: wrapperspb.UInt32(uint32(size))})
	}
	for _, cluster := range g.clusters() {
		add("CLUSTER", listenerMatch{}, "ADD", cluster)
	}
	return []document{{
		comment: "The chart's networkPolicy.proxies must name this namespace and these labels.\nEach filter goes just before the router, so they run in the order written.",
		body:    encodeJSON(g, resource[envoyFilter]{"networking.istio.io/v1alpha3", "EnvoyFilter", objectName{name, g.Namespace}, spec}),
	}}
}

func labelValues(labels map[string]string) string {
	return nameFrom(strings.Join(slices.Sorted(maps.Values(labels)), "-"))
}

// nameFrom makes text fit for the name of an object.
func nameFrom(text string) string {
	return strings.Trim(regexp.MustCompile(`[^a-z0-9]+`).ReplaceAllString(strings.ToLower(text), "-"), "-")
}
