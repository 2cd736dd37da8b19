package compile

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/weir-rls/weir/pkg/policy"
)

const (
	maxSources = 64
	maxSegment = 64
)

// plainName is safe as a metadata key, and inside Envoy's format strings and expressions.
var plainName = regexp.MustCompile(`^[A-Za-z_][\w-]{0,63}$`)

func (c *compiler) plainName(n *yaml.Node, what string) string {
	if !plainName.MatchString(n.Value) {
		c.errorf(n, "%s cannot be named %q; start with a letter, and use at most 64 letters, digits, - and _", what, n.Value)
	}
	return n.Value
}

func (c *compiler) sources(n *yaml.Node) (sources []policy.Source) {
	entries := c.pairs(n, "attributes", false)
	if len(entries) > maxSources {
		c.errorf(n, "more than %d attributes; read fewer", maxSources)
		return nil
	}
	reserved := []string{policy.ActionKey, policy.FingerprintKey, policy.HoldKey, policy.HoldIDKey, policy.StatusKey, policy.PartialKey}
	for _, attr := range []policy.Attr{policy.RemoteAddress, policy.Report, policy.Cookie, policy.Method, policy.Accept} {
		reserved = append(reserved, c.domain.AttrName(attr))
	}
	for _, entry := range entries {
		name := c.plainName(entry.key, "an attribute")
		if slices.Contains(reserved, name) {
			c.errorf(entry.key, "Envoy sends %s itself; give this attribute another name", name)
		}
		attr, source := c.domain.AddAttr(name), c.source(cmp.Or(entry.value, entry.key))
		if source.Attribute = name; source.Kind == policy.FromBody {
			c.domain.MakePrivate(attr)
		}
		sources = append(sources, source)
	}
	return sources
}

func (c *compiler) source(n *yaml.Node) (source policy.Source) {
	kinds := []string{"claim", "header", "cookie", "metadata", "peer", "segment", "query", "field", "body", "value"}
	f := c.fields(n, "an attribute of a request", kinds...)
	if len(f) != 1 {
		if n.Kind == yaml.MappingNode {
			c.errorf(n, "an attribute of a request needs exactly one of %s", strings.Join(kinds, ", "))
		}
		return source
	}
	source.Kind = policy.SourceKind(f[0].key.Value)
	for _, item := range c.some(f[0].value, f[0].key.Value) {
		source.Names = append(source.Names, c.sourceName(item, source.Kind))
	}
	return source
}

func (c *compiler) sourceName(n *yaml.Node, kind policy.SourceKind) string {
	what := string(kind)
	switch kind {
	case policy.FromHeader:
		// With the query, which is why it must be asked for by name.
		if n.Value == ":path" {
			return n.Value
		}
		return strings.ToLower(c.token(n, what))
	case policy.FromCookie:
		return c.token(n, what)
	case policy.FromPeer:
		return c.word(n, what, "uri", "dns", "subject")
	case policy.FromBody:
		return c.word(n, what, "prompt")
	case policy.FromSegment:
		return strconv.Itoa(c.integer(n, what, 1, maxSegment, 1))
	default:
		return c.filled(n, what)
	}
}
