package main

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/testenv"
)

func testOptions(t *testing.T) options {
	return options{
		weir:   testenv.WeirBinary(t),
		envoy:  testenv.Tool(t, "envoy"),
		policy: "policy.yaml",
		edit:   func(config string) string { return testenv.Patient(t, config) },
	}
}

func TestDemoShowsRefusalsAndStops(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(t.Context(), testOptions(t), &out))

	var statuses []string
	for _, match := range regexp.MustCompile(`GET \S+ +(\d+)`).FindAllStringSubmatch(out.String(), -1) {
		statuses = append(statuses, match[1])
	}
	require.Equal(t, strings.Fields("200 200 200 200 200 429  200 200 429 200  200 200 429"), statuses, out.String())
	envoyAddr := regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(out.String())
	require.False(t, testenv.Listening(envoyAddr)())
}

func TestDemoSaysWhyAProgramStopped(t *testing.T) {
	o := testOptions(t)
	o.policy = filepath.Join(t.TempDir(), "absent.yaml")
	require.ErrorContains(t, run(t.Context(), o, new(strings.Builder)), "absent.yaml")
}
