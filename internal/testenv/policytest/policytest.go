// Package policytest compiles the policies of tests.
package policytest

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/serving/source"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/policy/compile"
)

// Compile reads text as the file p.yaml, and fails the test on anything worse than a warning.
func Compile(t testing.TB, text string) *policy.Policy {
	t.Helper()
	compiled, diagnostics := source.Compile([]policy.File{{Name: "p.yaml", Data: []byte(text)}}, compile.Options{})
	require.NoError(t, diagnostics.Err())
	return compiled
}

// Limits compiles the domain edge, with one item of limits: for each text.
func Limits(t testing.TB, limits ...string) *policy.Policy {
	t.Helper()
	return Compile(t, "domain: edge\nlimits:\n  - "+strings.Join(limits, "\n  - "))
}
