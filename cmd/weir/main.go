// Command weir is a rate limit service for Envoy and Istio, and the tools around it.
package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/weir-rls/weir/internal/compat"
	"github.com/weir-rls/weir/pkg/policy"
)

// errReported ends a command with exit status 1 when it has already said why.
var errReported = errors.New("reported")

func main() {
	root := rootCommand()
	// Compose files for envoyproxy/ratelimit give /bin/ratelimit as the command, which follows the entry point.
	if slices.ContainsFunc(os.Args[:min(2, len(os.Args))], func(arg string) bool { return filepath.Base(arg) == compat.Name }) {
		root = ratelimitCommand()
	}
	err := root.Execute()
	if err == nil {
		return
	}
	if faults, inPolicy := errors.AsType[policy.Error](err); inPolicy {
		// Each line starts with file:line:column, for editors.
		fmt.Fprintln(os.Stderr, faults)
	} else if !errors.Is(err, errReported) {
		fmt.Fprintln(os.Stderr, "weir:", err)
	}
	os.Exit(1)
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "weir",
		Short:         "A rate limit service for Envoy and Istio",
		Version:       versionText(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(serveCommand(), checkCommand(), simulateCommand(), suggestCommand(), testCommand(), auditCommand(), explainCommand(), ctlCommand(), initCommand(), envoyCommand(), versionCommand(), probeCommand())
	return root
}
