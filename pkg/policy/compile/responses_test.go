package compile_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/policy/compile"
)

func TestFaultsInResponses(t *testing.T) {
	for section, want := range map[string]string{
		`{origin: "*"}`:                                           `did you mean "origins"?`,
		`{origins: []}`:                                           "origins is empty",
		`{origins: app.example.com}`:                              "is no origin",
		`{origins: "https://example.com/app"}`:                    "with no path",
		`{origins: "https://*example.com"}`:                       "is no origin",
		`{origins: "https://*"}`:                                  "is no origin",
		`{origins: "null"}`:                                       "is no origin",
		`{pages: {German: {}}}`:                                   "is no language tag",
		`{pages: {'en"><b>': {}}}`:                                "is no language tag",
		`{pages: {en: {titel: a}}}`:                               `did you mean "title"?`,
		`{pages: {en: {title: " "}}}`:                             "1 to 500 printable",
		`{pages: {en: {title: "a\0"}}}`:                           "1 to 500 printable",
		`{pages: {en: {help: ` + strings.Repeat("a", 501) + `}}}`: "1 to 500 printable",
		`{pages: {en: {title: [a]}}}`:                             "a single value",
		`{pages: {en: {come_back: Later.}}}`:                      "must have {when} once",
		`{pages: {en: {spent: "Come {when}."}}}`:                  "only come_back can have {when}",
		`{pages: {de: {title: Langsam}}}`:                         "in English: slow_down, spent, banned, come_back, ready, refused_title, blocked, too_large, unavailable, form_not_sent, retry, back; add",
	} {
		_, diagnostics := compile.Files([]policy.File{{Name: "p.yaml", Data: []byte("domain: edge\nlimits: []\nresponses: " + section)}}, compile.Options{})
		if assert.Len(t, diagnostics, 1, section) {
			assert.Contains(t, diagnostics[0].String(), want)
			assert.Equal(t, 3, diagnostics[0].Pos.Line, section)
		}
	}
}
