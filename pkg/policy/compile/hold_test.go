package compile_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/policy/compile"
)

func TestHoldsThatCannotWorkAreRejected(t *testing.T) {
	const reserve = "limit: 9, per: 1m, reserve: {default: 1}"
	for fields, want := range map[string]string{
		"concurrent: 2, per: 1m":                         "takes no per",
		"concurrent: 2, weight: 3":                       "takes no weight",
		"concurrent: 2, counts: tokens":                  "takes no counts",
		"concurrent: 1.5":                                "whole number",
		"concurrent: 10001":                              "10000",
		"concurrent: null":                               "concurrent",
		"concurrent: 2, hold_for: 10ms":                  "hold_for",
		"limit: 9, per: 1m, hold_for: 1m":                "holds nothing",
		"limit: 9, per: 1m, counts: tokens, reserve: {}": "default",
		reserve: "counts: tokens",
		reserve + ", counts: tokens, distinct: model":         "cannot be estimated",
		reserve + ", counts: tokens, algorithm: token_bucket": "token bucket",
	} {
		_, diagnostics := compile.Files([]policy.File{{Name: "p.yaml", Data: []byte("domain: d\nlimits: [{name: l, by: [team], " + fields + "}]")}}, compile.Options{})
		require.ErrorContains(t, diagnostics.Err(), want, fields)
	}
}
