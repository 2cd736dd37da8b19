package envoyconfig

import (
	"slices"

	accesslogv3 "github.com/envoyproxy/go-control-plane/envoy/config/accesslog/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	streamv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/access_loggers/stream/v3"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/weir-rls/weir/pkg/policy"
)

// accessLog writes the lines that `weir simulate` reads.
func (g *generator) accessLog() *accesslogv3.AccessLog {
	formats := map[string]string{
		"time":   "%START_TIME%",
		"client": "%DOWNSTREAM_REMOTE_ADDRESS_WITHOUT_PORT%",
		"method": "%REQ(:METHOD)%",
		"host":   "%REQ(:AUTHORITY)%",
		// Without the query, which holds phone numbers and user names.
		"path":        "%PATH(NQ)%",
		"action":      metadataFormat(policy.ActionKey),
		"status":      "%RESPONSE_CODE%",
		"flags":       "%RESPONSE_FLAGS%",
		"duration_ms": "%DURATION%",
	}
	for _, key := range []string{"verdict", "limit", "shadow_verdict", "shadow_limit"} {
		formats[key] = "%DYNAMIC_METADATA(" + answerNamespace + ":" + key + ")%"
	}
	if g.findsClient() {
		formats["client"] = metadataFormat(g.domain.AttrName(policy.RemoteAddress))
	}
	if g.Format == Bootstrap {
		// Only one of the two is ever set.
		formats["action"] += "%METADATA(ROUTE:" + namespace + ":" + policy.ActionKey + ")%"
	}
	line, attributes := textFields(formats), map[string]string{}
	sources := g.proxy.AllSources()
	for _, source := range sources {
		if !slices.ContainsFunc(sources, func(s policy.Source) bool { return s.Attribute == source.Attribute && !g.loggable(s) }) {
			attributes[source.Attribute] = metadataFormat(source.Attribute)
		}
	}
	if len(attributes) > 0 {
		line.Fields["attributes"] = structpb.NewStructValue(textFields(attributes))
	}
	if g.proxy.HasLLM() {
		usage := map[string]string{}
		for _, key := range []string{policy.InputKind, policy.OutputKind, policy.PartialKey} {
			usage[key] = metadataFormat(usageKey + key)
		}
		line.Fields["usage"] = structpb.NewStructValue(textFields(usage))
	}
	return &accesslogv3.AccessLog{Name: "envoy.access_loggers.stdout", ConfigType: &accesslogv3.AccessLog_TypedConfig{
		TypedConfig: g.pack(&streamv3.StdoutAccessLog{AccessLogFormat: &streamv3.StdoutAccessLog_LogFormat{
			LogFormat: &corev3.SubstitutionFormatString{Format: &corev3.SubstitutionFormatString_JsonFormat{JsonFormat: line}, OmitEmptyValues: true},
		}}),
	}}
}

// metadataFormat stands for what the script left under a key.
func metadataFormat(key string) string { return "%DYNAMIC_METADATA(" + namespace + ":" + key + ")%" }

// loggable is false for what the client writes, which may be a key or a secret. A model's name is neither.
func (g *generator) loggable(source policy.Source) bool {
	return slices.Contains([]policy.SourceKind{policy.FromClaim, policy.FromMetadata, policy.FromPeer, policy.FromValue, policy.FromLLM}, source.Kind) ||
		source.Attribute == policy.ModelKey && g.proxy.HasLLM()
}

func textFields(texts map[string]string) *structpb.Struct {
	fields := map[string]*structpb.Value{}
	for name, text := range texts {
		fields[name] = structpb.NewStringValue(text)
	}
	return &structpb.Struct{Fields: fields}
}
