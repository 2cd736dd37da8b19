package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/weir-rls/weir/internal/operator/ctl"
	"github.com/weir-rls/weir/internal/operator/usage"
)

func (s *ctlSession) usage() *cobra.Command {
	var (
		domain, limit, period string
		incomplete            bool
	)
	format := formatFlag{choices: []string{"text", "csv", "json"}}
	text := func(report usage.Report) string {
		if format.String() == "csv" {
			return ctl.UsageCSV(report)
		}
		return ctl.UsageText(report)
	}
	command := ctlAction(s, "usage", "Export what each key of a limit with usage: true used in a period", text,
		func(ctx context.Context, client *ctl.Client, _ []string) (usage.Report, error) {
			if format.String() != "text" {
				// This flag hides the one of ctl, which has no csv.
				s.format = format
			}
			report, err := client.Usage(ctx, domain, limit, period)
			incomplete = report.Incomplete
			return report, err
		})
	command.Args = cobra.NoArgs
	command.PostRunE = func(*cobra.Command, []string) error {
		if incomplete {
			return errors.New("some keys are missing: the limit had more than the two million or so that are kept")
		}
		return nil
	}
	domainFlag(command, &domain)
	limitFlag(command, &limit)
	command.Flags().StringVar(&period, "period", "", "a month such as 2027-01, a day, a year, or last (default: the present period)")
	command.Flags().VarP(&format, "output", "o", "the form of the answer")
	return command
}
