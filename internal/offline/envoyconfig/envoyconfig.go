// Package envoyconfig writes the Envoy configuration that a domain needs: a whole bootstrap, or
// the same filters and clusters as patches for Istio or Envoy Gateway.
package envoyconfig

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/weir-rls/weir/pkg/policy"
)

// Format is a kind of output.
type Format string

// The formats.
const (
	Bootstrap    Format = "bootstrap"
	Istio        Format = "istio"
	EnvoyGateway Format = "envoy-gateway"
)

// Options says where the configuration will run. Each address is HOST:PORT.
type Options struct {
	Format Format
	Weir   string
	// Command is shown at the top, as the way to write the file again.
	Command string

	// Listen, Upstream and Admin are a bootstrap's.
	Listen, Upstream, Admin string
	// DemoKey verifies tokens with the public key of package demotoken, where the policy names no issuer.
	DemoKey bool

	// Namespace holds the resources for Istio or Envoy Gateway.
	Namespace string
	// Selector is the labels of Istio's gateway or, with Sidecar, of a workload.
	Selector map[string]string
	Sidecar  bool
	// Gateway is the name of Envoy Gateway's. Listeners are names that its listener may have in Envoy.
	Gateway   string
	Listeners []string
}

// Defaults gives the options for a format that suit the project's examples and its Helm chart.
func Defaults(format Format) Options {
	const chart = "weir-headless.weir.svc.cluster.local:8081"
	switch format {
	case Istio:
		return Options{Format: format, Weir: chart, Namespace: "istio-system", Selector: map[string]string{"istio": "ingressgateway"}}
	case EnvoyGateway:
		return Options{Format: format, Weir: chart, Namespace: "default", Gateway: "eg"}
	default:
		return Options{Format: Bootstrap, Weir: "127.0.0.1:8081", Listen: "127.0.0.1:10000", Upstream: "127.0.0.1:9000", Admin: "127.0.0.1:9901"}
	}
}

// generator builds one configuration. It notes each fault and carries on.
type generator struct {
	Options
	domain *policy.Domain
	proxy  *policy.Proxy
	faults []error
}

// Generate gives the configuration as YAML, and notes of what the policy asks that it cannot give.
func Generate(domain *policy.Domain, options Options) (text string, notes []string, err error) {
	g := &generator{Options: options, domain: domain, proxy: domain.Proxy()}
	var documents []document
	switch options.Format {
	case Istio:
		documents = g.istio()
	case EnvoyGateway:
		documents = g.envoyGateway()
	default:
		documents = g.bootstrap()
	}
	if err := errors.Join(g.faults...); err != nil {
		return "", nil, err
	}
	heading := fmt.Sprintf("Asks Weir about each request, in domain %+q. Needs Envoy 1.36 or later.\nDo not edit this: change the policy, and run\n\n  %s",
		domain.Name, strings.Join(strings.Fields(options.Command), " "))
	text, err = render(heading, documents)
	return text, g.notes(), err
}

func (g *generator) notes() (notes []string) {
	for _, source := range g.proxy.AllSources() {
		switch {
		case g.Format != Bootstrap:
		case source.Kind == policy.FromClaim && g.proxy.JWT == nil && !g.DemoKey:
			notes = append(notes, source.Attribute+" is never sent until request.jwt names your identity provider")
		case source.Kind == policy.FromMetadata:
			notes = append(notes, source.Attribute+" is never sent until you put your ext_authz filter before "+readFilter)
		case source.Kind == policy.FromPeer:
			notes = append(notes, source.Attribute+" is never sent until the listener asks for client certificates")
		}
	}
	if len(g.domain.Tree.Children) > 0 {
		notes = append(notes, "the rules under descriptors: get no calls from this configuration; write them under limits:")
	}
	return slices.Compact(notes)
}

func (g *generator) fail(err error) {
	if err != nil && !slices.ContainsFunc(g.faults, func(known error) bool { return known.Error() == err.Error() }) {
		g.faults = append(g.faults, err)
	}
}

// message is one of Envoy's types.
type message interface {
	proto.Message
	ValidateAll() error
}

// pack validates an extension's configuration now, since validating what holds it will not look inside.
func (g *generator) pack(config message) *anypb.Any {
	g.fail(config.ValidateAll())
	packed, err := anypb.New(config)
	g.fail(err)
	return packed
}

// reads reports whether any attribute has a source of one of the kinds.
func (g *generator) reads(kinds ...policy.SourceKind) bool {
	return slices.ContainsFunc(g.sources(), func(s policy.Source) bool { return slices.Contains(kinds, s.Kind) })
}

func (g *generator) readsBodies() bool {
	return g.reads(policy.FromField, policy.FromBody, policy.FromLLM)
}
