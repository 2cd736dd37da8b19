package compile

import (
	"go.yaml.in/yaml/v4"

	"github.com/weir-rls/weir/pkg/policy"
)

func (c *compiler) compileUsage(limit *policy.Limit, n *yaml.Node) {
	switch {
	case !c.boolean(n, "usage", false):
	case limit.Rule.Kind.Distinct():
		c.errorf(n, "usage adds up costs, which neither distinct nor concurrent has; put it on a limit that counts hits")
	default:
		limit.Usage = policy.NewUsage(limit)
	}
}
