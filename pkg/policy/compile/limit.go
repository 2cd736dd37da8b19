package compile

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/store"
)

const (
	maxNameLength = 128
	maxFactor     = 1e15
)

func (c *compiler) compileLimit(n *yaml.Node) {
	f := c.fields(n, "a limit", "name", "when", "unless", "by", "limit", "per", "timezone", "algorithm", "burst",
		"weight", "scale", "distinct", "counts", "concurrent", "reserve", "hold_for", "escalate", "hidden", "shadow", "usage", "on_store_failure")
	limit := c.domain.NewLimit()
	limit.Pos, limit.Name = c.pos(n), c.limitName(c.require(n, f, "name", "account-budget"))
	limit.StatusName = limit.Name
	limit.When, limit.Unless = c.condition(f.get("when"), "when"), c.condition(f.get("unless"), "unless")
	limit.By = c.attrs(c.require(n, f, "by", "[account], or [] for one counter for everyone"), "by")
	limit.Scale = c.factor(f.get("scale"), "scale")
	limit.Hidden, limit.Shadow = c.boolean(f.get("hidden"), "hidden", false), c.boolean(f.get("shadow"), "shadow", false)
	if f.key("concurrent") != nil {
		c.compileConcurrent(limit, c.require(n, f, "concurrent", "2"), f)
	} else {
		c.compileRate(limit, n, f)
	}
	c.compileUsage(limit, f.get("usage"))
	c.domain.Limits = append(c.domain.Limits, limit)
	c.register(limit)
}

// compileRate reads a limit of so much in a period.
func (c *compiler) compileRate(limit *policy.Limit, n *yaml.Node, f fields) {
	limit.Quota = c.amount(c.require(n, f, "limit", "100"), "limit", 0)
	limit.Rule.Window = c.window(c.require(n, f, "per", "1m"), f.get("timezone"))
	limit.Counts = c.text(f.get("counts"), "counts")

	kind := algorithm.SlidingCounter
	if limit.Rule.Window.Period != "" {
		kind = algorithm.FixedWindow
	}
	c.compileCounting(limit, f, kind)
	if limit.Rule.Window.Period != "" && limit.Rule.Kind != algorithm.FixedWindow {
		c.errorf(f.get("algorithm"), "a calendar period takes fixed_window; for %s, write per: %s", limit.Rule.Kind, limit.Rule.Window.Length)
	}
	if distinct := f.get("distinct"); distinct != nil {
		c.compileDistinct(limit, distinct, f)
	}
	if f.key("reserve") != nil {
		c.compileReserve(limit, c.require(n, f, "reserve", "{from: max_tokens, default: 4096}"), f)
	} else if key := f.key("hold_for"); key != nil {
		c.errorf(key, "this limit holds nothing; add reserve, write concurrent in place of limit and per, or remove hold_for")
	}
}

// compileCounting reads the fields that a limit and a tree rule have in common.
func (c *compiler) compileCounting(limit *policy.Limit, f fields, kind algorithm.Kind) {
	kinds := []algorithm.Kind{algorithm.SlidingCounter, algorithm.TokenBucket, algorithm.SlidingLog, algorithm.FixedWindow}
	names := make([]string, len(kinds))
	for i, known := range kinds {
		names[i] = known.String()
	}
	if at := slices.Index(names, c.word(f.get("algorithm"), "algorithm", names...)); at >= 0 {
		kind = kinds[at]
	}
	limit.Rule.Kind = kind

	limit.Capacity = c.amount(f.get("burst"), "burst", limit.Quota)
	if f.get("burst") != nil && kind != algorithm.TokenBucket {
		c.errorf(f.key("burst"), "only a token bucket has a burst; add algorithm: token_bucket, or remove it")
	}
	limit.Weight = c.factor(f.get("weight"), "weight")
	onFailure := c.word(f.get("on_store_failure"), "on_store_failure", string(store.CountLocally), string(store.Allow), string(store.Refuse), string(store.Fail))
	limit.OnFailure = cmp.Or(store.OnFailure(onFailure), limit.OnFailure)
	if escalate := f.get("escalate"); escalate != nil {
		limit.Ladder = c.ladder(escalate, limit.Capacity)
	}
}

func (c *compiler) compileDistinct(limit *policy.Limit, n *yaml.Node, f fields) {
	limit.Distinct = c.attr(n, "distinct")
	switch {
	case limit.Rule.Kind == algorithm.TokenBucket:
		c.errorf(f.get("algorithm"), "a token bucket cannot count distinct values; remove algorithm")
	case f.get("weight") != nil:
		c.errorf(f.key("weight"), "each distinct value counts once; remove weight")
	case slices.Contains(limit.By, limit.Distinct):
		c.errorf(n, "each key would hold one value; remove %s from by", n.Value)
	case limit.Quota > algorithm.Hits(algorithm.MaxDistinct):
		c.errorf(f.get("limit"), "a distinct count holds at most %d values; lower the limit", algorithm.MaxDistinct)
	}
	if limit.Rule.Kind == algorithm.FixedWindow {
		limit.Rule.Kind = algorithm.FixedDistinct
	} else {
		limit.Rule.Kind = algorithm.SlidingDistinct
	}
}

// limitName reads a name, which must be safe in a header's quoted string.
func (c *compiler) limitName(n *yaml.Node) string {
	if n == nil {
		return ""
	}
	name := c.text(n, "name")
	unsafe := func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }
	if name == "" || len(name) > maxNameLength || strings.ContainsFunc(name, unsafe) {
		c.errorf(n, "a name goes into headers: use 1 to %d ASCII characters, with no quote or backslash", maxNameLength)
	} else if earlier, taken := c.names[limitName{c.domain.Name, name}]; taken {
		c.errorf(n, "the name %q is used at %s already; give each limit its own", name, earlier)
	} else {
		c.names[limitName{c.domain.Name, name}] = c.pos(n)
	}
	return name
}

func (c *compiler) amount(n *yaml.Node, what string, fallback algorithm.Amount) algorithm.Amount {
	if n == nil {
		return fallback
	}
	return algorithm.Hits(c.number(n, what, 0, algorithm.MaxLimit.Float(), 0))
}

func (c *compiler) window(per, timezone *yaml.Node) algorithm.Window {
	zone := c.zone(timezone, c.domain.Zone)
	unit := strings.ToLower(strings.TrimSpace(c.text(per, "per")))
	window, named := policy.UnitWindow(unit)
	if calendar, isPeriod := algorithm.Calendar(algorithm.Period(unit), zone); isPeriod {
		return calendar
	}
	if timezone != nil {
		c.errorf(timezone, "only a calendar period has a timezone; use per: day, week, month or year, or remove it")
	}
	if !named {
		window.Length = c.duration(per, "per", 1, algorithm.MaxWindow, algorithm.Second)
	}
	return window
}

func (c *compiler) attr(n *yaml.Node, what string) policy.Attr {
	name := c.literal(n, what)
	if n.Kind == yaml.ScalarNode && (name == "" || strings.Contains(name, ",")) {
		c.errorf(n, "%s needs an attribute's name; write several as a list, as in [account, device]", what)
	}
	return c.domain.AddAttr(name)
}

// attrs reads one name or a list. The result is nil only if the node is.
func (c *compiler) attrs(n *yaml.Node, what string) []policy.Attr {
	if n == nil {
		return nil
	}
	attrs := []policy.Attr{}
	for _, item := range c.oneOrMany(n) {
		if attr := c.attr(item, what); slices.Contains(attrs, attr) {
			c.errorf(item, "%s names %s twice; remove one", what, item.Value)
		} else {
			attrs = append(attrs, attr)
		}
	}
	return attrs
}

func (c *compiler) conditions(n *yaml.Node, what string) []policy.Condition {
	var conditions []policy.Condition
	for _, item := range c.oneOrMany(n) {
		if item.Kind == yaml.MappingNode && len(item.Content) == 0 {
			c.errorf(item, "this would match every call; name an attribute, as in {remote_address: 192.0.2.0/24}")
		}
		conditions = append(conditions, c.condition(item, "an item of "+what))
	}
	return conditions
}

func (c *compiler) condition(n *yaml.Node, what string) policy.Condition {
	var condition policy.Condition
	for _, entry := range c.pairs(n, what, false) {
		condition = append(condition, policy.NewClause(c.attr(entry.key, what), c.patterns(entry)))
	}
	return condition
}

func (c *compiler) patterns(entry pair) []string {
	var texts []string
	for _, item := range c.oneOrMany(entry.value) {
		texts = append(texts, c.pattern(item))
	}
	if len(texts) == 0 {
		c.errorf(entry.key, "%s has no value; give one, a list, or \"*\" for any", entry.key.Value)
	}
	return texts
}

func (c *compiler) pattern(n *yaml.Node) string {
	text := c.literal(n, "a value to match")
	address, _, slashed := strings.Cut(text, "/")
	_, isAddress := policy.ParseAddr(address)
	if _, isNetwork := policy.ParseNetwork(text); slashed && isAddress && !isNetwork && !strings.Contains(text, "*") {
		c.errorf(n, "%s is not a valid network; write it as in 192.0.2.0/24 or 2001:db8::/32", text)
	} else if text == "" && n.Kind == yaml.ScalarNode {
		c.errorf(n, "an empty value counts as absent and never matches; to match its absence, use unless with \"*\"")
	}
	return text
}

func (c *compiler) factor(n *yaml.Node, what string) policy.Factor {
	if n == nil || n.Kind != yaml.MappingNode {
		return policy.Factor{Number: c.multiplier(n, what)}
	}
	factor := policy.Factor{Number: 1}
	for _, table := range c.pairs(n, what, false) {
		if table.value == nil || table.value.Kind != yaml.MappingNode {
			c.errorf(table.key, "%s takes a table for each attribute, as in %s: {action: {search: 10}}", what, what)
			continue
		}
		var rows []policy.Row
		for _, row := range c.pairs(table.value, what, false) {
			rows = append(rows, policy.Row{Pattern: c.pattern(row.key), Number: c.multiplier(cmp.Or(row.value, &yaml.Node{Line: row.key.Line, Column: row.key.Column}), what)})
		}
		factor.Tables = append(factor.Tables, policy.NewTable(c.attr(table.key, what), rows))
	}
	return factor
}

func (c *compiler) multiplier(n *yaml.Node, what string) float64 {
	number := c.number(n, what, 0, maxFactor, 1)
	if what == "scale" && number > 0 && algorithm.Hits(number) == 0 {
		c.errorf(n, "scale is finer than a millionth, and would count as zero; write 0, or lower the limit")
	}
	return number
}
