package compile

import (
	"encoding/hex"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/weir-rls/weir/pkg/policy"
)

func compileText(text string) (*policy.Policy, policy.Diagnostics) {
	return Files([]policy.File{{Name: "p.yaml", Data: []byte(text)}}, Options{})
}

func TestEveryFaultIsReportedWithItsPlace(t *testing.T) {
	_, diagnostics := compileText(`domain: d
limits:
  - name: a
    by: [account]
    limit: 1,000
    per: 60
    algorthm: token_bucket
  - name: a
    limit: 5
    per: 1m
`)
	require.EqualError(t, diagnostics.Err(), `p.yaml:5:12: limit must be a number from 0 to 1000000000000000, with no commas or spaces
p.yaml:6:10: per must be a length of time with its unit, such as 500ms, 30s, 15m, 2h or 7d
p.yaml:7:5: a limit has no field "algorthm"; did you mean "algorithm"?
p.yaml:8:5: by is missing; add it, as in by: [account], or [] for one counter for everyone
p.yaml:8:11: the name "a" is used at p.yaml:3:11 already; give each limit its own`)
}

func TestMistakesNameTheirCause(t *testing.T) {
	limit := func(fields string) string { return "domain: d\nlimits: [{name: l, by: [a], limit: 1, " + fields + "}]" }
	bomb := "domain: d\ndescriptors:\n- {key: k, metadata: {a0: &a0 [x, x, x, x, x, x, x, x]"
	for i := range 9 {
		bomb += fmt.Sprintf(", a%d: &a%d [%s]", i+1, i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 8))
	}
	for text, want := range map[string]string{
		"":                                "the file is empty",
		"# nothing yet\n":                 "the file is empty",
		"domain: d\nlimits:\n":            "limits is empty",
		"limits: []":                      "domain is missing",
		"- domain: d":                     "must be a mapping",
		"domain: d\nlimits:\n\t- name: a": "p.yaml:3:1: not valid YAML",
		"domain: d\n---\ndomain: d":       "is defined at p.yaml:1:1 already",
		"domain: d\nallow: [{}]":          "would match every call",
		"domain: d\nallow: [10.0.0.0/8]":  "must be a mapping",
		"domain: d\ndeny: [{remote_address: 10.0.0.0/33}]":                "not a valid network",
		"domain: d\ntimezone: Mars/Olympus":                               "unknown timezone",
		"domain: d\nattributes: {a: {first_of: [b]}, b: {first_of: [a]}}": "from itself",
		"domain: d\nattributes: {a: {phone: b, email: b}}":                "exactly one of",
		"domain: d\nattributes: {a: {phone: b, region: UK}}":              "unknown region",
		limit("per: 1M"):                            "minutes or months",
		limit("per: 0s"):                            "from 1ms to 3660d",
		limit("per: 1m, per: 1h"):                   "given on line 2 already",
		limit("per: 1m, when: {a: *}"):              `quote values such as "*"`,
		limit("per: 1m, when: {a: []}"):             "has no value",
		limit("per: 1m, burst: 5"):                  "only a token bucket",
		limit("per: 1m, weight: -1"):                "a number from 0",
		limit("per: 1m, scale: 1e-9"):               "finer than a millionth",
		limit("per: 1m, weight: {search: 10}"):      "a table for each attribute",
		limit("per: month, algorithm: sliding_log"): "write per: 30d",
		limit("per: 1m, distinct: a"):               "remove a from by",
		limit("per: 1m, when: {b: “*”}"):            "curly quote",
		limit("per: 1m, when: {b: [x,\u00a0y]}"):    "non-breaking space",
		"domain:\u00a0d\nlimits: []":                "line 1 has a non-breaking space",
		limit("per: 1m, hidden: maybe"):             "true or false",

		limit("per: 1m, escalate: {delay: {up_to: 1.5}}"):                            "with its % sign",
		limit("per: 1m, escalate: {delay: {up_to: 200%}, challenge: {up_to: 150%}}"): "from 200%",
		limit("per: 1m, escalate: {challenge: {url: 'javascript:x'}}"):               "url must be",
		"domain: d\nlimits: [{name: 'a\"b', by: [], limit: 1, per: 1s}]":             "goes into headers",

		bomb + "}}": "once aliases are expanded",
		"domain: d\ndescriptors: &a [{key: k, descriptors: *a}]":                                              "levels deep",
		"domain: d\ndescriptors: " + strings.Repeat("[{key: k, descriptors: ", 70) + strings.Repeat("}]", 70): "levels deep",
		"domain: d\n" + strings.Repeat("#", MaxFileBytes):                                                     "larger than 16 MiB",
	} {
		compiled, diagnostics := compileText(text)
		require.Nil(t, compiled, "%.200s", text)
		require.ErrorContains(t, diagnostics.Err(), want, "%.200s", text)
	}
}

const samplePolicy = `domain: edge
attributes:
  caller: {first_of: [account, ip]}
limits:
  - name: budget
    by: [caller, action]
    unless: {remote_address: 10.0.0.0/8}
    limit: 1000
    per: 90m
    algorithm: token_bucket
    weight: {action: {search: 10}}
    escalate: {delay: {for: 200ms, up_to: 150%}, challenge: {}, ban: {after: 3}}
descriptors:
  - key: tenant
    value: "a*"
    descriptors:
      - {key: user, rate_limit: {unit: week, requests_per_unit: 5}, metadata: {tier: [1, two]}}
`

// matchesOf describes what a policy does with one call.
func matchesOf(compiled *policy.Policy) (described []string) {
	call := &policy.Call{Descriptors: []policy.Descriptor{{Entries: []policy.Entry{{Key: "tenant", Value: "acme"}, {Key: "user", Value: "ann"}}}, {Entries: []policy.Entry{{Key: "account", Value: "ann"}, {Key: "action", Value: "search"}}}}}
	for _, domain := range compiled.Domains {
		var matcher policy.Matcher
		matcher.Load(domain, call, nil)
		matcher.Match(call)
		for _, match := range matcher.Matches {
			described = append(described, fmt.Sprint(hex.EncodeToString(match.ID[:]), " ", match.Limit.Quota, " ", match.Limit.Weight.Largest(&matcher.Attributes)))
		}
	}
	return described
}

// The IDs are stored data: if they change, every user's counters, bans and overrides are lost.
func TestSavedFormsGiveTheSameStoredNames(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(samplePolicy)
	require.NoError(t, err)
	for form, text := range map[string]string{
		"clean":            samplePolicy,
		"BOM":              "\ufeff" + samplePolicy,
		"CRLF":             strings.ReplaceAll(samplePolicy, "\n", "\r\n"),
		"UTF-16":           utf16,
		"trailing spaces":  strings.ReplaceAll(samplePolicy, "\n", "  \n"),
		"document markers": "---\n" + samplePolicy + "---\n",
		"typed loosely":    strings.NewReplacer("90m", "1H 30m", "week", "WEEK", "token_bucket", "Token_Bucket", "1000", "1_000", "150%", "150 %").Replace(samplePolicy),
	} {
		compiled, diagnostics := compileText(text)
		require.Empty(t, diagnostics, form)
		require.Equal(t, []string{"6ff5e4c3af3038a6972eea9edcf8187b 5 1", "54195112041ec60bef4c8d31560c9a43 1000 10"}, matchesOf(compiled), form)
	}
}

func FuzzCompile(f *testing.F) {
	f.Add(samplePolicy)
	f.Add("domain: d\nlimits: [&a {name: a, by: [], limit: 1, per: day}, {<<: *a, name: b, distinct: user}]\ndeny: [{user: 'x*y'}]")
	f.Fuzz(func(t *testing.T, text string) {
		compiled, diagnostics := compileText(text)
		require.Equal(t, compiled == nil, diagnostics.Err() != nil)
		if compiled != nil {
			again, _ := compileText(text)
			require.ElementsMatch(t, matchesOf(compiled), matchesOf(again))
		}
	})
}

func TestVictimWithACallersNameIsNoCaller(t *testing.T) {
	for definition, want := range map[string]policy.KeyKind{"{email: target}": policy.CommonKey, "{lowercase: target}": policy.CommonKey, "{lowercase: account}": policy.PersonalKey} {
		compiled, diagnostics := compileText("domain: d\nattributes: {user: " + definition + "}\nlimits: [{name: l, by: [user], limit: 1, per: 1m, escalate: {challenge: {}}}]")
		require.Empty(t, diagnostics)
		require.Equal(t, want, compiled.Limits[0].Ladder.Key, definition)
	}
}

func TestAHashNeedsANameOfItsOwn(t *testing.T) {
	_, diagnostics := compileText("domain: d\nattributes: {api_key: {sha256: api_key}}\nlimits: []")
	require.ErrorContains(t, diagnostics.Err(), "a hash needs a name of its own")
}
