package envoyconfig

import (
	"slices"

	"github.com/weir-rls/weir/internal/serving/challenge"
	"github.com/weir-rls/weir/pkg/policy"
)

// The readers of the script that a policy does not name.
const (
	fromHost   policy.SourceKind = "host"
	fromPath   policy.SourceKind = "path"
	fromPasses policy.SourceKind = "passes"
	fromClient policy.SourceKind = "client"
)

// clientHostKey holds the client's address, or its /64, for the flood filter.
const clientHostKey = "client.host"

// everyRequest lists what the script reads of every request: what the policy names, and what its rules imply.
func (g *generator) everyRequest() []policy.Source {
	sources := slices.Clone(g.proxy.Attributes)
	add := func(attribute string, kind policy.SourceKind, name string) {
		sources = append(sources, policy.Source{Attribute: attribute, Kind: kind, Names: []string{name}})
	}
	for _, key := range g.proxy.Implied {
		if key == policy.HostKey {
			add(key, fromHost, "")
		} else {
			add(key, fromPath, "")
		}
	}
	if g.proxy.Challenges {
		add(g.domain.AttrName(policy.Cookie), fromPasses, challenge.CookiePrefix)
	}
	if g.findsClient() {
		add(g.domain.AttrName(policy.RemoteAddress), fromClient, "address")
		add(clientHostKey, fromClient, "host")
	}
	return sources
}

// sources lists all that the script reads of any request.
func (g *generator) sources() []policy.Source {
	return slices.Concat(g.everyRequest(), g.proxy.AllSources()[len(g.proxy.Attributes):])
}

// findsClient reports whether the script must work out the client's address, since Envoy's own will not do.
func (g *generator) findsClient() bool {
	return g.Sidecar || g.proxy.TrustedHops > 0 || g.proxy.CDN != nil
}
