// Package layers holds the packages to the layers that docs/architecture.md describes.
package layers

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/weir-rls/weir/"

// layers lists folders from the bottom up. A package may import its own folder, and those of lower layers.
func layers() [][]string {
	return [][]string{
		{"pkg/algorithm"}, {"pkg/store"}, {"pkg/policy"}, {"pkg/engine"}, {"pkg/rls"},
		{"internal/serving"}, {"internal/operator", "internal/offline"}, {"internal/server"}, {"internal/compat"}, {"cmd"},
	}
}

// layerOf gives -1 for the small helpers directly under internal/, which any layer may use.
func layerOf(path string) (layer int, folder string) {
	for layer, folders := range layers() {
		for _, folder := range folders {
			if strings.HasPrefix(path+"/", folder+"/") {
				return layer, folder
			}
		}
	}
	return -1, ""
}

func TestImportsPointDown(t *testing.T) {
	root, checked := os.DirFS("../.."), 0
	for _, top := range []string{"pkg", "internal", "cmd"} {
		require.NoError(t, fs.WalkDir(root, top, func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") || strings.HasPrefix(path, "internal/testenv/") {
				return err
			}
			file, err := parser.ParseFile(token.NewFileSet(), "../../"+path, nil, parser.ImportsOnly)
			require.NoError(t, err)
			own, ownFolder := layerOf(path)
			if own < 0 {
				// A helper may use the core, and nothing above it.
				own, _ = layerOf("internal/serving")
			}
			for _, spec := range file.Imports {
				if imported, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module); ours {
					layer, folder := layerOf(imported)
					assert.True(t, layer < own || folder == ownFolder, "%s imports %s", path, imported)
					checked++
				}
			}
			return nil
		}))
	}
	assert.Positive(t, checked)
}
