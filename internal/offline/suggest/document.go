package suggest

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/weir-rls/weir/pkg/policy"
)

// document edits a YAML file as text, at the places that its parser gives. Encoding it again would lose its layout.
type document struct {
	lines    []string
	mappings map[[2]int]*yaml.Node
	edits    map[int][]edit
	above    map[int]string
	// done holds the fields that are set, since aliases can make two limits of one mapping.
	done map[field]bool
}

type field struct {
	mapping *yaml.Node
	name    string
}

// edit replaces the runes of a line from start to end.
type edit struct {
	start, end int
	text       string
}

func newDocument(file policy.File) (*document, error) {
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(file.Data))
	if err != nil {
		return nil, err
	}
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	d := &document{lines: strings.Split(text, "\n"), mappings: map[[2]int]*yaml.Node{}, edits: map[int][]edit{}, above: map[int]string{}, done: map[field]bool{}}
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var root yaml.Node
		if err := decoder.Decode(&root); errors.Is(err, io.EOF) {
			return d, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", file.Name, err)
		}
		d.index(&root)
	}
}

func (d *document) index(n *yaml.Node) {
	if n.Kind == yaml.MappingNode {
		d.mappings[[2]int{n.Line, n.Column}] = n
	}
	for _, child := range n.Content {
		d.index(child)
	}
}

func (d *document) mappingAt(pos policy.Pos) *yaml.Node {
	return d.mappings[[2]int{pos.Line, pos.Column}]
}

// valueOf returns nil if the mapping is nil or lacks the field.
func valueOf(mapping *yaml.Node, name string) *yaml.Node {
	for i := 0; mapping != nil && i+1 < len(mapping.Content); i += 2 {
		if strings.EqualFold(mapping.Content[i].Value, name) {
			return mapping.Content[i+1]
		}
	}
	return nil
}

// isShared reports whether a change to a node would reach others.
func isShared(n *yaml.Node) bool { return n != nil && (n.Anchor != "" || n.Alias != nil) }

// extent finds a scalar that is written on one line as it reads, in quotes or not.
func (d *document) extent(n *yaml.Node) (start, end int, found bool) {
	if n == nil || n.Kind != yaml.ScalarNode || n.Value == "" {
		return 0, 0, false
	}
	line := []rune(d.lines[n.Line-1])
	for _, quote := range []string{"", `"`, "'"} {
		if written := quote + n.Value + quote; strings.HasPrefix(string(line[min(n.Column-1, len(line)):]), written) {
			return n.Column - 1, n.Column - 1 + utf8.RuneCountInString(written), true
		}
	}
	return 0, 0, false
}

// set replaces a field's value, or adds the field after the mapping's last plain value.
func (d *document) set(mapping *yaml.Node, name, value string) error {
	if d.done[field{mapping, name}] {
		return nil
	}
	d.done[field{mapping, name}] = true
	old := valueOf(mapping, name)
	if start, end, found := d.extent(old); found {
		d.edits[old.Line] = append(d.edits[old.Line], edit{start, end, value})
		return nil
	}
	for i := len(mapping.Content) - 1; old == nil && i > 0; i -= 2 {
		last := mapping.Content[i]
		_, end, found := d.extent(last)
		if !found {
			continue
		}
		separator := ", "
		if mapping.Style&yaml.FlowStyle == 0 {
			end, separator = utf8.RuneCountInString(d.lines[last.Line-1]), "\n"+strings.Repeat(" ", mapping.Content[i-1].Column-1)
		}
		d.edits[last.Line] = append(d.edits[last.Line], edit{end, end, separator + name + ": " + value})
		return nil
	}
	return fmt.Errorf("cannot rewrite %s here; write it as a plain value", name)
}

func (d *document) commentAbove(mapping *yaml.Node, lines []string) {
	line := d.lines[mapping.Line-1]
	d.above[mapping.Line] += comment(line[:len(line)-len(strings.TrimLeft(line, " "))], lines...)
}

// String leaves out the comments of an earlier run.
func (d *document) String() string {
	var text strings.Builder
	for i, line := range d.lines {
		if strings.HasPrefix(strings.TrimLeft(line, " "), commentMark) {
			continue
		}
		text.WriteString(d.above[i+1])
		runes, edits, copied := []rune(line), d.edits[i+1], 0
		slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Compare(a.start, b.start) })
		for _, e := range edits {
			text.WriteString(string(runes[copied:e.start]) + e.text)
			copied = e.end
		}
		text.WriteString(string(runes[copied:]) + "\n")
	}
	return text.String()
}
