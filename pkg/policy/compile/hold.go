package compile

import (
	"go.yaml.in/yaml/v4"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/policy"
)

const maxHoldFor = 7 * algorithm.Day

// compileConcurrent makes a limit count its open holds, as distinct values that expire.
func (c *compiler) compileConcurrent(limit *policy.Limit, n *yaml.Node, f fields) {
	for _, name := range []string{"limit", "per", "timezone", "algorithm", "burst", "weight", "distinct", "counts", "reserve"} {
		if key := f.key(name); key != nil {
			c.errorf(key, "concurrent counts the calls that run at once, and takes no %s; move that to a limit of its own", name)
		}
	}
	slots := c.number(n, "concurrent", 0, algorithm.MaxDistinct, 0)
	if slots != float64(int(slots)) {
		c.errorf(n, "concurrent must be a whole number")
	}
	limit.Hold, limit.Quota = policy.NewHold(c.holdFor(f), nil), algorithm.Hits(slots)
	c.compileCounting(limit, f, algorithm.SlidingDistinct)
	limit.Rule = algorithm.Rule{Kind: algorithm.SlidingDistinct, Window: algorithm.Window{Length: limit.Hold.For}}
}

func (c *compiler) compileReserve(limit *policy.Limit, n *yaml.Node, f fields) {
	switch {
	case n == nil:
		return
	case limit.Counts == "":
		c.errorf(f.key("reserve"), "a report replaces what is reserved; name it, as in counts: tokens")
	case limit.Distinct != policy.NoAttr:
		c.errorf(f.key("reserve"), "distinct values cannot be estimated; remove reserve or distinct")
	case limit.Rule.Kind == algorithm.TokenBucket:
		c.errorf(f.get("algorithm"), "a token bucket cannot tell how much of an estimate it has refilled; remove algorithm, or remove reserve")
	}
	settings := c.fields(n, "reserve", "from", "default")
	reserve := &policy.Reserve{From: policy.NoAttr, Input: policy.NoAttr, Choices: policy.NoAttr}
	reserve.Default = c.number(c.require(n, settings, "default", "4096"), "default", 1, algorithm.MaxLimit.Float(), 1)
	if from := settings.get("from"); from != nil {
		reserve.From = c.attr(from, "from")
	}
	if limit.Counts == policy.TokensReport {
		reserve.Choices = c.domain.AddAttr(policy.ChoicesKey)
		if input := c.domain.AddAttr(policy.InputTokensKey); input != reserve.From {
			reserve.Input = input
		}
	}
	limit.Hold = policy.NewHold(c.holdFor(f), reserve)
}

func (c *compiler) holdFor(f fields) algorithm.Millis {
	return c.duration(f.get("hold_for"), "hold_for", algorithm.Second, maxHoldFor, policy.DefaultHoldFor)
}
