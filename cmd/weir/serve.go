package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/weir-rls/weir/internal/server"
)

func serveCommand() *cobra.Command {
	var config server.Config
	command := &cobra.Command{
		Use:   "serve --policy PATH",
		Short: "Answer Envoy's rate limit calls",
		Long: "Answer Envoy's rate limit calls.\n\nEach flag can also be a variable, such as WEIR_GRPC_ADDR, or a key in the --config file.\n" +
			"A flag wins over a variable, and a variable over the file.",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := applySettings(command.Flags()); err != nil {
				return err
			}
			return serve(command.Context(), config)
		},
	}
	config.Flags(command.Flags())
	command.Flags().String("config", "", "a YAML, JSON or TOML file of settings")
	return command
}

// serve runs a server until a signal: SIGTERM drains, and Ctrl-C stops at once. A second signal kills.
func serve(ctx context.Context, config server.Config) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, os.Interrupt)
	go func() {
		defer signal.Stop(signals)
		select {
		case received := <-signals:
			if received == syscall.SIGTERM {
				stop(server.ErrDrain)
			}
			stop(nil)
		case <-ctx.Done():
		}
	}()
	return server.Run(ctx, config, os.Stderr)
}
