package policy_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/testenv/policytest"
	"github.com/weir-rls/weir/pkg/policy"
)

func TestLimitsOnTokensAreFittedToAModelsActions(t *testing.T) {
	domain, err := policytest.Compile(t, `
domain: models
request:
  actions:
    azure: {path: "/deployments/*", llm: openai, attributes: {model: {segment: 2}}}
limits:
  - {name: unlisted, by: [ip], counts: tokens, limit: 1, per: 1h, weight: {model: {small: 1, large: 20}}, reserve: {from: most, default: 1}}
  - {name: listed, by: [ip], counts: tokens, limit: 1, per: 1h, weight: {model: {large: 20, "*": 2}}}
`).Domain("")
	require.NoError(t, err)

	assert.EqualValues(t, 20, domain.Limits[0].Weight.Tables[0].Lookup("large-latest"), "an unknown model takes the dearest row")
	assert.EqualValues(t, 2, domain.Limits[1].Weight.Tables[0].Lookup("large-latest"), "unless the policy gives its price")
	sources := domain.Request.Actions[0].Attributes
	assert.Contains(t, sources, policy.Source{Attribute: "most", Kind: policy.FromLLM, Names: []string{policy.MaxTokensKey}})
	assert.NotContains(t, sources, policy.Source{Attribute: policy.ModelKey, Kind: policy.FromField, Names: []string{policy.ModelKey}})
}
