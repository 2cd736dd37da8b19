package deploy

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/testenv"
)

var update = flag.Bool("update", false, "write the files that weir envoy prints")

func chartPolicy(t *testing.T) string {
	return readObjects(t, "deploy/helm/weir/values.yaml")[0].Get("policy").Str
}

func sidecarPolicy(t *testing.T) string {
	return readObjects(t, "deploy/istio/sidecar-values.yaml")[0].Get("extraPolicies.mesh").Str
}

func TestShippedEnvoyFilesAreCurrent(t *testing.T) {
	t.Parallel()
	print := func(args string) string {
		return run(t, testenv.Root(t), testenv.WeirBinary(t), strings.Fields("envoy --policy "+args)...)
	}
	from := func(values string) string { return "# The policy is that of " + values + ".\n" }
	for path, want := range map[string]string{
		testenv.EdgeConfig:                  print("configs/policies/edge.yaml --demo-key"),
		"examples/envoy/failed-logins.yaml": print("examples/policies/failed-logins.yaml"),
		"examples/envoy/tokens.yaml":        print("examples/policies/tokens.yaml"),
		"deploy/compose/envoy.yaml":         print("configs/policies/edge.yaml --weir weir:8081 --listen 0.0.0.0:10000 --upstream backend:9000"),
		"deploy/istio/gateway.yaml":         from("the Helm chart") + testenv.GenerateEnvoy(t, chartPolicy(t), "--format=istio"),
		"deploy/envoy-gateway/ladder.yaml":  from("the Helm chart") + testenv.GenerateEnvoy(t, chartPolicy(t), "--format=envoy-gateway"),
		"deploy/istio/sidecar.yaml":         from("sidecar-values.yaml") + testenv.GenerateEnvoy(t, sidecarPolicy(t), "--format=istio", "--selector=app=httpbin", "--sidecar"),
	} {
		if *update {
			require.NoError(t, os.WriteFile(filepath.Join(testenv.Root(t), path), []byte(want), 0o644))
		}
		assert.True(t, want == testenv.ReadFile(t, path), "%s is out of date; run: go test ./test/deploy -run Current -update", path)
	}
}
