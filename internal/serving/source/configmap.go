package source

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/policy/compile"
)

// manifest is what matters of a Kubernetes object, or of a list of them.
type manifest struct {
	APIVersion string     `yaml:"apiVersion"`
	Kind       string     `yaml:"kind"`
	Data       yaml.Node  `yaml:"data"`
	Items      []manifest `yaml:"items"`
}

// policyStart tells a policy from the other files that ConfigMaps hold.
var policyStart = regexp.MustCompile(`(?m)(^|\A\s*\{\s*)["']?(domain|descriptors|limits)["']?\s*:`)

// OpenConfigMaps replaces each Kubernetes manifest with the policies that its ConfigMaps hold.
func OpenConfigMaps(files []policy.File) (opened []policy.File, err error) {
	manifests := ""
	for _, file := range files {
		objects := readManifest(file.Data)
		if objects == nil {
			opened = append(opened, file)
			continue
		}
		manifests = file.Name
		for _, object := range objects {
			for i := 0; object.Kind == "ConfigMap" && i+1 < len(object.Data.Content); i += 2 {
				if key, value := object.Data.Content[i], object.Data.Content[i+1]; policyStart.MatchString(value.Value) {
					held := embedded(file, key.Value, value)
					for _, name := range compile.ListNames([]byte(value.Value)) {
						held.Lists = append(held.Lists, object.list(file, name))
					}
					opened = append(opened, held)
				}
			}
		}
	}
	if len(opened) == 0 && manifests != "" {
		return nil, fmt.Errorf("%s is a Kubernetes manifest, and no ConfigMap in it holds a policy; a policy has a domain field", manifests)
	}
	return opened, nil
}

// list finds a list of networks in the ConfigMap, or else beside its file.
func (m *manifest) list(file policy.File, name string) policy.List {
	for i := 0; i+1 < len(m.Data.Content); i += 2 {
		if m.Data.Content[i].Value == path.Clean(name) {
			return policy.List{Name: name, Data: []byte(m.Data.Content[i+1].Value)}
		}
	}
	return readList(file, name)
}

// readManifest returns nil for anything else, and leaves faults in YAML for the compiler to report.
func readManifest(data []byte) (objects []manifest) {
	if len(data) > compile.MaxFileBytes {
		return nil
	}
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var object *manifest
		switch err := decoder.Decode(&object); {
		case errors.Is(err, io.EOF):
			return objects
		case err != nil || object != nil && (object.APIVersion == "" || object.Kind == ""):
			return nil
		case object != nil:
			objects = append(append(objects, *object), object.Items...)
		}
	}
}

// embedded gives a block of text at its own line and column, so that a fault's place is the one in the manifest.
func embedded(file policy.File, key string, value *yaml.Node) policy.File {
	lines, text := strings.Split(string(file.Data), "\n"), strings.Split(value.Value, "\n")
	first := slices.IndexFunc(text, func(line string) bool { return strings.TrimSpace(line) != "" })
	if value.Style&yaml.LiteralStyle == 0 || value.Line+first >= len(lines) {
		return policy.File{Name: file.Name + "[" + key + "]", Data: []byte(value.Value)}
	}
	indent := strings.Repeat(" ", max(strings.Index(lines[value.Line+first], text[first]), 0))
	for i, line := range text {
		if line != "" && !isMarker(line) {
			text[i] = indent + line
		}
	}
	return policy.File{Name: file.Name, Data: []byte(strings.Repeat("\n", value.Line) + strings.Join(text, "\n"))}
}

// isMarker reports whether a line starts or ends a document, which it does only at the margin.
func isMarker(line string) bool {
	return strings.HasPrefix(line, "---") || strings.HasPrefix(line, "...")
}
