// Package docs_test keeps the manual true to the product.
package docs_test

import (
	"cmp"
	"os"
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

// prose gives a page without its blocks of code.
func prose(t *testing.T, page string) string {
	return regexp.MustCompile("(?s)```.*?```").ReplaceAllString(testenv.ReadFile(t, page), "")
}

// anchors names a page's headings as GitHub does.
func anchors(t *testing.T, page string) (names []string) {
	punctuation := regexp.MustCompile(`[^\w -]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(prose(t, page), -1) {
		names = append(names, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return names
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	links := regexp.MustCompile(`\]\(([^):]+)\)`)
	for _, page := range pages(t) {
		for _, link := range links.FindAllStringSubmatch(prose(t, page), -1) {
			path, anchor, anchored := strings.Cut(link[1], "#")
			target := filepath.Join(filepath.Dir(page), cmp.Or(path, filepath.Base(page)))
			if _, err := os.Stat(target); assert.NoError(t, err, "%s links to %s", page, link[1]) && anchored {
				assert.Contains(t, anchors(t, target), anchor, "%s links to %s", page, link[1])
			}
		}
	}
}

func TestTheIndexListsEveryPage(t *testing.T) {
	for _, page := range pages(t) {
		if name, inDocs := strings.CutPrefix(page, "docs/"); inDocs && name != "README.md" {
			assert.True(t, strings.Contains(prose(t, "docs/README.md"), "]("+name+")"), name)
		}
	}
}
