package main

import (
	"errors"
	"io"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/weir-rls/weir/internal/offline/suggest"
	"github.com/weir-rls/weir/internal/offline/traffic"
)

func suggestCommand() *cobra.Command {
	var (
		reader  policyReader
		places  geographyFlag
		path    string
		options suggest.Options
	)
	command := &cobra.Command{
		Use:   "suggest [--policy PATH] [--enforce] [LOG...]",
		Short: "Print a policy whose limits are sized from access logs",
		Long: "Print a policy whose limits are sized from access logs, with comments that say how, and whom each would have stopped.\n\n" +
			"A LOG is anything that weir simulate reads. Give a day of traffic, or better a week. With --policy, that policy's\n" +
			"limits are resized and the rest of it is kept. Sized limits are in shadow unless you add --enforce.",
		Example: "  weir suggest access.log access.log.*.gz > policy.yaml\n  weir suggest --policy policy.yaml --enforce access.log > next.yaml",
		RunE: func(command *cobra.Command, paths []string) (err error) {
			if options.Compile = reader.options(); path != "" {
				if options.TrustedHops != 0 {
					return errors.New("--trusted-hops is for a new policy; set trusted_hops in this one's request: section")
				}
				if options.Files, err = reader.read(path); err != nil {
					return err
				}
			}
			if options.Replay.Sandbox.Geography, err = places.open(); err != nil {
				return err
			}
			return printSuggestion(command, paths, options)
		},
	}
	flags := command.Flags()
	flags.StringVar(&path, "policy", "", "a policy to resize, in place of writing a new one")
	flags.BoolVar(&options.Enforce, "enforce", false, "leave the limits out of shadow")
	flags.IntVar(&options.TrustedHops, "trusted-hops", 0, "how many proxies stand in front of the one that wrote the log")
	replayFlags(flags, &options.Replay)
	places.flags(flags)
	reader.flags(flags)
	return command
}

func printSuggestion(command *cobra.Command, paths []string, options suggest.Options) error {
	logs, err := openLogs(paths)
	if err != nil {
		return err
	}
	defer logs.close()
	if err := logs.keepPipes(); err != nil {
		return err
	}
	// The heap is mostly counters with no pointers in them, so collecting twice as often costs little.
	debug.SetGCPercent(50)
	suggestion, err := suggest.Run(command.Context(), func(doing string) ([]traffic.Input, func(), error) {
		inputs, done := logs.inputs(command.ErrOrStderr(), doing)
		return inputs, done, logs.rewind()
	}, options)
	if err != nil {
		return err
	}
	for _, warning := range suggestion.Warnings {
		command.PrintErrln("warning:", warning)
	}
	_, err = io.WriteString(command.OutOrStdout(), suggestion.Policy)
	return err
}
