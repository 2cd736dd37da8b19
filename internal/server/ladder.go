package server

import (
	"github.com/spf13/pflag"

	"github.com/weir-rls/weir/internal/serving/challenge"
)

// LadderConfig is how challenges are signed.
type LadderConfig struct{ Secret, SecretFile string }

func (c *LadderConfig) flags(flags *pflag.FlagSet) {
	flags.StringVar(&c.Secret, "challenge-secret", "",
		"secrets for passes, separated by spaces: the first signs, all are accepted (default: one is generated and kept in the store)")
	flags.StringVar(&c.SecretFile, "challenge-secret-file", "", "a file of such secrets, one a line; changes are picked up")
}

func (s *server) startSecrets() (*challenge.Secrets, error) {
	secrets, err := challenge.NewSecrets(challenge.SecretOptions{
		Given: s.config.Ladder.Secret, File: s.config.Ladder.SecretFile, Records: s.store, Log: s.log,
	})
	if err != nil {
		return nil, err
	}
	s.spawn(secrets.Run)
	return secrets, nil
}
