package main

import (
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/weir-rls/weir/internal/compat"
	"github.com/weir-rls/weir/internal/server"
)

// ratelimitCommand is the whole program when it is started as ratelimit.
func ratelimitCommand() *cobra.Command {
	return &cobra.Command{
		Use:   compat.Name,
		Short: "Answer Envoy's rate limit calls, in place of envoyproxy/ratelimit",
		Long: "Answer Envoy's rate limit calls, with the variables and defaults of envoyproxy/ratelimit.\n\n" +
			"A WEIR_ variable of weir serve, such as WEIR_DRAIN_TIME, wins over them, except for the gRPC and HTTP addresses.",
		SilenceUsage:  true,
		SilenceErrors: true,
		// envoyproxy/ratelimit ignores its arguments, so manifests may carry some.
		Args:               cobra.ArbitraryArgs,
		FParseErrWhitelist: cobra.FParseErrWhitelist{UnknownFlags: true},
		RunE: func(command *cobra.Command, _ []string) error {
			var config server.Config
			settings := pflag.NewFlagSet(compat.Name, pflag.ContinueOnError)
			config.Flags(settings)
			if err := compat.Configure(&config, os.Getenv); err != nil {
				return err
			}
			// The image sets these two for weir serve. Marked as given, they keep what HOST, PORT and the rest say.
			settings.Lookup("grpc-addr").Changed, settings.Lookup("http-addr").Changed = true, true
			if err := applySettings(settings); err != nil {
				return err
			}
			return serve(command.Context(), config)
		},
	}
}
