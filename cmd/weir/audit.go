package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/weir-rls/weir/internal/offline/audit"
)

func auditCommand() *cobra.Command {
	var (
		reader  policyReader
		path    string
		options = audit.Options{Names: audit.DefaultNames()}
		format  = formatFlag{choices: []string{"text", "json"}}
	)
	long := "Try standard attacks and innocent crowds on a policy, and print how much each attack gets through.\n" +
		"The attackers solve challenges, slow down and rotate. The people retry, poll and mistype.\n" +
		"The exit status is 1 on a finding, or if no scenario applies.\n\nScenarios:\n"
	for _, scenario := range audit.Scenarios() {
		long += fmt.Sprintf("  %-25s%s\n", scenario.Name, scenario.Claim)
	}
	command := &cobra.Command{
		Use:     "audit --policy PATH",
		Short:   "Try standard attacks and innocent crowds on a policy",
		Long:    long,
		Example: "  weir audit --policy api.yaml --account api_key --with route=/v1/orders --skip page-load",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if options.PageRequests < 1 {
				return errors.New("--page-requests must be 1 or more")
			}
			loaded, err := reader.load(path)
			if err != nil {
				return err
			}
			report, err := audit.Run(loaded, options)
			if err != nil {
				return err
			}
			if format.String() == "json" {
				err = writeIndented(command.OutOrStdout(), report)
			} else {
				err = report.WriteText(command.OutOrStdout())
			}
			if err == nil && !report.Passed() {
				return errReported
			}
			return err
		},
	}
	flags, names := command.Flags(), &options.Names
	flags.StringVar(&path, "policy", "", "a policy file, or a directory of them")
	flags.StringVar(&options.Domain, "domain", "", "audit this domain alone")
	flags.Var((*entriesFlag)(&options.With), "with", "an attribute that every request carries (repeatable)")
	flags.StringSliceVar(&options.Skip, "skip", nil, "scenarios to leave out")
	flags.IntVar(&options.PageRequests, "page-requests", audit.DefaultPageRequests, "how many requests one page load makes")
	flags.VarP(&format, "output", "o", "the form of the report")
	for flag, name := range map[string]*string{
		"account": &names.Account, "device": &names.Device, "browser": &names.Browser,
		"address": &names.Address, "action": &names.Action, "target": &names.Target, "prompt": &names.Prompt,
	} {
		flags.StringVar(name, flag, *name, "the attribute that holds the "+flag)
	}
	for action, name := range map[string]*string{"page": &names.Page, "search": &names.Search, "login": &names.Login, "signup": &names.Signup, "sms": &names.SMS, "chat": &names.Chat} {
		flags.StringVar(name, "action-"+action, *name, "what the policy calls the action "+action)
	}
	reader.flags(flags)
	return command
}
