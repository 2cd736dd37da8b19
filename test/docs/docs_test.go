// Package docs_test keeps the manual true to the product.
package docs_test

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/serving/source"
	"github.com/weir-rls/weir/internal/testenv"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/policy/compile"
)

func pages(t *testing.T) (paths []string) {
	t.Chdir(testenv.Root(t))
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/guides/*.md"} {
		found, err := filepath.Glob(pattern)
		require.NoError(t, err)
		paths = append(paths, found...)
	}
	return paths
}

func TestEveryPolicyInTheDocsLoads(t *testing.T) {
	blocks, isPolicy := regexp.MustCompile("(?s)```yaml\n(.*?)```"), regexp.MustCompile(`(?m)^(domain|limits|descriptors|signals):`)
	loaded := 0
	for _, page := range pages(t) {
		for _, block := range blocks.FindAllStringSubmatch(testenv.ReadFile(t, page), -1) {
			if isPolicy.MatchString(block[1]) {
				file := policy.File{Name: page, Data: []byte(block[1])}
				for _, name := range compile.ListNames(file.Data) {
					file.Lists = append(file.Lists, policy.List{Name: name, Data: []byte("192.0.2.0/24")})
				}
				_, diagnostics := source.Compile([]policy.File{file}, compile.Options{})
				assert.Empty(t, diagnostics, block[1])
				loaded++
			}
		}
	}
	require.Positive(t, loaded)
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	links := regexp.MustCompile(`\]\(([^)#:]+)(#[^)]*)?\)`)
	for _, page := range pages(t) {
		for _, link := range links.FindAllStringSubmatch(testenv.ReadFile(t, page), -1) {
			found, err := filepath.Glob(filepath.Join(filepath.Dir(page), strings.TrimSuffix(link[1], "/")))
			require.NoError(t, err)
			assert.NotEmpty(t, found, "%s links to %s", page, link[1])
		}
	}
}
