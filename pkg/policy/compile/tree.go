package compile

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/policy"
)

// treePairs reads a mapping as envoyproxy/ratelimit's YAML library does, by applying each entry in
// turn. So the last of a repeated key wins, also when << brings it, and a second rate_limit or
// metadata adds to the first.
func (c *compiler) treePairs(n *yaml.Node, what string) fields {
	if n == nil || n.Kind != yaml.MappingNode {
		return c.pairs(n, what, true)
	}
	entries := make(fields, 0, len(n.Content)/2)
	// written holds the keys that the mapping has itself, and not by way of <<.
	written := map[string]*yaml.Node{}
	places := map[string]int{}
	apply := func(entry pair, at *yaml.Node) {
		name := entry.key.Value
		place, repeated := places[name]
		if !repeated {
			places[name], entries = len(entries), append(entries, entry)
			return
		}
		if first := written[name]; first != nil && at == entry.key {
			c.warnf(at, "%q is given twice, and replaces line %d; remove one", name, first.Line)
		} else if first != nil {
			c.warnf(at, "<< replaces the %q of line %d, since it comes later; put << first", name, first.Line)
		}
		if name == "rate_limit" || name == "metadata" {
			entry.value = overlay(entries[place].value, entry.value)
		}
		entries[place] = entry
	}
	for i := 0; i < len(n.Content); i += 2 {
		key, value := cmp.Or(n.Content[i].Alias, n.Content[i]), resolve(n.Content[i+1])
		switch {
		case key.Kind != yaml.ScalarNode:
			c.errorf(key, "a key in %s must be plain text", what)
		case key.Value == "<<" && key.Style == 0:
			for _, source := range slices.Backward(c.oneOrMany(value)) {
				for _, entry := range c.treePairs(source, "what << merges") {
					apply(entry, key)
				}
			}
		default:
			apply(pair{key, value}, key)
			written[key.Value] = key
		}
	}
	return entries
}

// overlay makes a mapping with the entries of top over those of base. Unless both are mappings, top wins whole.
func overlay(base, top *yaml.Node) *yaml.Node {
	if base == nil || top == nil || base.Kind != yaml.MappingNode || top.Kind != yaml.MappingNode {
		return top
	}
	both := *top
	both.Content = append([]*yaml.Node{{Kind: yaml.ScalarNode, Value: "<<", Line: top.Line, Column: top.Column}, base}, top.Content...)
	return &both
}

// treeFields reads a mapping as envoyproxy/ratelimit does: a null is no value, and a key that belongs
// at another level is ignored.
func (c *compiler) treeFields(n *yaml.Node, what string, known ...string) fields {
	entries := c.treePairs(n, what)
	for _, entry := range entries {
		if slices.Contains(known, entry.key.Value) {
			continue
		}
		switch entry.key.Value {
		case "name":
			// Files made from xDS resources carry a name at the top, which means nothing here.
			if !slices.Contains(known, "domain") {
				c.warnf(entry.key, "name is ignored here; it belongs in rate_limit")
			}
		case "domain":
			c.warnf(entry.key, "domain is ignored here; it belongs at the top of the file")
		case "unit", "requests_per_unit", "unlimited", "replaces":
			c.warnf(entry.key, "%s is ignored here; it belongs in rate_limit", entry.key.Value)
		case "key", "value", "descriptors", "rate_limit", "shadow_mode", "quota_mode", "detailed_metric", "value_to_metric", "share_threshold", "metadata":
			c.warnf(entry.key, "%s is ignored here; it belongs in a descriptor, beside key", entry.key.Value)
		default:
			c.unknownField(entry.key, what, known)
		}
	}
	return entries
}

func (c *compiler) compileTree(parent *policy.Node, n *yaml.Node) {
	for _, item := range c.list(n, "descriptors") {
		f := c.treeFields(item, "a descriptor", "key", "value", "rate_limit", "descriptors",
			"shadow_mode", "quota_mode", "detailed_metric", "value_to_metric", "share_threshold", "metadata")
		flag := func(name string) bool { return c.boolean(f.get(name), name, false) }
		node := &policy.Node{
			Key: c.entryText(f, "key"), Value: c.entryText(f, "value"), Pos: c.pos(item), Parent: parent,
			ShareThreshold: flag("share_threshold"), DetailedMetric: flag("detailed_metric"), ValueToMetric: flag("value_to_metric"),
		}
		if node.Key == "" {
			if item.Kind == yaml.MappingNode {
				c.errorf(item, "key is missing; add the one that Envoy sends, as in key: remote_address")
			}
		} else if twin := parent.Add(node); twin != nil {
			c.errorf(item, "%s is defined at %s already; join the two", node.Path(), twin.Pos)
		}
		if node.ShareThreshold && !node.Wildcard() {
			c.errorf(f.key("share_threshold"), "share_threshold needs a value with a *; add one, or remove it")
		}
		limit := c.domain.NewTreeRule(node)
		limit.Shadow, limit.Metadata = flag("shadow_mode"), c.metadata(f.get("metadata"))
		limit.Tree.QuotaMode = flag("quota_mode")
		limit.Alternative = limit.Alternative || limit.Tree.QuotaMode
		if rateLimit := f.get("rate_limit"); rateLimit != nil {
			node.Limit = limit
			c.compileRule(rateLimit, limit)
		}
		c.compileTree(node, f.get("descriptors"))
	}
}

// entryText reads a descriptor's key or value, which a program that writes YAML may have put in base64.
func (c *compiler) entryText(f fields, name string) string {
	n := f.get(name)
	text := c.text(n, name)
	if n != nil && n.Tag == "!!binary" && n.Decode(&text) != nil {
		c.errorf(n, "%s is marked !!binary, but is not base64", name)
	}
	return text
}

func (c *compiler) compileRule(n *yaml.Node, limit *policy.Limit) {
	rule := limit.Tree
	f := c.treeFields(n, "rate_limit", "unit", "requests_per_unit", "unlimited", "name", "replaces",
		"algorithm", "burst", "weight", "escalate", "charge", "on_store_failure")
	limit.StatusName, rule.Unlimited = c.text(f.get("name"), "name"), c.boolean(f.get("unlimited"), "unlimited", false)
	limit.ForcesStatedHits = c.word(f.get("charge"), "charge", "admitted", "always") != "admitted"
	for _, item := range c.list(f.get("replaces"), "replaces") {
		name := c.text(c.treeFields(item, "an item of replaces", "name").get("name"), "name")
		if name == "" || name == limit.StatusName {
			c.errorf(item, "replaces must name another rule, as in - name: general")
		}
		rule.Replaces = append(rule.Replaces, name)
	}

	// The name goes into replies, and Envoy drops a reply that is not UTF-8. A key or value may hold any bytes.
	limit.Name, limit.Pos = cmp.Or(limit.StatusName, strings.ToValidUTF8(rule.Node.Path(), "\uFFFD")), c.pos(n)
	limit.Quota = algorithm.Hits(c.requestsPerUnit(f.get("requests_per_unit")))
	unit := f.get("unit")
	window, valid := policy.UnitWindow(strings.ToLower(strings.TrimSpace(c.text(unit, "unit"))))
	switch units := policy.Units(); {
	case rule.Unlimited && valid:
		c.errorf(unit, "an unlimited rule has no unit; remove one of them")
	case rule.Unlimited || valid:
	case unit == nil:
		c.errorf(n, "unit is missing; %s", policy.Choices("", units))
	default:
		c.word(unit, "unit", units...)
	}
	c.compileCounting(limit, f, algorithm.FixedWindow)
	if limit.Rule.Window = window; limit.Rule.Kind != algorithm.FixedWindow {
		// Only a fixed window follows the calendar. The others take its nominal length.
		limit.Rule.Window = algorithm.Window{Length: window.Length}
	}
	c.register(limit)
}

// requestsPerUnit reads YAML 1.1's integers, so 010 is eight and 0x10 sixteen, as they are for envoyproxy/ratelimit.
func (c *compiler) requestsPerUnit(n *yaml.Node) float64 {
	if n != nil {
		if number, err := strconv.ParseUint(strings.ReplaceAll(n.Value, "_", ""), 0, 32); err == nil {
			return float64(number)
		}
	}
	return float64(c.integer(n, "requests_per_unit", 0, math.MaxUint32, 0))
}

func (c *compiler) metadata(n *yaml.Node) json.RawMessage {
	if len(c.pairs(n, "metadata", true)) == 0 {
		return nil
	}
	text, _ := json.Marshal(c.jsonValue(n)) // every value that jsonValue gives can be marshalled
	return text
}

// jsonValue reads YAML as what encoding/json takes, with scalars as in YAML 1.1.
func (c *compiler) jsonValue(n *yaml.Node) any {
	var truth bool
	var number float64
	switch {
	case n == nil:
		return nil
	case n.Kind == yaml.MappingNode:
		object := map[string]any{}
		for _, entry := range c.pairs(n, "metadata", true) {
			object[entry.key.Value] = c.jsonValue(entry.value)
		}
		return object
	case n.Kind == yaml.SequenceNode:
		items := make([]any, len(n.Content))
		for i, item := range n.Content {
			items[i] = c.jsonValue(resolve(item))
		}
		return items
	case n.Style == 0 && n.Decode(&truth) == nil:
		return truth
	case n.Style == 0 && n.Decode(&number) == nil && !math.IsNaN(number) && !math.IsInf(number, 0):
		return number
	default:
		return n.Value
	}
}
