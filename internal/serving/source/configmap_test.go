package source_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/serving/source"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/policy/compile"
)

const manifest = `apiVersion: v1
kind: Service
metadata: {name: weir}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: limits}
data:
  LOG_LEVEL: debug
  a.yaml: |
    ---
    domain: a
    descriptors:
    - {key: user, rate_limit: {unit: hour, requests_per_unit: 3}}
  b.yaml: "domain: b\nlimits: [{name: all, by: [], limit: 1, per: 1s}]"
`

func compileManifest(text string) (*policy.Policy, error) {
	files, err := source.OpenConfigMaps([]policy.File{{Name: "cm.yaml", Data: []byte(text)}})
	if err != nil {
		return nil, err
	}
	compiled, diagnostics := source.Compile(files, compile.Options{})
	return compiled, diagnostics.Err()
}

func TestAConfigMapStandsForItsPoliciesAtTheirOwnLines(t *testing.T) {
	list := "apiVersion: v1\nkind: List\nitems:\n- " + strings.ReplaceAll(strings.SplitN(manifest, "---\n", 2)[1], "\n", "\n  ")
	for _, text := range []string{manifest, strings.ReplaceAll(manifest, "\n", "\r\n"), list} {
		compiled, err := compileManifest(text)
		require.NoError(t, err)
		assert.Len(t, compiled.Limits, 2)
	}
	_, err := compileManifest(strings.Replace(manifest, "hour", "huor", 1))
	assert.ErrorContains(t, err, "cm.yaml:14:38: ")
	_, err = compileManifest(strings.Replace(manifest, "1s", "soon", 1))
	assert.ErrorContains(t, err, "cm.yaml[b.yaml]:2:")
	_, err = compileManifest(strings.Split(manifest, "  a.yaml")[0])
	assert.ErrorContains(t, err, "cm.yaml is a Kubernetes manifest, and no ConfigMap in it holds a policy")
}
