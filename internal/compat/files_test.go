package compat_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/serving/source"
	"github.com/weir-rls/weir/internal/serving/stats"
	"github.com/weir-rls/weir/pkg/policy"
)

// oddFile is one that envoyproxy/ratelimit loads. Each rule is "path unit limit", then "shadow" if it is.
type oddFile struct {
	text  string
	rules []string
	// warnsAt is the line of a warning, if one is due.
	warnsAt int
}

func (f oddFile) lines() (lines []string) {
	for _, rule := range f.rules {
		words := strings.Fields(rule)
		lines = append(lines, fmt.Sprintf("%s: unit=%s requests_per_unit=%s, shadow_mode: %t, quota_mode: false\n", words[0], words[1], words[2], len(words) > 3))
	}
	slices.Sort(lines)
	return lines
}

func oddFiles() map[string]oddFile {
	const head, daily = "domain: d\ndescriptors:\n", "rate_limit: {unit: day, requests_per_unit: 5}"
	const plain, anchored = head + "- {key: a, " + daily + "}\n", head + "- &first {key: a, " + daily + "}\n"
	one := []string{"d.a DAY 5"}
	return map[string]oddFile{
		"an alias": {text: head + "- {key: a, rate_limit: &r {unit: day, requests_per_unit: 5}}\n- {key: b, rate_limit: *r}", rules: []string{"d.a DAY 5", "d.b DAY 5"}},
		"a merge":  {text: anchored + "- {<<: *first, key: b}", rules: []string{"d.a DAY 5", "d.b DAY 5"}},
		"a merged rate_limit is added to": {
			text: anchored + "- {<<: *first, key: b, rate_limit: {requests_per_unit: 9}}", rules: []string{"d.a DAY 5", "d.b DAY 9"},
		},
		"a merged rate_limit is taken off": {text: anchored + "- {<<: *first, key: b, rate_limit: ~}", rules: one},
		"a late merge wins": {
			text:  head + "- {key: a, rate_limit: &r {unit: day, requests_per_unit: 5}}\n- {key: b, rate_limit: {requests_per_unit: 9, <<: *r}}",
			rules: []string{"d.a DAY 5", "d.b DAY 5"}, warnsAt: 4,
		},
		"the first of several merges wins": {
			text:  anchored + "- &second {key: b, shadow_mode: true, rate_limit: {unit: hour}}\n- {<<: [*second, *first], value: c}",
			rules: []string{"d.a DAY 5", "d.b HOUR 0 shadow", "d.b_c HOUR 5 shadow"},
		},
		"anchors parked at the top": {text: "metadata: {r: &r {unit: day, requests_per_unit: 5}}\n" + head + "- {key: a, rate_limit: *r}", rules: one, warnsAt: 1},
		"unquoted values": {
			text: head + "- {key: 1, value: 007, " + daily + "}\n- {key: on, value: yes, " + daily + "}\n- {key: a, value: 0x1F, " + daily + "}\n" +
				"- {key: a, value: True, " + daily + "}\n- {key: a, value: 2027-01-01, " + daily + "}\n- {key: a, value: -1_000, " + daily + "}",
			rules: []string{"d.1_007 DAY 5", "d.on_yes DAY 5", "d.a_0x1F DAY 5", "d.a_True DAY 5", "d.a_2027-01-01 DAY 5", "d.a_-1_000 DAY 5"},
		},
		"a number as the domain": {text: "domain: 42\ndescriptors: [{key: a, " + daily + "}]", rules: []string{"42.a DAY 5"}},
		"old booleans": {
			text:  head + "- {key: a, shadow_mode: yes, " + daily + "}\n- {key: b, shadow_mode: ON, " + daily + "}\n- {key: c, shadow_mode: n, " + daily + "}",
			rules: []string{"d.a DAY 5 shadow", "d.b DAY 5 shadow", "d.c DAY 5"},
		},
		"old integers": {
			text: head + "- {key: a, rate_limit: {unit: day, requests_per_unit: 010}}\n- {key: b, rate_limit: {unit: day, requests_per_unit: 0x10}}\n" +
				"- {key: c, rate_limit: {unit: day, requests_per_unit: +1_000}}\n- {key: e, rate_limit: {unit: day, requests_per_unit: 4294967295}}",
			rules: []string{"d.a DAY 8", "d.b DAY 16", "d.c DAY 1000", "d.e DAY 4294967295"},
		},
		"nulls": {
			text: head + "- {key: a, value: null, shadow_mode: ~, descriptors: , metadata: , rate_limit: {unit: day, requests_per_unit: , name: , replaces: }}\n" +
				"- {key: b, rate_limit: }\n- {key: c, value: 'null', " + daily + "}",
			rules: []string{"d.a DAY 0", "d.c_null DAY 5"},
		},
		"unlimited, with a bad unit": {text: head + "- {key: a, rate_limit: {unlimited: true, unit: unknown, requests_per_unit: 3}}", rules: []string{"d.a UNKNOWN 3"}},
		"no descriptors":             {text: "domain: d\ndescriptors:\n", warnsAt: 1},
		"a name at the top":          {text: "name: x\n" + plain, rules: one},
		"a field at the wrong level": {text: head + "- key: a\n  rate_limit:\n    shadow_mode: true\n    unit: day\n    requests_per_unit: 5", rules: one, warnsAt: 5},
		"a key given twice":          {text: head + "- key: b\n  key: a\n  " + daily, rules: one, warnsAt: 4},
		"rate_limit given twice":     {text: head + "- key: a\n  rate_limit: {unit: day}\n  rate_limit: {requests_per_unit: 5}", rules: one, warnsAt: 5},
		"a second document":          {text: "---\n" + plain + "---\ndomain: e\n", rules: one, warnsAt: 5},
		"a broken second document":   {text: plain + "---\nx: y\n  z: [\n", rules: one, warnsAt: 1},
		"a directive":                {text: "%YAML 1.1\n---\n" + plain + "...\n", rules: one},
		"saved on Windows":           {text: "\uFEFF" + strings.ReplaceAll(plain, "\n", "\r\n"), rules: one},
		"UTF-16":                     {text: "\xff\xfe" + strings.Join(strings.Split(plain, ""), "\x00") + "\x00", rules: one},
		"JSON":                       {text: "{\n\t\"domain\":\"d\",\n\t\"descriptors\":[{\"key\":\"a\",\"rate_limit\":{\"unit\":\"DAY\",\"requests_per_unit\":5}}]\n}", rules: one},
		"tags":                       {text: head + "- {key: !!str 1, value: !!binary YQ==, " + daily + "}", rules: []string{"d.1_a DAY 5"}},
		"punctuation in flow style":  {text: head + "- {key: a, value: /x:y, " + daily + "}", rules: []string{"d.a_/x:y DAY 5"}},
		"odd metadata":               {text: head + "- {key: a, metadata: {1: 1.5, b: {true: [~, 1e3, 2027-01-01]}}, " + daily + "}", rules: one},
		"keys that Weir uses":        {text: head + "- {key: report, value: '=', " + daily + "}\n- {key: ip, value: <<, " + daily + "}", rules: []string{"d.report_= DAY 5", "d.ip_<< DAY 5"}},
	}
}

func TestOddFilesLoad(t *testing.T) {
	for name, file := range oddFiles() {
		t.Run(name, func(t *testing.T) {
			compiled, diagnostics := source.Compile([]policy.File{{Name: "f", Data: []byte(file.text)}}, compileOptions(t))
			require.NoError(t, diagnostics.Err())
			assert.Equal(t, file.lines(), sortedLines(stats.Rules(compiled)))
			if file.warnsAt == 0 {
				assert.Empty(t, diagnostics)
			} else if assert.Len(t, diagnostics, 1) {
				assert.Contains(t, diagnostics[0].String(), fmt.Sprintf("f:%d:", file.warnsAt))
			}
		})
	}
}

func sortedLines(text string) []string { return slices.Sorted(strings.Lines(text)) }
