// Package api_test holds the published descriptions to the code.
package api_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"

	"github.com/weir-rls/weir/internal/serving/source"
	"github.com/weir-rls/weir/internal/testenv"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/policy/compile"
)

func policySchema(t *testing.T) *jsonschema.Schema {
	schema, err := jsonschema.NewCompiler().Compile("policy.schema.json")
	require.NoError(t, err)
	return schema
}

func parse(text string) policy.Diagnostics {
	_, diagnostics := source.Compile([]policy.File{{Name: "policy.yaml", Data: []byte(text)}}, compile.Options{})
	return diagnostics
}

func validate(t *testing.T, schema *jsonschema.Schema, text string) error {
	var document any
	require.NoError(t, yaml.Unmarshal([]byte(text), &document))
	asJSON, err := json.Marshal(document)
	require.NoError(t, err)
	instance, err := jsonschema.UnmarshalJSON(strings.NewReader(string(asJSON)))
	require.NoError(t, err)
	return schema.Validate(instance)
}

// walk visits each part of a schema with a template of a document that has %s at that place.
func walk(schema *jsonschema.Schema, place string, ancestors []*jsonschema.Schema, visit func(*jsonschema.Schema, string)) {
	if schema == nil || slices.Contains(ancestors, schema) {
		return
	}
	visit(schema, place)
	descend := func(child *jsonschema.Schema, step string) {
		walk(child, fmt.Sprintf(place, step), append(ancestors, schema), visit)
	}
	for _, same := range slices.Concat([]*jsonschema.Schema{schema.Ref}, schema.AllOf, schema.AnyOf) {
		descend(same, "%s")
	}
	for name, field := range schema.Properties {
		descend(field, "{"+name+": %s}")
	}
	if items, isList := schema.Items.(*jsonschema.Schema); isList {
		descend(items, "[%s]")
	}
	if values, isTable := schema.AdditionalProperties.(*jsonschema.Schema); isTable {
		descend(values, "{any_name: %s}")
	}
}

const nonsense = "qqqqqqqqqqqqqqqqqqqqqqqq"

// offered gives the parser nonsense at a place, and returns the words that its message offers instead.
func offered(place, value string) []string {
	for _, diagnostic := range parse(fmt.Sprintf(place, value)) {
		if _, words, found := strings.Cut(diagnostic.Message, nonsense+`"; use one of `); found {
			return strings.Split(words, ", ")
		}
	}
	return nil
}

// The parser is asked at every place that the schema knows, so it cannot gain or lose a field or a word unnoticed.
func TestTheSchemaHasExactlyTheParsersFieldsAndWords(t *testing.T) {
	var places []string
	fields, words := map[string][]string{}, map[string][]string{}
	walk(policySchema(t), "%s", nil, func(schema *jsonschema.Schema, place string) {
		places = append(places, place)
		if schema.AdditionalProperties == false {
			fields[place] = slices.Collect(maps.Keys(schema.Properties))
		}
		if schema.Enum != nil {
			for _, word := range schema.Enum.Values {
				words[place] = append(words[place], word.(string))
			}
		}
	})
	require.NotEmpty(t, fields["{limits: [{escalate: {ban: %s}}]}"])

	// The parser ignores a name at the top without offering it, and takes per: as a duration unless it is a unit.
	fields["%s"] = slices.DeleteFunc(fields["%s"], func(field string) bool { return field == "name" })
	const per = "{limits: [{per: %s}]}"
	assert.ElementsMatch(t, offered("{descriptors: [{rate_limit: {unit: %s}}]}", nonsense), words[per])
	words[per] = nil

	for _, place := range slices.Compact(slices.Sorted(slices.Values(places))) {
		assert.ElementsMatch(t, offered(place, "{"+nonsense+": 1}"), fields[place], "the parser's fields and the schema's at %s", place)
		assert.ElementsMatch(t, offered(place, nonsense), words[place], "the parser's words and the schema's at %s", place)
	}
}

func TestEveryFieldIsDescribed(t *testing.T) {
	walk(policySchema(t), "%s", nil, func(schema *jsonschema.Schema, place string) {
		for name, field := range schema.Properties {
			assert.True(t, field.Description != "" || field.Ref != nil && field.Ref.Description != "", "%s at %s", name, place)
		}
	})
}

func TestTheSchemaAcceptsEveryPolicyThatWeShip(t *testing.T) {
	schema, checked := policySchema(t), 0
	blocks, isPolicy := regexp.MustCompile("(?s)```yaml\n(.*?)```"), regexp.MustCompile(`(?m)^domain:`)
	for _, pattern := range []string{"configs/policies/*.yaml", "examples/*/*.yaml", "*.md", "docs/*.md"} {
		paths, err := filepath.Glob(filepath.Join("..", pattern))
		require.NoError(t, err)
		for _, path := range paths {
			texts := []string{testenv.ReadFile(t, strings.TrimPrefix(path, ".."))}
			if filepath.Ext(path) == ".md" {
				found := blocks.FindAllStringSubmatch(texts[0], -1)
				texts = nil
				for _, block := range found {
					texts = append(texts, block[1])
				}
			}
			for _, text := range texts {
				if isPolicy.MatchString(text) {
					assert.NoError(t, validate(t, schema, text), path)
					checked++
				}
			}
		}
	}
	assert.Greater(t, checked, 2)
}

func TestTheSchemaAndTheParserJudgeValuesAlike(t *testing.T) {
	schema := policySchema(t)
	limit := func(fields string) string { return "limits: [{name: n, by: account, limit: 1.5, " + fields + "}]" }
	rule := func(fields string) string { return "descriptors: [{key: k, value: 7, rate_limit: {" + fields + "}}]" }
	for text, valid := range map[string]bool{
		limit("per: 1h30m"):                              true,
		limit("per: month, timezone: Europe/Berlin"):     true,
		limit("per: 1s, when: {a: [1, true, x*]}"):       true,
		limit("per: 1s, weight: {action: {'*': 0.5}}"):   true,
		limit("per: 1s, escalate: {delay: {jitter: 0}}"): true,
		rule("unit: MINUTE, requests_per_unit: 5"):       true,
		"signals: [load, surge]":                         true,
		"signals: {load: , surge: false, cadence: {}}":   true,
		"attributes: {n: {phone: target, region: gb}}":   true,
		"deny: {ip: 192.0.2.0/24}":                       true,

		limit("per: 60"):                                          false,
		limit("per: 1M"):                                          false,
		limit("hidden: true"):                                     false,
		limit("per: 1s, when: {a: []}"):                           false,
		limit("per: 1s, weight: -1"):                              false,
		limit("per: 1s, weight: {search: 10}"):                    false,
		limit("per: 1s, escalate: {delay: {up_to: 150}}"):         false,
		limit("per: 1s, escalate: {challenge: {difficulty: 33}}"): false,
		rule("unit: fortnight"):                                   false,
		rule("unit: day, requests_per_unit: 4294967296"):          false,
		"attributes: {n: {phone: a, email: b}}":                   false,
		"attributes: {n: {email: a, region: GB}}":                 false,
		"attributes: {subnet: {ipv4: 33}}":                        false,
		"signals: {load: {prometheus: {cpu: q}}}":                 false,
		"allow: [{}]":                                             false,
	} {
		text = "{domain: d, " + text + "}"
		assert.Equal(t, valid, parse(text).Err() == nil, "the parser on %s", text)
		assert.Equal(t, valid, validate(t, schema, text) == nil, "the schema on %s", text)
	}
}
