package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir-rls/weir/configs"
	"github.com/weir-rls/weir/internal/offline/envoyconfig"
	"github.com/weir-rls/weir/internal/serving/source"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/policy/compile"
)

const (
	starterPolicy = "policy.yaml"
	starterTests  = "tests.yaml"
	starterEnvoy  = "envoy.yaml"
)

func initCommand() *cobra.Command {
	starters := []string{"site", "api", "llm"}
	return &cobra.Command{
		Use:   "init [site|api|llm] [DIR]",
		Short: "Write a starter policy and a matching Envoy configuration",
		Long: `Write ` + starterPolicy + ` and a matching ` + starterEnvoy + ` in DIR, or in the current directory. If a file exists, nothing is written.

  site   a public site with a login
  api    an API with plans, keys, organisations and a monthly quota
  llm    a gateway to a model server

Each comes with cases for weir test, in ` + starterTests + `. With none of these, the policy is the whole
one that we recommend for a public site. For a directory named site, write ./site.`,
		Args: cobra.MaximumNArgs(2),
		ValidArgsFunction: func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
			if len(args) == 0 {
				return starters, cobra.ShellCompDirectiveDefault
			}
			return nil, cobra.ShellCompDirectiveFilterDirs
		},
		RunE: func(command *cobra.Command, args []string) error {
			starter := ""
			if len(args) > 0 && slices.Contains(starters, args[0]) {
				starter, args = args[0], args[1:]
			} else if len(args) > 1 {
				return fmt.Errorf("there is no starter %q; %s", args[0], policy.Choices(args[0], starters))
			}
			files, notes, err := starterFiles(starter)
			if err != nil {
				return err
			}
			dir := filepath.Clean(filepath.Join(args...))
			if err := createFiles(dir, files); err != nil {
				return err
			}
			command.SetOut(command.OutOrStdout())
			policyPath := filepath.Join(dir, starterPolicy)
			command.Printf(`Wrote %s and %s. With your application on 127.0.0.1:9000:

  weir serve --policy %[1]q &
  envoy -c %[2]q &
  curl -i http://127.0.0.1:10000/

After you change the policy:

  weir envoy --policy %[1]q > %[2]q
`, policyPath, filepath.Join(dir, starterEnvoy))
			if starter != "" {
				command.Printf("  weir test --policy %q %q\n", policyPath, filepath.Join(dir, starterTests))
			}
			for _, note := range notes {
				command.Println("\nnote:", note)
			}
			return nil
		},
	}
}

// starterFiles gives a starter's files, or with no name the recommended policy's, and the notes on its Envoy configuration.
func starterFiles(name string) (files []policy.File, notes []string, err error) {
	files = []policy.File{{Name: starterPolicy, Data: []byte(strings.ReplaceAll(configs.EdgePolicy, "configs/policies/edge.yaml", starterPolicy))}}
	if name != "" {
		text, policyErr := configs.Starters.ReadFile("starters/" + name + ".yaml")
		cases, casesErr := configs.Starters.ReadFile("starters/tests/" + name + ".yaml")
		if err := errors.Join(policyErr, casesErr); err != nil {
			return nil, nil, err
		}
		files = []policy.File{{Name: starterPolicy, Data: text}, {Name: starterTests, Data: cases}}
	}
	compiled, diagnostics := source.Compile(files[:1], compile.Options{})
	if err := diagnostics.Err(); err != nil {
		return nil, nil, err
	}
	domain, err := compiled.Domain("")
	if err != nil {
		return nil, nil, err
	}
	options := envoyconfig.Defaults(envoyconfig.Bootstrap)
	options.Command = "weir envoy --policy " + starterPolicy
	config, notes, err := envoyconfig.Generate(domain, options)
	return append(files, policy.File{Name: starterEnvoy, Data: []byte(config)}), notes, err
}

// createFiles writes all the files, or leaves none.
func createFiles(dir string, files []policy.File) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for i, file := range files {
		if err := createFile(filepath.Join(dir, file.Name), string(file.Data)); err != nil {
			for _, written := range files[:i] {
				err = errors.Join(err, os.Remove(filepath.Join(dir, written.Name)))
			}
			return err
		}
	}
	return nil
}

// createFile writes a new file whole, or leaves none.
func createFile(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists, so nothing was written; move it, or name another directory", path)
	} else if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
