package envoyconfig

import (
	"embed"
	"encoding/hex"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"go4.org/netipx"

	"github.com/weir-rls/weir/pkg/policy"
)

//go:embed lua/*.lua
var luaFiles embed.FS

// script is the policy as a Lua table, and then those files that it needs. Each may use the locals of those before it.
func (g *generator) script() string {
	var script strings.Builder
	script.WriteString(g.policyTable())
	for _, file := range []struct {
		name   string
		needed bool
	}{
		{"readers", true},
		{"actions", g.matchesPaths()},
		{"cookies", g.reads(policy.FromCookie, fromPasses)},
		{"verified", g.reads(policy.FromClaim, policy.FromMetadata, policy.FromPeer)},
		{"address", g.findsClient()},
		{"fields", g.reads(policy.FromQuery, policy.FromField, policy.FromLLM)},
		{"json", g.readsBodies()},
		{"multipart", g.reads(policy.FromField)},
		{"prompt", g.reads(policy.FromBody)},
		{"body", g.readsBodies()},
		{"usage", g.proxy.HasLLM()},
		{"estimate", g.proxy.HasLLM()},
		{"request", true},
	} {
		if file.needed {
			code, err := luaFiles.ReadFile("lua/" + file.name + ".lua")
			g.fail(err)
			fmt.Fprintf(&script, "\n---- %s\n\n%s", file.name, code)
		}
	}
	return script.String()
}

func (g *generator) matchesPaths() bool {
	return len(g.proxy.Actions) > 0 || g.reads(policy.FromSegment)
}

// policyTable is the only Lua that holds text from the policy, all of it in quoted strings.
func (g *generator) policyTable() string {
	p := g.proxy
	lines := []string{
		fmt.Sprintf("page = %s, missing = %s, unreadable = %s", quote(policy.PageAction), quote(policy.Missing), quote(policy.Unreadable)),
		fmt.Sprintf("max_values = %d, max_body = %d", maxValues, p.MaxBody),
		"strip = " + table(each(g.strippedHeaders(), quote)...),
	}
	if p.JWT != nil {
		lines = append(lines, "issuer = "+quote(p.JWT.Issuer))
	}
	if g.Sidecar {
		lines = append(lines, "sidecar = true")
	}
	if p.TrustedHops > 0 {
		lines = append(lines, fmt.Sprintf("trusted_hops = %d", p.TrustedHops))
	}
	if p.CDN != nil {
		lines = append(lines, "cdn_header = "+quote(p.CDN.Header), "cdn_networks = "+block(each(p.CDN.Networks, luaRange)))
	}
	if g.reads(fromHost) || slices.ContainsFunc(p.Actions, func(a *policy.Action) bool { return a.Hosts != nil }) {
		lines = append(lines, "reads_host = true")
	}
	lines = append(lines, "attributes = "+block(each(g.everyRequest(), luaSource)))
	if g.matchesPaths() {
		lines = append(lines, "actions = "+block(each(p.Actions, luaAction)))
	}
	return "local policy = " + block(lines) + "\n"
}

func luaAction(action *policy.Action) string {
	lines := []string{"name = " + quote(action.Name)}
	member := func(text string) string { return "[" + quote(text) + "] = true" }
	for _, field := range []struct {
		name  string
		items []string
	}{
		{"methods", each(action.Methods, member)},
		{"hosts", each(action.Hosts, luaGlob)},
		{"paths", each(action.Paths, luaPath)},
		{"without", each(action.Without, member)},
		{"attributes", each(action.Attributes, luaSource)},
	} {
		if len(field.items) > 0 {
			lines = append(lines, field.name+" = "+table(field.items...))
		}
	}
	if len(action.Reported()) > 0 {
		lines = append(lines, "reports = true")
	}
	if action.LLM != "" {
		lines = append(lines, "llm = "+quote(string(action.LLM)))
	}
	return block(lines)
}

func luaSource(source policy.Source) string {
	return table(append([]string{"attribute = " + quote(source.Attribute), "kind = " + quote(string(source.Kind))}, each(source.Names, quote)...)...)
}

func luaGlob(pattern string) string { return table(each(strings.Split(pattern, "*"), quote)...) }

func luaPath(pattern policy.PathPattern) string {
	items := each(pattern.Segments, luaGlob)
	if pattern.Open {
		items = append(items, "open = true")
	}
	return table(items...)
}

// luaRange gives a network's first and last addresses as 32 hex digits, which Lua can compare.
func luaRange(network netip.Prefix) string {
	first, last := network.Addr().As16(), netipx.PrefixLastIP(network).As16()
	return table(quote(hex.EncodeToString(first[:])), quote(hex.EncodeToString(last[:])), "cidr = "+quote(network.String()))
}

// quote makes a Lua string of any bytes.
func quote(text string) string {
	quoted := []byte{'"'}
	for _, b := range []byte(text) {
		if b < ' ' || b > '~' || b == '"' || b == '\\' {
			quoted = fmt.Appendf(quoted, `\%03d`, b)
		} else {
			quoted = append(quoted, b)
		}
	}
	return string(append(quoted, '"'))
}

func table(items ...string) string { return "{" + strings.Join(items, ", ") + "}" }

// block is a table with an item on each line.
func block(items []string) string {
	if len(items) == 0 {
		return "{}"
	}
	return strings.ReplaceAll("{\n"+strings.Join(items, ",\n"), "\n", "\n  ") + ",\n}"
}

func each[T, U any](items []T, convert func(T) U) (converted []U) {
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return converted
}
