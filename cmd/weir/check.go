package main

import (
	"github.com/spf13/cobra"

	"github.com/weir-rls/weir/internal/serving/source"
	"github.com/weir-rls/weir/pkg/policy/lint"
)

func checkCommand() *cobra.Command {
	var reader policyReader
	var strict bool
	command := &cobra.Command{
		Use:   "check PATH...",
		Short: "Report every fault in policies",
		Long: "Report every fault in policies, as file:line:column. Each PATH is checked on its own, as serve would load it.\n" +
			"A Kubernetes manifest stands for the policies in its ConfigMaps.",
		Args: cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, paths []string) (result error) {
			command.SetOut(command.OutOrStdout())
			for _, path := range paths {
				files, err := reader.read(path)
				if err != nil {
					command.PrintErrln(err)
					result = errReported
					continue
				}
				compiled, diagnostics := source.Compile(files, reader.options())
				if compiled != nil {
					diagnostics = append(diagnostics, lint.Check(compiled)...).Sorted()
				}
				for _, diagnostic := range diagnostics {
					command.PrintErrln(diagnostic)
				}
				if compiled == nil || strict && len(diagnostics) > 0 {
					result = errReported
					continue
				}
				command.Printf("%s: ok (domains: %d, limits: %d)\n", path, len(compiled.Domains), len(compiled.Limits))
			}
			return result
		},
	}
	reader.flags(command.Flags())
	command.Flags().BoolVar(&strict, "strict", false, "fail on warnings too")
	return command
}
