package source

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	discoveryv3 "github.com/envoyproxy/go-control-plane/envoy/service/discovery/v3"
	configv3 "github.com/envoyproxy/go-control-plane/ratelimit/config/ratelimit/v3"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/weir-rls/weir/pkg/policy"
)

// filesOf turns each resource into a policy file, so that rules are checked and compiled in one place.
// The files are in order of name, since a control plane sends resources in any order.
func filesOf(response *discoveryv3.DiscoveryResponse) ([]policy.File, error) {
	if kind := response.GetTypeUrl(); kind != XDSType {
		return nil, fmt.Errorf("the control plane sent %q, and not %s", kind, XDSType)
	}
	var files []policy.File
	for i, resource := range response.GetResources() {
		var config configv3.RateLimitConfig
		var data []byte
		err := resource.UnmarshalTo(&config)
		if err == nil {
			data, err = fileOf(&config)
		}
		if err != nil {
			return nil, fmt.Errorf("xDS resource %d: %w", i+1, err)
		}
		files = append(files, policy.File{Name: "xds:" + cmp.Or(config.GetName(), config.GetDomain()), Data: data})
	}
	slices.SortStableFunc(files, func(a, b policy.File) int { return cmp.Compare(a.Name, b.Name) })
	return files, nil
}

// fileOf relies on the message's fields having the names of a file's, and on JSON being YAML.
func fileOf(config *configv3.RateLimitConfig) ([]byte, error) {
	text, err := protojson.MarshalOptions{UseProtoNames: true}.Marshal(config)
	if err != nil {
		return nil, err
	}
	// Indenting gives faults a line, and takes out the spacing that protojson varies from build to build.
	var indented bytes.Buffer
	if err := json.Indent(&indented, text, "", " "); err != nil {
		return nil, err
	}
	file := make([]byte, 0, indented.Len())
	for _, r := range indented.String() {
		// YAML forbids or folds some characters that JSON leaves as they are.
		if r >= 0x7f && r <= 0xffff {
			file = fmt.Appendf(file, `\u%04x`, r)
		} else {
			file = append(file, string(r)...)
		}
	}
	return file, nil
}
