package policy

import "slices"

// LLM is the API of a model server.
type LLM string

// The APIs, as a policy spells them.
const (
	OpenAI    LLM = "openai"
	Anthropic LLM = "anthropic"
)

// What a proxy reads from a request to a model, beside InputTokensKey and ChoicesKey.
const (
	ModelKey     = "model"
	MaxTokensKey = "max_tokens"
)

// EstimateKeys lists the attributes that a proxy works out from a request to a model.
func EstimateKeys() []string { return []string{MaxTokensKey, InputTokensKey, ChoicesKey} }

// HasLLM reports whether any action leads to a model.
func (r *Request) HasLLM() bool {
	return slices.ContainsFunc(r.Actions, func(a *Action) bool { return a.LLM != "" })
}

// finishLLM fits the limits on tokens to the actions that report them.
func (d *Domain) finishLLM() {
	if d.Request == nil || !d.Request.HasLLM() {
		return
	}
	for _, limit := range d.Limits {
		if limit.Counts != TokensReport {
			continue
		}
		for i := range limit.Weight.Tables {
			// The client names the model, and servers take aliases that no table lists.
			if table := &limit.Weight.Tables[i]; !table.Complete && len(table.Rows) > 0 && d.Feeds(ModelKey, table.Attr) {
				table.Default = table.largestRow()
			}
		}
		if limit.Reserves() {
			d.sendMaxTokensAs(limit.Hold.Reserve.From)
		}
	}
}

// sendMaxTokensAs gives the output's estimate to an attribute that nothing else fills.
func (d *Domain) sendMaxTokensAs(attr Attr) {
	if attr == NoAttr || d.Sources(attr) != nil || d.Request.Defines(d.AttrName(attr)) {
		return
	}
	for _, action := range d.Request.Actions {
		if action.LLM != "" {
			action.Attributes = append(action.Attributes, Source{Attribute: d.AttrName(attr), Kind: FromLLM, Names: []string{MaxTokensKey}})
		}
	}
}
