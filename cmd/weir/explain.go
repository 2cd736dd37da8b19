package main

import (
	"github.com/spf13/cobra"

	"github.com/weir-rls/weir/internal/offline/explain"
	"github.com/weir-rls/weir/pkg/policy"
)

func explainCommand() *cobra.Command {
	var (
		reader policyReader
		places geographyFlag
		path   string
		call   policy.Call
		all    bool
		format = formatFlag{choices: []string{"text", "json"}}
	)
	command := &cobra.Command{
		Use:   "explain --policy PATH [--domain D] key=value... [+ key=value...]",
		Short: "Show which limits apply to a call, and why the rest do not",
		Long: "Show which limits apply to a call, at what cost, and why the rest do not.\n\n" +
			"The pairs make one descriptor, in order. A lone + starts another.",
		Example: "  weir explain --policy configs/policies account=ada remote_address=192.0.2.7 action=search",
		RunE: func(command *cobra.Command, args []string) error {
			call.Descriptors = []policy.Descriptor{{}}
			for _, arg := range args {
				if arg == "+" {
					call.Descriptors = append(call.Descriptors, policy.Descriptor{})
				} else if err := (*entriesFlag)(&call.Descriptors[len(call.Descriptors)-1].Entries).Set(arg); err != nil {
					return err
				}
			}
			loaded, err := reader.load(path)
			if err != nil {
				return err
			}
			geography, err := places.open()
			if err != nil {
				return err
			}
			explanation, err := explain.Explain(loaded, &call, geography)
			if err != nil {
				return err
			}
			if format.String() == "json" {
				return writeIndented(command.OutOrStdout(), explanation)
			}
			most := 50
			if all {
				most = len(explanation.Passed)
			}
			return explanation.WriteText(command.OutOrStdout(), most)
		},
	}
	flags := command.Flags()
	flags.StringVar(&path, "policy", "", "a policy file, or a directory of them")
	flags.StringVar(&call.Domain, "domain", "", "the call's domain, if the policy has several")
	flags.Uint64Var(&call.Hits, "hits", 1, "the call's hits_addend")
	flags.BoolVar(&all, "all", false, "list every limit that does not apply, and not just the first 50")
	flags.VarP(&format, "output", "o", "the form of the answer")
	places.flags(flags)
	reader.flags(flags)
	return command
}
