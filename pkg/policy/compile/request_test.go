package compile_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/policy/compile"
)

func TestFaultsInRequest(t *testing.T) {
	for section, want := range map[string]string{
		`{trusted_hop: 1}`:                                              `did you mean "trusted_hops"?`,
		`{trusted_hops: -1}`:                                            "from 0 to 16",
		`{flood: 0}`:                                                    "unless it is false",
		`{cdn: {header: cf-connecting-ip}}`:                             "networks is missing",
		`{cdn: {header: a, networks: []}}`:                              "networks is empty",
		`{cdn: {header: a, networks: [cdn.com]}}`:                       "not an address or a network",
		`{jwt: {issuer: a}}`:                                            "jwks is missing",
		`{jwt: {issuer: a, jwks: "ftp://a/b"}}`:                         "an https URL",
		`{attributes: {a: x-api-key}}`:                                  "must be a mapping",
		`{attributes: {a: {claim: b, field: c}}}`:                       "exactly one of",
		`{attributes: {a: {header: "X Key:"}}}`:                         "give one name",
		`{attributes: {a: {segment: 0}}}`:                               "from 1 to 64",
		`{attributes: {"a)%": {claim: b}}}`:                             "cannot be named",
		`{attributes: {cookie: {cookie: sid}}}`:                         "Envoy sends cookie itself",
		`{actions: {a: {path: login}}}`:                                 "must start with /",
		`{actions: {a: {path: "/a, /b"}}}`:                              "as a list",
		`{actions: {a: {path: "/users/{id}"}}}`:                         "write a star",
		`{actions: {a: {path: []}}}`:                                    "path is empty",
		`{actions: {a: {method: "GET, POST"}}}`:                         "give one name",
		`{actions: {a: {host: "https://a.com"}}}`:                       "no port or http://",
		`{actions: {a: {failed: 429}}}`:                                 "Weir's own refusals",
		`{actions: {a: {without: [account]}}}`:                          "request.attributes does not have",
		`{actions: {a: {llm: OpenAPI}}}`:                                "openai",
		`{attributes: {hold: {header: x-hold}}}`:                        "Envoy sends hold itself",
		`{actions: {a: {llm: openai, attributes: {kind: {query: k}}}}}`: "Envoy sends kind itself",
		`{actions: {a: {failed: 200, succeeded: 200}}}`:                 "is in failed too",
		`{actions: {a: }}`:                                              "must be a mapping",
	} {
		_, diagnostics := compile.Files([]policy.File{{Name: "p.yaml", Data: []byte("domain: edge\nlimits: []\nrequest: " + section)}}, compile.Options{})
		if assert.Len(t, diagnostics, 1, section) {
			assert.Contains(t, diagnostics[0].String(), want)
			assert.Equal(t, 3, diagnostics[0].Pos.Line, section)
		}
	}
}
