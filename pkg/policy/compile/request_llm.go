package compile

import (
	"slices"

	"go.yaml.in/yaml/v4"

	"github.com/weir-rls/weir/pkg/policy"
)

// compileLLM gives an action the attributes of a request to a model. The policy may read the model's name in its own way.
func (c *compiler) compileLLM(n *yaml.Node, action *policy.Action, request *policy.Request) {
	if n == nil {
		return
	}
	action.LLM = policy.LLM(c.word(n, "llm", string(policy.OpenAI), string(policy.Anthropic)))
	given := request.Sources([]*policy.Action{action})
	gives := func(name string) bool {
		return slices.ContainsFunc(given, func(s policy.Source) bool { return s.Attribute == name })
	}
	add := func(name string, kind policy.SourceKind) {
		c.domain.AddAttr(name)
		action.Attributes = append(action.Attributes, policy.Source{Attribute: name, Kind: kind, Names: []string{name}})
	}
	for _, name := range append(policy.EstimateKeys(), policy.KindKey) {
		if gives(name) {
			c.errorf(n, "with llm, Envoy sends %s itself; give the attribute of that name another", name)
		}
	}
	if !gives(policy.ModelKey) {
		add(policy.ModelKey, policy.FromField)
	}
	for _, name := range policy.EstimateKeys() {
		add(name, policy.FromLLM)
	}
}
