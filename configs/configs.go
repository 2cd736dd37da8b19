// Package configs gives `weir init` the policies that we ship, so that there is one copy of each.
package configs

import _ "embed"

// EdgePolicy is the text of policies/edge.yaml.
//
//go:embed policies/edge.yaml
var EdgePolicy string

var (
	//go:embed starters/site.yaml
	site string
	//go:embed starters/api.yaml
	api string
	//go:embed starters/llm.yaml
	llm string
)

// Starters gives the text of each short policy, by its name.
func Starters() map[string]string { return map[string]string{"site": site, "api": api, "llm": llm} }
