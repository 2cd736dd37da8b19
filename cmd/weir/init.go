package main

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir-rls/weir/configs"
	"github.com/weir-rls/weir/internal/offline/envoyconfig"
)

const (
	starterPolicy = "policy.yaml"
	starterEnvoy  = "envoy.yaml"
)

func initCommand() *cobra.Command {
	starters := configs.Starters()
	return &cobra.Command{
		Use:   "init [site|api|llm] [DIR]",
		Short: "Write a starter policy and a matching Envoy configuration",
		Long: `Write ` + starterPolicy + ` and a matching ` + starterEnvoy + ` in DIR, or in the current directory. If either exists, nothing is written.

  site   a public site with a login
  api    an API with plans, keys, organisations and a monthly quota
  llm    a gateway to a model server

With none of these, the policy is the whole one that we recommend for a public site. For a directory named site, write ./site.`,
		Args: cobra.MaximumNArgs(2),
		ValidArgsFunction: func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
			if len(args) == 0 {
				return slices.Sorted(maps.Keys(starters)), cobra.ShellCompDirectiveDefault
			}
			return nil, cobra.ShellCompDirectiveFilterDirs
		},
		RunE: func(command *cobra.Command, args []string) error {
			text := strings.ReplaceAll(configs.EdgePolicy, "configs/policies/edge.yaml", starterPolicy)
			if len(args) > 0 && starters[args[0]] != "" {
				text, args = starters[args[0]], args[1:]
			} else if len(args) > 1 {
				return fmt.Errorf("there is no starter %q; use site, api or llm", args[0])
			}
			dir := filepath.Clean(filepath.Join(args...))
			if err := os.MkdirAll(dir, 0o755); err != nil {
				return err
			}
			policyPath, envoyPath := filepath.Join(dir, starterPolicy), filepath.Join(dir, starterEnvoy)
			if err := createFile(policyPath, text); err != nil {
				return err
			}
			notes, err := writeStarterEnvoy(policyPath, envoyPath)
			if err != nil {
				return errors.Join(err, os.Remove(policyPath))
			}
			command.SetOut(command.OutOrStdout())
			command.Printf(`Wrote %s and %s. With your application on 127.0.0.1:9000:

  weir serve --policy %[1]q &
  envoy -c %[2]q &
  curl -i http://127.0.0.1:10000/

After you change the policy: weir envoy --policy %[1]q > %[2]q
`, policyPath, envoyPath)
			for _, note := range notes {
				command.Println("note:", note)
			}
			return nil
		},
	}
}

func writeStarterEnvoy(policyPath, envoyPath string) (notes []string, err error) {
	compiled, err := new(policyReader).load(policyPath)
	if err != nil {
		return nil, err
	}
	domain, err := compiled.Domain("")
	if err != nil {
		return nil, err
	}
	options := envoyconfig.Defaults(envoyconfig.Bootstrap)
	options.Command = "weir envoy --policy " + starterPolicy
	text, notes, err := envoyconfig.Generate(domain, options)
	if err != nil {
		return nil, err
	}
	return notes, createFile(envoyPath, text)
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
