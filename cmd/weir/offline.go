package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/weir-rls/weir/internal/serving/geo"
	"github.com/weir-rls/weir/internal/serving/source"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/policy/compile"
)

// policyReader is how the commands that need no server read policies.
type policyReader struct {
	mergeDomains, asRatelimit bool
}

func (r *policyReader) flags(flags *pflag.FlagSet) {
	flags.BoolVar(&r.mergeDomains, "merge-domains", false, "let several files add rules to one domain")
	flags.BoolVar(&r.asRatelimit, "ratelimit", false, "read policies as envoyproxy/ratelimit does: every file, whatever its name, and only its first document")
}

// read gives the policy files at a path, and those within its ConfigMaps.
func (r *policyReader) read(path string) ([]policy.File, error) {
	files, err := source.Files{Path: path, AnyName: r.asRatelimit, DotFiles: r.asRatelimit}.Read()
	if err != nil {
		return nil, err
	}
	return source.OpenConfigMaps(files)
}

func (r *policyReader) options() compile.Options {
	return compile.Options{MergeDomains: r.mergeDomains, FirstDocumentOnly: r.asRatelimit}
}

func (r *policyReader) load(path string) (*policy.Policy, error) {
	if path == "" {
		return nil, errors.New("no policy: give a file or a directory with --policy")
	}
	files, err := r.read(path)
	if err != nil {
		return nil, err
	}
	compiled, diagnostics := source.Compile(files, r.options())
	return compiled, diagnostics.Err()
}

// geographyFlag names MaxMind DB files.
type geographyFlag []string

func (f *geographyFlag) flags(flags *pflag.FlagSet) {
	flags.StringSliceVar((*[]string)(f), "geoip-db", nil, "MaxMind DB files that give asn and country")
}

// open returns nil if no file is named.
func (f *geographyFlag) open() (policy.Geography, error) {
	if len(*f) == 0 {
		return nil, nil
	}
	return geo.Open(*f)
}

// entriesFlag collects key=value pairs in order.
type entriesFlag []policy.Entry

func (f *entriesFlag) Type() string   { return "key=value" }
func (f *entriesFlag) String() string { return "" }

func (f *entriesFlag) Set(text string) error {
	key, value, paired := strings.Cut(text, "=")
	if !paired || key == "" {
		return fmt.Errorf("%q is not of the form key=value", text)
	}
	*f = append(*f, policy.Entry{Key: key, Value: value})
	return nil
}

// formatFlag is one of a few words, the first by default.
type formatFlag struct {
	choices []string
	chosen  int
}

func (f *formatFlag) Type() string   { return strings.Join(f.choices, "|") }
func (f *formatFlag) String() string { return f.choices[f.chosen] }

func (f *formatFlag) Set(text string) error {
	if !slices.Contains(f.choices, text) {
		return errors.New("use " + strings.Join(f.choices, " or "))
	}
	f.chosen = slices.Index(f.choices, text)
	return nil
}

func writeIndented[T any](w io.Writer, value T) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
