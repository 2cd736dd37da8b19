package policy

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
)

// The defaults of request:.
const (
	DefaultMaxBody = 1 << 20
	DefaultFlood   = 100
)

// The attributes that a proxy sends if the rules use them and request: does not define them.
const (
	HostKey = "host"
	PathKey = "path"
	// ReturnKey holds where a visitor goes back to after the operator's own challenge.
	ReturnKey = "return_to"
)

// proxyRevision is raised when configuration that an earlier release printed no longer serves.
const proxyRevision = 1

// Proxy is all that a domain asks of the proxy in front of it. While that stays the same, so does the proxy's configuration.
type Proxy struct {
	Request
	// Implied lists those of HostKey, PathKey and ReturnKey that must be sent.
	Implied            []string
	Delays, Challenges bool
	// Headers lists those of OriginKey and LanguageKey that must be sent.
	Headers []string `json:",omitempty"`
	// Holds is set if the proxy must end holds, and Reserves if some are estimates.
	Holds, Reserves bool
}

// Proxy collects what the domain asks of its proxy. Without request:, every request is a page from its peer.
func (d *Domain) Proxy() *Proxy {
	proxy := &Proxy{Request: Request{MaxBody: DefaultMaxBody, Flood: DefaultFlood}}
	if d.Request != nil {
		proxy.Request = *d.Request
	}
	redirects := false
	for _, limit := range d.Limits {
		challenge := limit.Ladder.Challenge
		proxy.Delays = proxy.Delays || limit.Ladder.Delay != nil
		proxy.Challenges = proxy.Challenges || challenge != nil
		proxy.Holds, proxy.Reserves = proxy.Holds || limit.Hold != nil, proxy.Reserves || limit.Reserves()
		redirects = redirects || challenge != nil && challenge.URL != ""
	}
	for _, key := range []string{HostKey, PathKey, ReturnKey} {
		if _, used := d.Attr(key); (used || key == ReturnKey && redirects) && !proxy.Defines(key) {
			proxy.Implied = append(proxy.Implied, key)
		}
	}
	if d.Responses != nil {
		proxy.Headers = slices.DeleteFunc(d.Responses.Keys(), proxy.Defines)
	}
	return proxy
}

// AllSources lists the sources of every request's attributes, and then each action's.
func (r *Request) AllSources() []Source {
	sources := slices.Clone(r.Attributes)
	for _, action := range r.Actions {
		sources = append(sources, action.Attributes...)
	}
	return sources
}

// Defines reports whether any source gives an attribute.
func (r *Request) Defines(attribute string) bool {
	return slices.ContainsFunc(r.AllSources(), func(s Source) bool { return s.Attribute == attribute })
}

// Fingerprint is sent with each call, so that Weir can tell a proxy that was configured for another policy.
func (p *Proxy) Fingerprint() string {
	text, _ := json.Marshal(p) // text, numbers and networks always encode
	sum := sha256.Sum256(append(text, proxyRevision))
	return hex.EncodeToString(sum[:4])
}
