package server

import (
	"context"

	"github.com/spf13/pflag"

	"github.com/weir-rls/weir/internal/serving/challenge"
	"github.com/weir-rls/weir/pkg/policy"
)

// LadderConfig is how challenges are signed.
type LadderConfig struct{ Secret, SecretFile string }

func (c *LadderConfig) flags(flags *pflag.FlagSet) {
	flags.StringVar(&c.Secret, "challenge-secret", "",
		"secrets for passes, separated by spaces: the first signs, all are accepted (default: one is generated and kept in the store)")
	flags.StringVar(&c.SecretFile, "challenge-secret-file", "", "a file of such secrets, one a line; changes are picked up")
}

type ladderParts struct {
	gate    *challenge.Gate
	secrets *challenge.Secrets
}

func (s *server) startLadder(context.Context) error {
	secrets, err := challenge.NewSecrets(challenge.SecretOptions{
		Given: s.config.Ladder.Secret, File: s.config.Ladder.SecretFile, Records: s.store, Log: s.log,
	})
	if err != nil {
		return err
	}
	s.ladder = ladderParts{gate: challenge.NewGate(secrets), secrets: secrets}
	s.engineOptions.Passes, s.rlsOptions.Challenger = s.ladder.gate, s.ladder.gate
	// The engine subscribes later, so the secret is there before the first challenge.
	s.policies.Subscribe(func(next *policy.Policy) { secrets.Prepare(s.ctx, next) })
	s.spawn(secrets.Run)
	return nil
}
