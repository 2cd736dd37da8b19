package traffic

import (
	"cmp"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/weir-rls/weir/pkg/policy"
)

// Known lists the fields of a log that policies can use, for Options. A policy may be nil.
func Known(policies ...*policy.Policy) []string {
	names := []string{Address, Method, Path, UserAgent, forwardedFor, authority, requestLine, status, policy.ActionKey}
	for _, p := range policies {
		if p == nil {
			continue
		}
		for _, domain := range p.Domains {
			names = slices.Concat(names, domain.AttrNames(), domain.TreeKeys())
			for _, name := range NewProxy(domain).fields {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Proxy makes of a logged request what Envoy would have sent, going by a domain's request: section.
type Proxy struct {
	// request is the zero value, and configured false, for a domain without the section.
	request    policy.Request
	configured bool
	// implied lists the parts of the request that the limits read as attributes.
	implied []string
	// fields gives a log's name for each header, claim or cookie that the section reads.
	fields map[string]string
}

// NewProxy takes a nil domain for one that the policy lacks.
func NewProxy(domain *policy.Domain) *Proxy {
	if domain == nil || domain.Request == nil {
		return new(Proxy)
	}
	p := &Proxy{request: *domain.Request, configured: true, implied: domain.Proxy().Implied, fields: map[string]string{}}
	for _, source := range p.request.AllSources() {
		if source.Kind == policy.FromHeader || source.Kind == policy.FromClaim || source.Kind == policy.FromCookie {
			for _, name := range source.Names {
				p.fields[name] = fieldName(name)
			}
		}
	}
	if cdn := p.request.CDN; cdn != nil {
		p.fields[cdn.Header] = fieldName(cdn.Header)
	}
	return p
}

// Sent is what a proxy sends for one request. It can be used again, which keeps its memory.
type Sent struct {
	Attributes []policy.Entry
	// Reports names the reports that follow if the request is admitted.
	Reports []string
	// Forwarded is set if X-Forwarded-For names an address before the one that was taken for the client's.
	Forwarded bool
}

// Value gives the first value of an attribute, or "".
func (s *Sent) Value(name string) string { return valueOf(s.Attributes, name) }

// replace leaves an attribute with one value, or with none for an empty one.
func (s *Sent) replace(name, value string) {
	s.Attributes = slices.DeleteFunc(s.Attributes, func(entry policy.Entry) bool { return entry.Key == name })
	if value != "" {
		s.Attributes = append(s.Attributes, policy.Entry{Key: name, Value: value})
	}
}

// Read fills in what is sent. A value that the line gives under an attribute's own name is kept.
func (p *Proxy) Read(e *Event, s *Sent) {
	s.Attributes, s.Reports, s.Forwarded = append(s.Attributes[:0], e.Attributes...), s.Reports[:0], false
	if line := e.Value(requestLine); line != "" && e.Value(Path) == "" && !e.Explicit {
		method, path := splitRequest(line)
		s.Attributes = append(s.Attributes, policy.Entry{Key: Method, Value: method}, policy.Entry{Key: Path, Value: path})
	}
	p.readClient(e, s)
	if !p.configured {
		return
	}
	path := s.Value(Path)
	actions := p.readActions(e, s, path)
	given := s.Attributes
	add := func(key, value string) {
		if value != "" && !hasKey(given, key) {
			s.Attributes = append(s.Attributes, policy.Entry{Key: key, Value: value})
		}
	}
	for _, entry := range p.request.Entries(actions, path) {
		// With no path, nothing shows that the request was a page.
		if entry.Key != policy.ActionKey || path != "" {
			add(entry.Key, entry.Value)
		}
	}
	for _, source := range p.request.Sources(actions) {
		for _, name := range source.Names {
			if source.Kind == policy.FromField {
				for _, value := range queryOf(path)[name] {
					add(source.Attribute, value)
				}
			} else if field, logged := p.fields[name]; logged {
				add(source.Attribute, e.Value(field))
			}
		}
	}
	for _, action := range actions {
		if report := action.Report(e.Status); report != "" {
			s.Reports = append(s.Reports, report)
		}
	}
	for _, key := range p.implied {
		switch key {
		case policy.PathKey:
			bare, _, _ := strings.Cut(path, "?")
			s.replace(key, bare)
		case policy.HostKey:
			s.replace(key, strings.ToLower(hostOf(cmp.Or(e.Value(key), e.Value(authority)))))
		}
	}
}

// readActions prefers the policy's reading of the path to an action in the log, which an older policy may have given.
func (p *Proxy) readActions(e *Event, s *Sent, path string) []*policy.Action {
	logged, method := e.Value(policy.ActionKey), s.Value(Method)
	named := slices.IndexFunc(p.request.Actions, func(a *policy.Action) bool { return a.Name == logged })
	if path == "" || logged != "" && (e.Explicit || method == "") {
		return p.request.Actions[max(named, 0) : named+1]
	}
	actions := p.request.Match(cmp.Or(method, "GET"), e.Value(authority), path)
	if len(actions) > 0 || named >= 0 {
		s.replace(policy.ActionKey, "")
	}
	return actions
}

func queryOf(path string) url.Values {
	_, query, _ := strings.Cut(path, "?")
	values, _ := url.ParseQuery(query) // it keeps the pairs that are well formed
	return values
}

// readClient settles the address. Envoy's logs end X-Forwarded-For with the peer, and nginx's give the two apart.
func (p *Proxy) readClient(e *Event, s *Sent) {
	peer, hops := e.Value(Address), e.Value(forwardedFor)
	if strings.Contains(peer, ",") {
		peer, hops = "", peer
	}
	if hops == "" && p.request.CDN == nil {
		if !e.Explicit && strings.Contains(peer, ":") {
			s.replace(Address, hostOf(peer))
		}
		return
	}
	list := strings.Split(strings.ReplaceAll(hops, " ", ""), ",")
	last := len(list) - 1
	switch at := slices.Index(list, hostOf(peer)); {
	// The proxy has read the header already. Envoy then logs port 0.
	case at >= 0 && at < last && peer != "", strings.HasSuffix(peer, ":0") && at >= 0:
		s.replace(Address, hostOf(peer))
		return
	case peer == "" || at == last:
		peer, hops = list[last], strings.Join(list[:last], ",")
	}
	var named string
	if cdn := p.request.CDN; cdn != nil {
		named = e.Value(p.fields[cdn.Header])
	}
	client := p.request.Client(peer, hops, named)
	s.Forwarded = list[0] != "" && list[0] != client
	s.replace(Address, client)
}

func hostOf(address string) string {
	if host, _, err := net.SplitHostPort(address); err == nil {
		return host
	}
	return address
}
