package server

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/spf13/pflag"

	"github.com/weir-rls/weir/internal/serving/source"
	"github.com/weir-rls/weir/pkg/policy/compile"
)

// PolicyConfig is where a server's policy comes from: files, or a control plane.
type PolicyConfig struct {
	Files   source.Files
	XDS     source.XDS
	Compile compile.Options
	// MayBeMissing starts with no rules if the files' path does not exist yet.
	MayBeMissing bool
	// MayBeFaulty starts with no policy if the files do not load. Calls fail until they do.
	MayBeFaulty bool
	// AwaitXDS opens no port until the control plane has sent good rules.
	AwaitXDS bool
}

func (c *PolicyConfig) flags(flags *pflag.FlagSet) {
	flags.StringVar(&c.Files.Path, "policy", "", "a policy file, or a directory of them")
	flags.BoolVar(&c.Compile.MergeDomains, "merge-domains", false, "let several files add rules to one domain")
	flags.StringVar(&c.XDS.Addr, "xds-addr", "", "a control plane to take rules from, in place of --policy")
	flags.StringVar(&c.XDS.NodeID, "xds-node-id", "default", "the node that the control plane keeps the rules under")
	flags.StringToStringVar(&c.XDS.NodeMetadata, "xds-node-metadata", nil, "KEY=VALUE pairs to tell the control plane")
	flags.BoolVar(&c.XDS.UseTLS, "xds-tls", false, "use TLS to the control plane; each --xds-tls-* flag implies it")
	c.XDS.TLS.ClientFlags(flags, "xds-", "the control plane")
}

func (s *server) startPolicy(ctx context.Context) error {
	switch files, xds := s.config.Policy.Files.Path != "", s.config.Policy.XDS.Addr != ""; {
	case files && xds:
		return errors.New("--policy and --xds-addr are both given; rules come from one or the other")
	case files:
		return s.followFiles()
	case xds:
		return s.followXDS(ctx)
	default:
		return errors.New("no policy: give a file or a directory with --policy, or a control plane with --xds-addr")
	}
}

func (s *server) followFiles() error {
	config := s.config.Policy
	read, err := config.Files.Read()
	if _, absence := os.Stat(config.Files.Path); config.MayBeMissing && errors.Is(absence, fs.ErrNotExist) {
		s.log.Warn("the rules are missing, so nothing is limited until they appear", "path", config.Files.Path)
		err = nil
	}
	if err == nil {
		err = s.policies.Apply(read)
	}
	if err != nil && !config.MayBeFaulty {
		return err
	}
	if err != nil {
		s.log.Error("the rules do not load, so calls fail until they are mended", "error", err)
	}
	s.spawn(func(ctx context.Context) { config.Files.Watch(ctx, s.policies) })
	return nil
}

func (s *server) followXDS(ctx context.Context) error {
	client, err := s.config.Policy.XDS.Client(s.policies, s.log)
	if err != nil {
		return err
	}
	s.spawn(client.Watch)
	if !s.config.Policy.AwaitXDS {
		return nil
	}
	s.log.Warn("waiting for the control plane's first rules", "addr", s.config.Policy.XDS.Addr)
	select {
	case <-s.policies.Loaded():
		return nil
	case <-ctx.Done():
		return errors.New("stopped before the control plane sent any good rules")
	}
}
