package envoyconfig

import (
	"encoding/json"
	"strconv"
)

const (
	listenerType = "type.googleapis.com/envoy.config.listener.v3.Listener"
	clusterType  = "type.googleapis.com/envoy.config.cluster.v3.Cluster"
	managerPath  = "..filters[?(@.name == '" + connectionManager + "')].typed_config"
	routerPath   = "..http_filters[?(@.name == '" + routerFilter + "')]"
	// gatewayWindow is the HTTP/2 stream window that Envoy Gateway sets, which is also such a stream's buffer.
	gatewayWindow = 64 << 10
)

type patchPolicy struct {
	TargetRef struct {
		Group string `json:"group"`
		Kind  string `json:"kind"`
		Name  string `json:"name"`
	} `json:"targetRef"`
	Type        string      `json:"type"`
	JSONPatches []jsonPatch `json:"jsonPatches"`
}

type jsonPatch struct {
	Type      string    `json:"type"`
	Name      string    `json:"name"`
	Operation operation `json:"operation"`
}

type operation struct {
	Op       string          `json:"op"`
	JSONPath string          `json:"jsonPath,omitempty"`
	Path     *string         `json:"path,omitempty"`
	Value    json.RawMessage `json:"value"`
}

// envoyGateway gives one policy for the clusters, and one for each name of the listener. A patch that finds
// no listener is skipped while traffic flows on, so by default there is one for each of Envoy Gateway's schemes.
func (g *generator) envoyGateway() []document {
	var clusters []jsonPatch
	for _, cluster := range g.clusters() {
		clusters = append(clusters, jsonPatch{clusterType, cluster.GetName(), operation{Op: "add", Path: new(""), Value: g.encode(cluster)}})
	}
	documents := []document{{comment: "Envoy Gateway needs extensionApis.enableEnvoyPatchPolicy.", body: g.patchPolicy("weir", clusters)}}

	listeners, comment := g.Listeners, "Each filter is added at the router's place, so they run in the order written."
	if len(listeners) == 0 {
		listeners = []string{g.Namespace + "/" + g.Gateway + "/http", "tcp-80"}
		comment += "\nThe listener is tcp-80 under the runtime flag XDSNameSchemeV2. The policy for its other name reports ResourceNotFound."
	}
	for _, listener := range listeners {
		patches := each(g.listenerOperations(), func(o operation) jsonPatch { return jsonPatch{listenerType, listener, o} })
		documents = append(documents, document{comment: comment, body: g.patchPolicy("weir-"+nameFrom(listener), patches)})
	}
	return documents
}

func (g *generator) listenerOperations() (operations []operation) {
	for _, filter := range g.filters() {
		operations = append(operations, operation{Op: "add", JSONPath: routerPath, Value: g.encode(filter)})
	}
	operations = append(operations, operation{Op: "add", JSONPath: managerPath, Path: new("/access_log/-"), Value: g.encode(g.accessLog())})
	if replies := g.floodReplies(); replies != nil {
		operations = append(operations, operation{Op: "add", JSONPath: managerPath, Path: new("/local_reply_config"), Value: g.encode(replies)})
	}
	size := json.RawMessage(strconv.Itoa(g.bufferNeeded()))
	if g.bufferNeeded() > edgeBuffer {
		operations = append(operations, operation{Op: "add", Path: new("/per_connection_buffer_limit_bytes"), Value: size})
	}
	if g.bufferNeeded() > gatewayWindow {
		operations = append(operations, operation{Op: "add", JSONPath: managerPath, Path: new("/http2_protocol_options/initial_stream_window_size"), Value: size})
	}
	return operations
}

func (g *generator) patchPolicy(name string, patches []jsonPatch) json.RawMessage {
	spec := patchPolicy{Type: "JSONPatch", JSONPatches: patches}
	spec.TargetRef.Group, spec.TargetRef.Kind, spec.TargetRef.Name = "gateway.networking.k8s.io", "Gateway", g.Gateway
	return encodeJSON(g, resource[patchPolicy]{"gateway.envoyproxy.io/v1alpha1", "EnvoyPatchPolicy", objectName{name, g.Namespace}, spec})
}
