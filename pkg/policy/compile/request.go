package compile

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/weir-rls/weir/pkg/policy"
)

const (
	maxTrustedHops = 16
	// maxCDNNetworks bounds a list that Envoy goes through for each request.
	maxCDNNetworks = 1000
	// maxBodyKiB is the buffer that Envoy gives an HTTP/2 stream.
	maxBodyKiB = 16 << 10
	maxFlood   = 1_000_000
)

// token is the name of a header, a cookie or a method.
var token = regexp.MustCompile("^[\\w!#$%&'*+.^`|~-]+$")

func (c *compiler) compileRequest(n *yaml.Node) {
	if n == nil {
		return
	}
	if earlier := c.domain.Request; earlier != nil {
		c.errorf(n, "request is given at %s already; keep it in one file", earlier.Pos)
	}
	f := c.fields(n, "request", "trusted_hops", "cdn", "jwt", "attributes", "actions", "max_body_kib", "flood")
	request := &policy.Request{
		Pos:         c.pos(n),
		TrustedHops: c.integer(f.get("trusted_hops"), "trusted_hops", 0, maxTrustedHops, 0),
		CDN:         c.cdn(f.get("cdn")),
		JWT:         c.jwt(f.get("jwt")),
		Attributes:  c.sources(f.get("attributes")),
		MaxBody:     c.integer(f.get("max_body_kib"), "max_body_kib", 1, maxBodyKiB, policy.DefaultMaxBody>>10) << 10,
	}
	if flood := f.get("flood"); flood == nil || !strings.EqualFold(flood.Value, "false") {
		request.Flood = c.integer(flood, "flood, unless it is false,", 1, maxFlood, policy.DefaultFlood)
	}
	for _, entry := range c.pairs(f.get("actions"), "actions", false) {
		request.Actions = append(request.Actions, c.action(entry, request))
	}
	c.domain.Request = request
}

func (c *compiler) cdn(n *yaml.Node) *policy.CDN {
	if n == nil {
		return nil
	}
	f := c.fields(n, "cdn", "header", "networks")
	cdn := &policy.CDN{Header: strings.ToLower(c.token(c.require(n, f, "header", "cf-connecting-ip"), "header"))}
	cdn.Networks = policy.NetworkSet(c.networks(c.some(c.require(n, f, "networks", "[192.0.2.0/24]"), "networks"))).Prefixes()
	if len(cdn.Networks) > maxCDNNetworks {
		c.errorf(n, "a CDN has more than %d networks; list only those that connect to you", maxCDNNetworks)
	}
	return cdn
}

func (c *compiler) jwt(n *yaml.Node) *policy.JWT {
	if n == nil {
		return nil
	}
	f := c.fields(n, "jwt", "issuer", "jwks", "audiences", "cookie", "ca", "required")
	jwt := &policy.JWT{
		Issuer:   c.filled(c.require(n, f, "issuer", "https://id.example.com"), "issuer"),
		JWKS:     c.filled(c.require(n, f, "jwks", "https://id.example.com/jwks.json"), "jwks"),
		CA:       c.filled(f.get("ca"), "ca"),
		Cookie:   c.token(f.get("cookie"), "cookie"),
		Required: c.boolean(f.get("required"), "required", false),
	}
	for _, item := range c.some(f.get("audiences"), "audiences") {
		jwt.Audiences = append(jwt.Audiences, c.filled(item, "audiences"))
	}
	if strings.Contains(jwt.JWKS, "://") {
		if address, err := url.Parse(jwt.JWKS); err != nil || address.Hostname() == "" || address.Scheme != "https" && address.Scheme != "http" {
			c.errorf(f.get("jwks"), "jwks must be an https URL, or the path of a file")
		}
	}
	return jwt
}

func (c *compiler) action(entry pair, request *policy.Request) *policy.Action {
	f := c.fields(cmp.Or(entry.value, entry.key), "an action", "method", "host", "path", "attributes", "without", "failed", "succeeded", "llm")
	action := &policy.Action{Name: c.plainName(entry.key, "an action"), Attributes: c.sources(f.get("attributes"))}
	for _, item := range c.some(f.get("method"), "method") {
		action.Methods = append(action.Methods, strings.ToUpper(c.token(item, "method")))
	}
	// Servers answer a HEAD by doing the work of a GET.
	if slices.Contains(action.Methods, "GET") && !slices.Contains(action.Methods, "HEAD") {
		action.Methods = append(action.Methods, "HEAD")
	}
	for _, item := range c.some(f.get("host"), "host") {
		host := strings.TrimSuffix(strings.ToLower(c.filled(item, "host")), ".")
		if strings.ContainsAny(host, ":/, ") {
			c.errorf(item, "host must be a name with no port or http://, such as shop.example.com or \"*.example.com\"")
		}
		action.Hosts = append(action.Hosts, host)
	}
	for _, item := range c.some(f.get("path"), "path") {
		path := c.filled(item, "path")
		if !strings.HasPrefix(path, "/") || strings.ContainsAny(path, "?#{") || strings.Contains(path, ", ") {
			c.errorf(item, "path must start with / and have no query; write a star for any text, as in \"/users/*/export\", and several paths as a list")
		}
		action.Paths = append(action.Paths, policy.NewPathPattern(path))
	}
	action.Failed = c.statuses(f.get("failed"), "failed", nil)
	action.Succeeded = c.statuses(f.get("succeeded"), "succeeded", action.Failed)
	action.Without = c.without(f.get("without"), action, request)
	c.compileLLM(f.get("llm"), action, request)
	return action
}

func (c *compiler) statuses(n *yaml.Node, what string, failed []int) (statuses []int) {
	for _, item := range c.some(n, what) {
		switch status := c.integer(item, "a status in "+what, 200, 599, 0); {
		case status == 429:
			c.errorf(item, "Weir's own refusals are 429, and would be reported as %s; leave it out", what)
		case slices.Contains(failed, status):
			c.errorf(item, "%d is in failed too; keep it in one of them", status)
		case !slices.Contains(statuses, status):
			statuses = append(statuses, status)
		}
	}
	return statuses
}

// without also lists the attributes that the action reads in its own way.
func (c *compiler) without(n *yaml.Node, action *policy.Action, request *policy.Request) (names []string) {
	var common []string
	for _, source := range request.Attributes {
		common = append(common, source.Attribute)
	}
	for _, item := range c.some(n, "without") {
		if names = append(names, c.text(item, "without")); !slices.Contains(common, item.Value) {
			c.errorf(item, "without names %q, which request.attributes does not have; correct it, or remove it", item.Value)
		}
	}
	for _, source := range action.Attributes {
		if slices.Contains(common, source.Attribute) && !slices.Contains(names, source.Attribute) {
			names = append(names, source.Attribute)
		}
	}
	return names
}

// some reads one value or a list, which must not be empty.
func (c *compiler) some(n *yaml.Node, what string) []*yaml.Node {
	if n != nil && n.Kind == yaml.SequenceNode && len(n.Content) == 0 {
		c.errorf(n, "%s is empty; fill it in, or remove it", what)
	}
	return c.oneOrMany(n)
}

// filled reads text that must not be empty, unless it is absent.
func (c *compiler) filled(n *yaml.Node, what string) string {
	if n == nil {
		return ""
	}
	if n.Kind == yaml.ScalarNode && strings.TrimSpace(n.Value) == "" {
		c.errorf(n, "%s is empty; fill it in, or remove it", what)
	}
	return strings.TrimSpace(c.literal(n, what))
}

func (c *compiler) token(n *yaml.Node, what string) string {
	text := c.filled(n, what)
	if text != "" && !token.MatchString(text) {
		c.errorf(n, "%s cannot be %q; give one name, with no spaces, commas or colons", what, text)
	}
	return text
}
