package main

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir-rls/weir/internal/operator/admin"
	"github.com/weir-rls/weir/internal/operator/ctl"
)

func (s *ctlSession) lookup() *cobra.Command {
	var who admin.Who
	return ctlPost(s, "lookup", "Show how a caller was last stopped, and their use, signals and bans, without charging", "/v1/lookup", &who, &who, ctl.InspectionText)
}

func (s *ctlSession) reset() *cobra.Command {
	var request admin.ResetRequest
	command := ctlPost(s, "reset", "Forget what a caller has used, and its strikes", "/v1/reset", &request, &request.Who, ctl.ChangesText("reset"))
	limitFlag(command, &request.Limit)
	dryRunFlag(command, &request.DryRun)
	return command
}

func (s *ctlSession) ban() *cobra.Command {
	var request admin.BanRequest
	command := ctlPost(s, "ban", "Refuse all of a caller's calls, or with --limit those that one limit counts", "/v1/bans", &request, &request.Who, ctl.ChangesText("banned"))
	limitFlag(command, &request.Limit)
	termsFlags(command, &request.Terms)
	dryRunFlag(command, &request.DryRun)
	return command
}

func (s *ctlSession) remove(name, short, path, verb string) *cobra.Command {
	var request admin.RemoveRequest
	command := ctlPost(s, name, short, path, &request, &request.Who, ctl.ChangesText(verb))
	limitFlag(command, &request.Limit)
	command.Flags().StringSliceVar(&request.IDs, "id", nil, "ids from the list, in place of attributes")
	dryRunFlag(command, &request.DryRun)
	return command
}

func dryRunFlag(command *cobra.Command, dryRun *bool) {
	command.Flags().BoolVar(dryRun, "dry-run", false, "only say what would change")
}

func (s *ctlSession) list(name, short, path string) *cobra.Command {
	var domain, limit string
	command := ctlAction(s, name, short, ctl.ListingText, func(ctx context.Context, client *ctl.Client, _ []string) (admin.Listing, error) {
		return client.List(ctx, path, domain, limit)
	})
	command.Args = cobra.NoArgs
	domainFlag(command, &domain)
	limitFlag(command, &limit)
	return command
}

func (s *ctlSession) setOverride() *cobra.Command {
	request := admin.SetRequest{Overrides: make([]admin.Override, 1)}
	override := &request.Overrides[0]
	command := ctlPost(s, "set", "Give one key another limit", "/v1/overrides", &request, &override.Who, ctl.ChangesText("set"))
	overrideFlags(command, override)
	dryRunFlag(command, &request.DryRun)
	_ = command.MarkFlagRequired("quota") // fails only for a flag that is not declared
	return command
}

func (s *ctlSession) importOverrides() *cobra.Command {
	var (
		defaults admin.Override
		dryRun   bool
	)
	command := ctlAction(s, "import FILE", "Set overrides from a CSV file, or from standard input for -", ctl.ImportedText,
		func(ctx context.Context, client *ctl.Client, args []string) (imported ctl.Imported, err error) {
			file := os.Stdin
			if args[0] != "-" {
				if file, err = os.Open(args[0]); err != nil {
					return imported, err
				}
				defer file.Close()
			}
			sheet, err := ctl.ReadSheet(file.Name(), file, defaults)
			if err != nil {
				return imported, err
			}
			return client.Import(ctx, sheet, dryRun)
		})
	command.Long = command.Short + ".\n\nThe header names the columns: the key's attributes, and any of quota, for, note, limit and domain.\n" +
		"A flag stands in where its column is absent or empty. Nothing is set unless every line is valid."
	command.Args, command.ValidArgsFunction = cobra.ExactArgs(1), nil
	domainFlag(command, &defaults.Domain)
	overrideFlags(command, &defaults)
	command.Flags().BoolVar(&dryRun, "dry-run", false, "only check the file")
	return command
}

func overrideFlags(command *cobra.Command, override *admin.Override) {
	limitFlag(command, &override.Limit)
	termsFlags(command, &override.Terms)
	command.Flags().Func("quota", "the `number` of hits in each of the limit's windows, in place of its limit and scale", func(text string) (err error) {
		override.Quota, err = parseNumber(text)
		return err
	})
}

func parseNumber(text string) (*float64, error) {
	number, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return nil, fmt.Errorf("%q is not a number", text)
	}
	return &number, nil
}

func (s *ctlSession) pass() *cobra.Command {
	var request admin.PassRequest
	command := ctlPost(s, "pass", "Print a cookie that lets a caller past challenges", "/v1/passes", &request, &request.Who,
		func(pass admin.Pass) string { return pass.Cookie + "\n" })
	limitFlag(command, &request.Limit)
	command.Flags().StringVar(&request.For, "for", "", "how long it lasts, up to 30d (default: the limit's pass_for)")
	command.Flags().StringVar(&request.URL, "url", "", "your own challenge's URL, as the policy spells it")
	command.Flags().StringVar(&request.Ticket, "ticket", "", "the ticket that a visitor brought there, in place of attributes")
	return command
}

func doneText(admin.Done) string { return "Done.\n" }

func (s *ctlSession) rotateSecret() *cobra.Command {
	var (
		request admin.RotateRequest
		revoke  bool
	)
	command := ctlAction(s, "rotate-secret", "Replace the stored secret that signs passes", doneText, func(ctx context.Context, client *ctl.Client, _ []string) (admin.Done, error) {
		if revoke {
			request.Grace = "0s"
		}
		return ctl.Post[admin.Done](ctx, client, "/v1/secret/rotate", request)
	})
	command.Args = cobra.NoArgs
	command.Flags().StringVar(&request.Grace, "grace", "", "how long existing passes stay good (default: until they expire)")
	command.Flags().BoolVar(&revoke, "revoke", false, "void every existing pass at once")
	command.MarkFlagsMutuallyExclusive("grace", "revoke")
	return command
}

func (s *ctlSession) load() *cobra.Command {
	var request admin.LoadRequest
	command := ctlAction(s, "load FIGURE", "Say how busy the protected system is, as 0.85 or 85%", doneText,
		func(ctx context.Context, client *ctl.Client, args []string) (done admin.Done, err error) {
			figure, percent := strings.CutSuffix(args[0], "%")
			if request.CPU, err = parseNumber(figure); err != nil {
				return done, err
			}
			if percent {
				*request.CPU /= 100
			}
			return ctl.Post[admin.Done](ctx, client, "/v1/load", request)
		})
	command.Args = cobra.ExactArgs(1)
	command.Flags().StringVar(&request.Domain, "domain", "", "the domain (default: all that have the load signal)")
	command.Flags().StringVar(&request.Source, "source", "", "a name for this sender; of several, the busiest counts")
	command.Flags().StringVar(&request.For, "for", "", "how long the figure holds, up to 1d (default: the signal's stale_after)")
	return command
}
