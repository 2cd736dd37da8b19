package signals

import (
	"cmp"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/pkg/policy"
)

func compileWithSignals(signals, limits string) (*policy.Policy, policy.Diagnostics) {
	return compileText("domain: d\nsignals: " + signals + "\nlimits: [" + limits + "]")
}

func TestEverySpellingTurnsASignalOn(t *testing.T) {
	for _, known := range Compilable() {
		name, first := known.Name, ""
		for _, spelling := range []string{"[" + name + "]", "{" + name + ": {}}", "{" + name + ": }", "{" + name + ": on}"} {
			compiled, diagnostics := compileWithSignals(spelling, "")
			require.Empty(t, diagnostics, spelling)
			signals := compiled.Domains["d"].Signals
			require.Len(t, signals, 1)
			described, err := json.Marshal(signals)
			require.NoError(t, err)
			first = cmp.Or(first, string(described))
			assert.Equal(t, first, string(described))
		}
	}
	compiled, _ := compileWithSignals("{load: off}", "")
	assert.Nil(t, compiled.Domains["d"].Signals)
}

func TestFaultsInSignals(t *testing.T) {
	for signals, want := range map[string]string{
		"[lode]":                             `"load"`,
		"{load: maybe}":                      "true or false",
		"{load: {high: 0.8}}":                "with its % sign",
		"{load: {high: 90%, critical: 50%}}": "from 90%",
		"{load: {every: 1m}}":                "to 30s",
		"{load: {prometheus: {url: 'prometheus:9090', cpu: up}}}":     "http://",
		"{load: {prometheus: {url: 'http://a:b@localhost', cpu: x}}}": "--prometheus-auth-file",
		"{load: {prometheus: {url: 'http://localhost'}}}":             "needs a query",
		"{reputation: {by: []}}":                                      "must name the caller",
		"{reputation: {score: {from: waf}}}":                          "bad_above",
		"{prompt_risk: {phrases: ['?!']}}":                            "a letter or a digit",
		"{surge: {factor: 1}}":                                        "from 1.5",
		"[surge]\nattributes: {surge: {lowercase: x}}":                "another name",
	} {
		_, diagnostics := compileWithSignals(signals, "")
		assert.ErrorContains(t, diagnostics.Err(), want, signals)
	}
}

func TestALimitThatWaitsForASignalInVainIsAWarning(t *testing.T) {
	for use, want := range map[string]string{
		"when: {surge: surge}":               "that signal is off",
		"scale: {load: {high: 0.5, low: 2}}": "that signal is off",
		"unless: {reputation: trustd}":       `reputation is never "trustd"`,
	} {
		_, diagnostics := compileWithSignals("[reputation]", "{name: a, by: [], limit: 1, per: 1s, "+use+"}")
		require.Len(t, diagnostics, 1, use)
		assert.True(t, diagnostics[0].Warning)
		assert.Contains(t, diagnostics[0].Message, want)
	}
}

func FuzzSignals(f *testing.F) {
	f.Add("{load: {high: 1%, prometheus: {url: 'http://localhost', cpu: up}}, reputation: {by: ip, score: {bad_below: 3}}, prompt_risk: {phrases: a}}")
	f.Add("[surge, {cadence: 1}, surge]")
	f.Fuzz(func(t *testing.T, signals string) {
		compiled, diagnostics := compileWithSignals(signals, "")
		require.Equal(t, compiled == nil, diagnostics.Err() != nil)
	})
}
