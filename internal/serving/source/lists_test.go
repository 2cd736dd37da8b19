package source

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/policy/compile"
)

func isBot(t *testing.T, p *policy.Policy, address string) bool {
	t.Helper()
	require.NotNil(t, p)
	bot, _ := p.Domains["edge"].Attr("bot")
	return p.Domains["edge"].Derivation(bot).Convert(address, nil) == "true"
}

func TestListsAreReloadedAndABadOneKeepsTheLastGoodPolicy(t *testing.T) {
	dir := t.TempDir()
	list := filepath.Join(dir, "lists", "bots.json")
	writePolicy(t, filepath.Join(dir, "p.yaml"), "domain: edge\nlimits: []\nattributes:\n  bot: {networks: [203.0.113.1, {file: lists/bots.json}]}")
	writePolicy(t, list, `{"prefixes": [{"ipv4Prefix": "192.0.2.0/24"}]}`)
	writePolicy(t, filepath.Join(dir, "unused.json"), `{"addresses": ["198.51.100.0/24"]}`)
	writePolicy(t, filepath.Join(dir, "jwks.json"), `{"keys": [{"kty": "EC"}]}`)
	_, settle := watch(dir)
	first := settle().Policy
	assert.True(t, isBot(t, first, "192.0.2.1") && isBot(t, first, "203.0.113.1"))
	assert.False(t, isBot(t, first, "198.51.100.1"))
	assert.Len(t, first.Files, 1)

	writePolicy(t, list, `{"prefixes": [{"ipv4Prefix": "198.51.100.0/24"}]}`)
	good := settle().Policy
	assert.True(t, isBot(t, good, "198.51.100.1"))
	assert.False(t, isBot(t, good, "192.0.2.1"))

	for _, text := range []string{`{"prefixes": [`, "", "<html>"} {
		writePolicy(t, list, text)
		status := settle()
		require.Same(t, good, status.Policy)
		require.ErrorContains(t, status.LastError, "p.yaml:4:40: lists/bots.json: ")
		require.Len(t, status.LastError, 1)
	}
	require.NoError(t, os.Remove(list))
	require.ErrorContains(t, settle().LastError, "cannot read this list")
	require.Same(t, good, settle().Policy)

	writePolicy(t, list, "192.0.2.1")
	assert.True(t, isBot(t, settle().Policy, "192.0.2.1"))
}

func TestAConfigMapsListsServeItsPolicyAndItsCDN(t *testing.T) {
	files, err := OpenConfigMaps([]policy.File{{Name: "map.yaml", Data: []byte(`
apiVersion: v1
kind: ConfigMap
data:
  edge.yaml: |
    domain: edge
    request: {cdn: {header: cf-connecting-ip, networks: {file: cdn.txt}}}
    attributes: {bot: {networks: {file: ./cdn.txt}}}
    limits: []
  cdn.txt: |
    192.0.2.0/24
`)}})
	require.NoError(t, err)
	compiled, diagnostics := Compile(files, compile.Options{})
	require.NoError(t, diagnostics.Err())
	assert.True(t, isBot(t, compiled, "192.0.2.1"))
	request := compiled.Domains["edge"].Request
	assert.Equal(t, "203.0.113.9", request.Client("192.0.2.1", "", "203.0.113.9"))
	assert.Equal(t, "198.51.100.1", request.Client("198.51.100.1", "", "203.0.113.9"))
}
