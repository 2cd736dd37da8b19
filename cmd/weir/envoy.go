package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/weir-rls/weir/internal/offline/envoyconfig"
)

func envoyCommand() *cobra.Command {
	var reader policyReader
	var path, domain string
	var selector entriesFlag
	format := formatFlag{choices: []string{string(envoyconfig.Bootstrap), string(envoyconfig.Istio), string(envoyconfig.EnvoyGateway)}}
	options := envoyconfig.Defaults(envoyconfig.Bootstrap)
	command := &cobra.Command{
		Use:   "envoy --policy PATH",
		Short: "Print the Envoy configuration that a policy needs",
		Long:  "Print the Envoy configuration that a policy needs: a whole bootstrap, Istio's EnvoyFilter, or Envoy Gateway's patch.",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			options.Format = envoyconfig.Format(format.String())
			if err := settleEnvoyOptions(&options, selector, command.Flags()); err != nil {
				return err
			}
			compiled, err := reader.load(path)
			if err != nil {
				return err
			}
			chosen, err := compiled.Domain(domain)
			if err != nil {
				return err
			}
			options.Command = commandLine(command)
			text, notes, err := envoyconfig.Generate(chosen, options)
			if err != nil {
				return err
			}
			for _, note := range notes {
				command.PrintErrln("note:", note)
			}
			_, err = io.WriteString(command.OutOrStdout(), text)
			return err
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVar(&path, "policy", "", "a policy file, or a directory of them")
	flags.StringVar(&domain, "domain", "", "the domain, if the policy has several")
	flags.Var(&format, "format", "what to print")
	flags.StringVar(&options.Weir, "weir", options.Weir, "Weir's gRPC address; for istio and envoy-gateway the default is the Helm chart's")
	flags.StringVar(&options.Listen, "listen", options.Listen, "bootstrap: where Envoy listens")
	flags.StringVar(&options.Upstream, "upstream", options.Upstream, "bootstrap: your application")
	flags.StringVar(&options.Admin, "admin", options.Admin, "bootstrap: Envoy's admin interface")
	flags.BoolVar(&options.DemoKey, "demo-key", false, "bootstrap: trust a public demo key, with which anyone can forge an account")
	flags.StringVar(&options.Namespace, "namespace", "", "istio, envoy-gateway: that of the gateway or workload (default istio-system for Istio's gateway, else default)")
	flags.Var(&selector, "selector", "istio: a label of the gateway or workload; may be repeated (default istio=ingressgateway)")
	flags.BoolVar(&options.Sidecar, "sidecar", false, "istio: limit the inbound requests of the workload that --selector names")
	flags.StringVar(&options.Gateway, "gateway", envoyconfig.Defaults(envoyconfig.EnvoyGateway).Gateway, "envoy-gateway: the Gateway's name")
	flags.StringSliceVar(&options.Listeners, "listener", nil, "envoy-gateway: the listeners' names in Envoy (default NAMESPACE/GATEWAY/http,tcp-80)")
	reader.flags(flags)
	return command
}

// settleEnvoyOptions fills in the format's defaults, and refuses a flag that the format would ignore.
func settleEnvoyOptions(options *envoyconfig.Options, selector entriesFlag, flags *pflag.FlagSet) error {
	own := map[envoyconfig.Format][]string{
		envoyconfig.Bootstrap:    {"listen", "upstream", "admin", "demo-key"},
		envoyconfig.Istio:        {"namespace", "selector", "sidecar"},
		envoyconfig.EnvoyGateway: {"namespace", "gateway", "listener"},
	}
	for _, names := range own {
		for _, name := range names {
			if flags.Changed(name) && !slices.Contains(own[options.Format], name) {
				return fmt.Errorf("--%s does not go with --format %s", name, options.Format)
			}
		}
	}
	defaults := envoyconfig.Defaults(options.Format)
	if !flags.Changed("weir") {
		options.Weir = defaults.Weir
	}
	if options.Sidecar {
		if defaults.Namespace = "default"; len(selector) == 0 {
			return errors.New("--sidecar needs the workload's label, as in --selector app=shop")
		}
	}
	options.Namespace, options.Selector = cmp.Or(options.Namespace, defaults.Namespace), defaults.Selector
	if len(selector) > 0 {
		options.Selector = map[string]string{}
	}
	for _, label := range selector {
		options.Selector[label.Key] = label.Value
	}
	return nil
}

// commandLine is the command as it can be typed again.
func commandLine(command *cobra.Command) string {
	words := []string{command.CommandPath()}
	command.Flags().Visit(func(flag *pflag.Flag) {
		values := []string{flag.Value.String()}
		switch value := flag.Value.(type) {
		case pflag.SliceValue:
			values = value.GetSlice()
		case *entriesFlag:
			values = nil
			for _, entry := range *value {
				values = append(values, entry.Key+"="+entry.Value)
			}
		}
		for _, value := range values {
			switch {
			case flag.NoOptDefVal == "":
				words = append(words, "--"+flag.Name, shellWord(value))
			case value == flag.NoOptDefVal:
				words = append(words, "--"+flag.Name)
			}
		}
	})
	return strings.Join(words, " ")
}

var plainWord = regexp.MustCompile(`^[\w./:=-]+$`)

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
