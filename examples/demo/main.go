// Demo starts Envoy, Weir and a small backend on free loopback ports, sends
// requests until some are refused, and stops them all. Run it with `make demo`.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
)

type options struct {
	weir, envoy, policy string
	stay                bool
	// edit changes Envoy's configuration.
	edit func(config string) string
}

func main() {
	o := options{edit: func(config string) string { return config }}
	flag.StringVar(&o.weir, "weir", "bin/weir", "the weir program")
	flag.StringVar(&o.envoy, "envoy", "envoy", "the envoy program")
	flag.StringVar(&o.policy, "policy", "examples/demo/policy.yaml", "Weir's policy")
	flag.BoolVar(&o.stay, "stay", false, "keep serving until interrupted")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	err := run(ctx, o, os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options, out io.Writer) error {
	return withStack(ctx, o, func(url string) error {
		fmt.Fprintf(out, "Envoy at %s asks Weir about each request. The policy is %s.\n", url, o.policy)
		if err := tour(ctx, url, out); err != nil {
			return err
		}
		if o.stay {
			fmt.Fprintf(out, "\nTry: curl -i %s/\nEdits to the policy apply at once. Ctrl-C stops everything.\n", url)
			<-ctx.Done()
		}
		return nil
	})
}
