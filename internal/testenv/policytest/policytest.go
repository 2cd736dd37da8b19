// Package policytest makes the policies and calls of tests.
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

// Descriptor has an entry for each key=value.
func Descriptor(pairs ...string) (descriptor policy.Descriptor) {
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		descriptor.Entries = append(descriptor.Entries, policy.Entry{Key: key, Value: value})
	}
	return descriptor
}

// Call has a descriptor for each text, which is key=value pairs with spaces between them.
func Call(domain string, descriptors ...string) *policy.Call {
	call := &policy.Call{Domain: domain}
	for _, pairs := range descriptors {
		call.Descriptors = append(call.Descriptors, Descriptor(strings.Fields(pairs)...))
	}
	return call
}
