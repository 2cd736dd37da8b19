// Package configs gives `weir init` the policies that we ship, so that there is one copy of each.
package configs

import "embed"

// EdgePolicy is the text of policies/edge.yaml.
//
//go:embed policies/edge.yaml
var EdgePolicy string

// Starters holds each short policy as starters/NAME.yaml, and its cases as starters/tests/NAME.yaml.
//
//go:embed starters
var Starters embed.FS
