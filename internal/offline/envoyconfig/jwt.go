package envoyconfig

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"time"

	clusterv3 "github.com/envoyproxy/go-control-plane/envoy/config/cluster/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	jwtv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/jwt_authn/v3"
	tlsv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/transport_sockets/tls/v3"
	matcherv3 "github.com/envoyproxy/go-control-plane/envoy/type/matcher/v3"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/weir-rls/weir/internal/demotoken"
	"github.com/weir-rls/weir/pkg/policy"
)

const (
	keysClusterName = "weir-jwks"
	providerName    = "weir"
	// systemCA is where Envoy's and Istio's images keep their authorities.
	systemCA = "/etc/ssl/certs/ca-certificates.crt"
)

// jwtProvider is nil if no token is to be verified.
func (g *generator) jwtProvider() *jwtv3.JwtProvider {
	provider := &jwtv3.JwtProvider{
		Forward: true, PayloadInMetadata: providerName, JwtCacheConfig: &jwtv3.JwtCacheConfig{},
		FromHeaders: []*jwtv3.JwtHeader{{Name: "authorization", ValuePrefix: "Bearer "}},
	}
	jwt := g.proxy.JWT
	switch {
	case g.DemoKey && jwt != nil:
		g.fail(errors.New("the policy names an issuer already; leave out --demo-key"))
		return nil
	case g.DemoKey:
		provider.Issuer, provider.FromCookies = demotoken.Issuer, []string{"session"}
		provider.JwksSourceSpecifier = &jwtv3.JwtProvider_LocalJwks{LocalJwks: inline(demotoken.JWKS())}
		return provider
	case jwt == nil:
		return nil
	case g.keysURL() != nil:
		provider.JwksSourceSpecifier = &jwtv3.JwtProvider_RemoteJwks{RemoteJwks: &jwtv3.RemoteJwks{
			HttpUri:    &corev3.HttpUri{Uri: jwt.JWKS, HttpUpstreamType: &corev3.HttpUri_Cluster{Cluster: keysClusterName}, Timeout: durationpb.New(2 * time.Second)},
			AsyncFetch: &jwtv3.JwksAsyncFetch{},
		}}
	default:
		provider.JwksSourceSpecifier = &jwtv3.JwtProvider_LocalJwks{LocalJwks: inline(g.readKeys(jwt.JWKS))}
	}
	provider.Issuer, provider.Audiences = jwt.Issuer, jwt.Audiences
	// Anthropic's SDKs send their key in this header.
	if slices.ContainsFunc(g.proxy.Actions, func(a *policy.Action) bool { return a.LLM == policy.Anthropic }) {
		provider.FromHeaders = append(provider.FromHeaders, &jwtv3.JwtHeader{Name: "x-api-key"})
	}
	if jwt.Cookie != "" {
		provider.FromCookies = []string{jwt.Cookie}
	}
	return provider
}

// readKeys copies a file of keys, since the proxy may run where the file is not.
func (g *generator) readKeys(path string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(g.proxy.Pos.File), path)
	}
	data, err := os.ReadFile(path)
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	var set struct{ Keys []json.RawMessage }
	if err == nil && (json.Unmarshal(data, &set) != nil || len(set.Keys) == 0) {
		err = fmt.Errorf(`%s is not a JSON Web Key Set, which starts {"keys": [`, path)
	}
	if err != nil {
		g.fail(fmt.Errorf("%s: jwks: %w", g.proxy.Pos, err))
	}
	return string(bytes.TrimSpace(data))
}

func (g *generator) requiresToken() bool { return g.proxy.JWT != nil && g.proxy.JWT.Required }

// verifying refuses only where a token is required. Otherwise a missing, expired or forged one makes a request anonymous.
func (g *generator) verifying(provider *jwtv3.JwtProvider) *jwtv3.JwtAuthentication {
	providers, valid := map[string]*jwtv3.JwtProvider{providerName: provider}, &jwtv3.JwtRequirement{RequiresType: &jwtv3.JwtRequirement_ProviderName{ProviderName: providerName}}
	rule := func(requirement *jwtv3.JwtRequirement, headers ...*routev3.HeaderMatcher) *jwtv3.RequirementRule {
		return &jwtv3.RequirementRule{
			Match:           &routev3.RouteMatch{PathSpecifier: &routev3.RouteMatch_Prefix{Prefix: "/"}, Headers: headers},
			RequirementType: &jwtv3.RequirementRule_Requires{Requires: requirement},
		}
	}
	if g.requiresToken() {
		return &jwtv3.JwtAuthentication{Providers: providers, Rules: []*jwtv3.RequirementRule{rule(valid)}}
	}
	carriers := each(provider.GetFromHeaders(), func(header *jwtv3.JwtHeader) *routev3.HeaderMatcher { return hasHeader(header.GetName()) })
	for _, cookie := range provider.GetFromCookies() {
		carriers = append(carriers, &routev3.HeaderMatcher{Name: "cookie", HeaderMatchSpecifier: &routev3.HeaderMatcher_StringMatch{
			StringMatch: &matcherv3.StringMatcher{MatchPattern: &matcherv3.StringMatcher_Contains{Contains: cookie}},
		}})
	}
	anything := &jwtv3.JwtRequirement{RequiresType: &jwtv3.JwtRequirement_RequiresAny{RequiresAny: &jwtv3.JwtRequirementOrList{
		Requirements: []*jwtv3.JwtRequirement{valid, {RequiresType: &jwtv3.JwtRequirement_AllowMissingOrFailed{AllowMissingOrFailed: &emptypb.Empty{}}}},
	}}}
	return &jwtv3.JwtAuthentication{
		Providers: providers,
		Rules:     each(carriers, func(carrier *routev3.HeaderMatcher) *jwtv3.RequirementRule { return rule(anything, carrier) }),
	}
}

// keysURL is nil unless the keys are fetched.
func (g *generator) keysURL() *url.URL {
	if g.proxy.JWT == nil {
		return nil
	}
	if address, err := url.Parse(g.proxy.JWT.JWKS); err == nil && address.Host != "" {
		return address
	}
	return nil
}

// keysCluster leads to the identity provider. It is nil unless the keys are fetched.
func (g *generator) keysCluster() *clusterv3.Cluster {
	address := g.keysURL()
	if address == nil {
		return nil
	}
	host := address.Hostname()
	if address.Scheme == "http" {
		return g.dnsCluster(keysClusterName, net.JoinHostPort(host, cmp.Or(address.Port(), "80")))
	}
	name := &tlsv3.SubjectAltNameMatcher{SanType: tlsv3.SubjectAltNameMatcher_DNS, Matcher: &matcherv3.StringMatcher{MatchPattern: &matcherv3.StringMatcher_Exact{Exact: host}}}
	if net.ParseIP(host) != nil {
		name.SanType = tlsv3.SubjectAltNameMatcher_IP_ADDRESS
	}
	cluster := g.dnsCluster(keysClusterName, net.JoinHostPort(host, cmp.Or(address.Port(), "443")))
	cluster.TransportSocket = &corev3.TransportSocket{Name: "envoy.transport_sockets.tls", ConfigType: &corev3.TransportSocket_TypedConfig{
		TypedConfig: g.pack(&tlsv3.UpstreamTlsContext{Sni: host, CommonTlsContext: &tlsv3.CommonTlsContext{
			// Envoy stops at 1.2 as a client, which some providers have turned off.
			TlsParams: &tlsv3.TlsParameters{TlsMaximumProtocolVersion: tlsv3.TlsParameters_TLSv1_3},
			ValidationContextType: &tlsv3.CommonTlsContext_ValidationContext{ValidationContext: &tlsv3.CertificateValidationContext{
				TrustedCa:                 &corev3.DataSource{Specifier: &corev3.DataSource_Filename{Filename: cmp.Or(g.proxy.JWT.CA, systemCA)}},
				MatchTypedSubjectAltNames: []*tlsv3.SubjectAltNameMatcher{name},
			}},
		}}),
	}}
	return cluster
}
