package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/weir-rls/weir/internal/operator/admin"
	"github.com/weir-rls/weir/internal/operator/ctl"
)

// ctlSession is what the subcommands of ctl share.
type ctlSession struct {
	connection ctl.Connection
	format     formatFlag
	settings   *pflag.FlagSet
}

func ctlCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "ctl",
		Short: "See and steer a running Weir",
		Long: "See and steer a running Weir through its admin port. A change made on one replica reaches all that share its store.\n\n" +
			"Each flag below can also be a variable, such as WEIR_ADMIN_ADDR.",
		Example: "  weir ctl lookup account=ada\n  weir ctl override set account=ada --limit account-budget --quota 5000 --for 2h",
	}
	s := &ctlSession{format: formatFlag{choices: []string{"text", "json"}}, settings: command.PersistentFlags()}
	s.settings.StringVar(&s.connection.Addr, "admin-addr", "127.0.0.1:6070", "the admin port, as HOST:PORT or a URL")
	s.connection.Token.Flags(s.settings)
	s.connection.TLS.ClientFlags(s.settings, "", "the admin port")
	s.settings.StringVar(&s.connection.Operator, "operator", os.Getenv("USER"), "your name, for the audit log")
	s.settings.VarP(&s.format, "output", "o", "the form of the answer")

	return ctlGroup(command,
		ctlQuery(s, "status", "Show the replicas, their store and policy, and the signals", "/v1/status", ctl.StatusText),
		ctlQuery(s, "policy", "Show the policy in force, its hash and the last error", "/v1/policy", ctl.PolicyText),
		ctlQuery(s, "top", "Show the heaviest and the most refused callers of all replicas, and whom a shadow would stop", "/v1/live", ctl.CallersText),
		s.lookup(), s.why(), s.usage(), s.reset(), s.ban(), s.remove("unban", "Lift a caller's bans, the ladder's too", "/v1/bans/remove", "unbanned"),
		s.list("bans", "List operators' bans and the ladder's", "/v1/bans"), s.pass(), s.rotateSecret(), s.load(),
		ctlGroup(&cobra.Command{Use: "override", Short: "Give single keys another limit"},
			s.setOverride(), s.importOverrides(), s.list("list", "List overrides", "/v1/overrides"),
			s.remove("remove", "Remove overrides", "/v1/overrides/remove", "removed"),
		),
	)
}

// ctlGroup makes a mistyped subcommand an error, where cobra would print help and succeed.
func ctlGroup(group *cobra.Command, subcommands ...*cobra.Command) *cobra.Command {
	group.Args, group.RunE = cobra.NoArgs, func(command *cobra.Command, _ []string) error { return command.Help() }
	group.AddCommand(subcommands...)
	return group
}

// ctlAction makes a command that calls the API and prints the answer.
func ctlAction[Reply any](s *ctlSession, use, short string, text func(Reply) string, call func(context.Context, *ctl.Client, []string) (Reply, error)) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, args []string) error {
			if err := applySettings(s.settings); err != nil {
				return err
			}
			client, err := s.connection.Open()
			if err != nil {
				return err
			}
			reply, err := call(command.Context(), client, args)
			if err != nil {
				return err
			}
			if s.format.String() == "json" {
				return writeIndented(command.OutOrStdout(), reply)
			}
			_, err = io.WriteString(command.OutOrStdout(), text(reply))
			return err
		},
	}
}

func ctlQuery[Reply any](s *ctlSession, use, short, path string, text func(Reply) string) *cobra.Command {
	command := ctlAction(s, use, short, text, func(ctx context.Context, client *ctl.Client, _ []string) (Reply, error) {
		return ctl.Get[Reply](ctx, client, path)
	})
	command.Args = cobra.NoArgs
	return command
}

// ctlPost makes a command that reads its arguments into who, a part of the request, and posts that.
func ctlPost[Request, Reply any](s *ctlSession, name, short, path string, request *Request, who *admin.Who, text func(Reply) string) *cobra.Command {
	command := ctlAction(s, name+" key=value...", short, text, func(ctx context.Context, client *ctl.Client, args []string) (reply Reply, err error) {
		for _, arg := range args {
			if !utf8.ValidString(arg) {
				return reply, fmt.Errorf("%q is not UTF-8", arg)
			}
			if err := (*entriesFlag)(&who.Attributes).Set(arg); err != nil {
				return reply, err
			}
		}
		return ctl.Post[Reply](ctx, client, path, request)
	})
	domainFlag(command, &who.Domain)
	return command
}

func domainFlag(command *cobra.Command, domain *string) {
	command.Flags().StringVar(domain, "domain", "", "the domain, if the policy has several")
}

func limitFlag(command *cobra.Command, limit *string) {
	command.Flags().StringVar(limit, "limit", "", "the name of the one limit that is meant")
}

func termsFlags(command *cobra.Command, terms *admin.Terms) {
	command.Flags().StringVar(&terms.For, "for", "", "how long it lasts, such as 30m or 7d (default: until it is removed)")
	command.Flags().StringVar(&terms.Note, "note", "", "why; it is stored and logged as you write it")
}
