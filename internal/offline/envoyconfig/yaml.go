package envoyconfig

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/weir-rls/weir/internal/demotoken"
)

// flowWidth is the longest mapping or list that is written on one line.
const flowWidth = 120

// document is one YAML document, still as JSON.
type document struct {
	comment string
	body    json.RawMessage
}

func (g *generator) encode(config message) json.RawMessage {
	g.fail(config.ValidateAll())
	text, err := protojson.MarshalOptions{UseProtoNames: true}.Marshal(config)
	g.fail(err)
	return text
}

func encodeJSON[Spec any](g *generator, object resource[Spec]) json.RawMessage {
	text, err := json.Marshal(object)
	g.fail(err)
	return text
}

// render goes by way of YAML's nodes, which keep the order of fields and can carry comments.
func render(heading string, documents []document) (string, error) {
	var texts []string
	for _, document := range documents {
		var root yaml.Node
		if err := yaml.Load(document.body, &root); err != nil {
			return "", err
		}
		restyle(root.Content[0])
		root.Content[0].Style = 0
		text, err := yaml.Dump(&root, yaml.WithIndent(2), yaml.WithCompactSeqIndent(false), yaml.WithLineWidth(-1))
		if err != nil {
			return "", err
		}
		texts = append(texts, comment(document.comment)+string(text))
	}
	return comment(heading) + "\n" + strings.Join(texts, "---\n"), nil
}

func comment(text string) (lines string) {
	for line := range strings.Lines(text) {
		lines += strings.TrimSpace("# "+line) + "\n"
	}
	return lines
}

var (
	// plainText is what no version of YAML reads as a number or as more than one value.
	plainText    = regexp.MustCompile(`^([A-Za-z][\w./-]*|\d+(\.\d+)?s|\d+(\.\d+){3})$`)
	specialWord  = regexp.MustCompile(`(?i)^(y|n|yes|no|on|off|true|false|null)$`)
	paddedMillis = regexp.MustCompile(`^(\d+\.\d+?)0+s$`)
)

// restyle turns JSON's style into one that is easy to read, and gives the node's width on one line.
func restyle(n *yaml.Node) (width int) {
	if n.Kind == yaml.ScalarNode {
		switch {
		case strings.Contains(n.Value, "\n"):
			n.Style = yaml.LiteralStyle
			return flowWidth
		case strings.Contains(n.Value, `"`):
			n.Style = yaml.SingleQuotedStyle
		case plainText.MatchString(n.Value) && !specialWord.MatchString(n.Value):
			n.Style = 0
		}
		return len(n.Value)
	}
	for i, child := range n.Content {
		width += restyle(child) + len(", ")
		if n.Kind != yaml.MappingNode || i%2 == 0 {
			continue
		}
		key := n.Content[i-1]
		if key.Value == "timeout" {
			child.Value = paddedMillis.ReplaceAllString(child.Value, "${1}s")
		}
		if note := remark(key.Value, child.Value); note != "" {
			key.HeadComment, width = note, width+flowWidth
		}
	}
	if n.Style = 0; width <= flowWidth && !slices.ContainsFunc(n.Content, func(child *yaml.Node) bool { return child.Value == "@type" }) {
		n.Style = yaml.FlowStyle
		return width
	}
	return flowWidth + 1
}

// remark tells a reviewer what a field is for.
func remark(key, value string) string {
	return map[[2]string]string{
		{"name", plainPageRoute}: "Requests in which the script would find nothing skip it.",
		{"name", jwtFilter}:      "Verifies a token. Unless the policy requires one, a request with a bad one is anonymous.",
		{"name", readFilter}:     "Finds the action and the attributes. Only the table at its top comes from the policy.",
		{"name", waitFilter}:     "Authorizes nothing, and calls nobody. It holds a request of unknown length while the script reads it.",
		{"name", markFilter}:     "Refuses nothing. It marks what one address sends past this rate.",
		{"name", askFloodFilter}: "Asks Weir about marked requests, and refuses them if it cannot answer.",
		{"name", askFilter}:      "Asks Weir about other requests, and lets them pass if it cannot answer.",
		{"name", delayFilter}:    "Holds a request for as long as Weir says.",
		{"name", stripFilter}:    "Keeps an Envoy further along from acting on these again.",

		{"local_reply_config", ""}:       "The page and the JSON for a marked request that Weir could not answer about.",
		{"apply_on_stream_done", "true"}: "Sent when the request has ended, unless an entry that it needs has no value.",
		{"issuer", demotoken.Issuer}:     "DEMO ONLY. This key is public, so anyone can forge an account. Name your own in request.jwt.",
	}[[2]string{key, value}]
}
