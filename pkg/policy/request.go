package policy

import (
	"net/netip"
	"slices"
	"strings"
)

// What a proxy that was configured from a Request sends, beside the attributes that it names.
const (
	// ActionKey holds the request's action. PageAction is that of a request that matches none.
	ActionKey  = "action"
	PageAction = "page"
	// FingerprintKey holds the Fingerprint that the proxy was configured from.
	FingerprintKey = "weir_config"
	// Missing stands for a field that a request left out, so that all such requests share a counter.
	Missing = "(missing)"
	// Unreadable stands for a value that a request may have hidden. It could be any, so it gets the
	// strictest reading of each rule.
	Unreadable = "(unreadable)"
)

// IsStandIn reports whether a value is Missing or Unreadable.
func IsStandIn(value string) bool { return value == Missing || value == Unreadable }

// Request says how a proxy turns an HTTP request into a call. `weir envoy` configures Envoy from it,
// and its methods give the same answers for a line of an access log.
type Request struct {
	Pos Pos `json:"-"`
	// TrustedHops is how many proxies before Envoy each append to X-Forwarded-For.
	TrustedHops int
	// CDN and JWT are nil unless the policy has them.
	CDN *CDN
	JWT *JWT
	// Attributes are read from every request.
	Attributes []Source
	Actions    []*Action
	// MaxBody is the longest body that is read, in bytes.
	MaxBody int
	// Flood is how many requests a second from one address may pass when Weir cannot answer. 0 is any number.
	Flood int
}

// CDN names the client in a header, which is believed only from its networks.
type CDN struct {
	Header   string
	Networks []netip.Prefix
}

// JWT says which tokens Envoy verifies.
type JWT struct {
	Issuer    string
	Audiences []string
	// JWKS is a URL, or a file's path from the policy's directory. CA is the proxy's file of authorities for the URL.
	JWKS, CA string
	// Cookie holds the token where the Authorization header does not.
	Cookie string
	// Required refuses a request that has no valid token.
	Required bool
}

// SourceKind is a part of a request.
type SourceKind string

// The kinds of source, as a policy spells them.
const (
	FromClaim    SourceKind = "claim"
	FromHeader   SourceKind = "header"
	FromCookie   SourceKind = "cookie"
	FromMetadata SourceKind = "metadata"
	FromPeer     SourceKind = "peer"
	FromSegment  SourceKind = "segment"
	FromQuery    SourceKind = "query"
	FromField    SourceKind = "field"
	FromBody     SourceKind = "body"
	FromValue    SourceKind = "value"
)

// FromLLM is an estimate that an action's llm: implies. Its name is one of EstimateKeys.
const FromLLM SourceKind = "llm"

// Source says where one attribute comes from.
type Source struct {
	Attribute string
	Kind      SourceKind
	// Names holds what the policy gives for the kind. Each adds its values.
	Names []string
}

// Action is a kind of request. An empty list of methods, hosts or paths matches any.
type Action struct {
	Name    string
	Methods []string
	// Hosts are globs in lower case.
	Hosts []string
	Paths []PathPattern
	// Attributes are read beside the Request's own, and Without names those of them that are not.
	Attributes []Source
	Without    []string
	// Failed and Succeeded list the statuses that make FailureReport and SuccessReport.
	Failed, Succeeded []int
	// LLM is set if the action leads to a model, whose tokens are then estimated and reported.
	LLM LLM
}

// The names of an action's reports start with these.
const (
	FailedPrefix    = "failed_"
	SucceededPrefix = "succeeded_"
)

// FailureReport is the name of the report that a status in Failed makes.
func (a *Action) FailureReport() string { return FailedPrefix + a.Name }

// SuccessReport is the name of the report that a status in Succeeded makes.
func (a *Action) SuccessReport() string { return SucceededPrefix + a.Name }

// Reported lists the statuses that make a report.
func (a *Action) Reported() []int { return slices.Concat(a.Failed, a.Succeeded) }

// Report gives the report that an admitted request makes when it is answered with a status, or "".
func (a *Action) Report(status int) string {
	switch {
	case slices.Contains(a.Failed, status):
		return a.FailureReport()
	case slices.Contains(a.Succeeded, status):
		return a.SuccessReport()
	default:
		return ""
	}
}

// Match gives the actions of a request, whose target may have a query. A page has none. There are two
// only where servers disagree on what the path means, and then the request counts as both.
func (r *Request) Match(method, host, target string) (actions []*Action) {
	host = hostName(host)
	for _, segments := range pathReadings(target) {
		at := slices.IndexFunc(r.Actions, func(a *Action) bool { return a.matches(method, host, segments) })
		if at >= 0 && !slices.Contains(actions, r.Actions[at]) {
			actions = append(actions, r.Actions[at])
		}
	}
	return actions
}

func (a *Action) matches(method, host string, segments []string) bool {
	return (a.Methods == nil || slices.Contains(a.Methods, strings.ToUpper(method))) &&
		(a.Hosts == nil || slices.ContainsFunc(a.Hosts, func(pattern string) bool { return fits(pattern, host) })) &&
		(a.Paths == nil || slices.ContainsFunc(a.Paths, func(pattern PathPattern) bool { return pattern.matches(segments) }))
}

// hostName drops the port and the root's dot.
func hostName(host string) string {
	if at := strings.LastIndexByte(host, ':'); at > strings.LastIndexByte(host, ']') {
		host = host[:at]
	}
	return lowerASCII(strings.TrimSuffix(host, "."))
}

// Sources lists where the attributes of a request with these actions come from.
func (r *Request) Sources(actions []*Action) []Source {
	sources := slices.Clone(r.Attributes)
	for _, action := range actions {
		sources = slices.DeleteFunc(sources, func(s Source) bool { return slices.Contains(action.Without, s.Attribute) })
	}
	for _, action := range actions {
		sources = append(sources, action.Attributes...)
	}
	return sources
}

// Client gives the client's address. The peer is the other end of the connection, forwardedFor is
// X-Forwarded-For as the peer sent it, and cdn is the value of the CDN's header.
func (r *Request) Client(peer, forwardedFor, cdn string) string {
	client, valid := ParseAddr(peer)
	if hops := strings.Split(forwardedFor, ","); r.TrustedHops > 0 && r.TrustedHops <= len(hops) {
		if addr, named := ParseAddr(strings.TrimSpace(hops[len(hops)-r.TrustedHops])); named {
			client, valid = addr, true
		}
	}
	if !valid {
		return peer
	}
	if r.CDN != nil && slices.ContainsFunc(r.CDN.Networks, func(network netip.Prefix) bool { return network.Contains(client) }) {
		if addr, named := ParseAddr(strings.TrimSpace(cdn)); named {
			client = addr
		}
	}
	return client.String()
}
