package server

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/spf13/pflag"

	"github.com/weir-rls/weir/internal/serving/telemetry"
	"github.com/weir-rls/weir/pkg/store/memory"
	"github.com/weir-rls/weir/pkg/store/redis"
)

// MemoryStore is the URL of the store that needs no Redis.
const MemoryStore = "memory"

// warmTime is the longest that a start waits for Redis.
const warmTime = 2 * time.Second

// StoreConfig is where a server counts.
type StoreConfig struct {
	Redis     redis.Options
	MemoryMiB int
}

func (c *StoreConfig) flags(flags *pflag.FlagSet) {
	flags.StringVar(&c.Redis.URL, "store", MemoryStore, "memory, or a URL: redis://HOST, unix://PATH, redis+sentinel://HOST,HOST/NAME or redis+cluster://HOST,HOST; rediss for TLS")
	credentialFlags(flags, &c.Redis.Auth, "store", "Redis")
	credentialFlags(flags, &c.Redis.SentinelAuth, "store-sentinel", "the Sentinels")
	c.Redis.TLS.ClientFlags(flags, "store-", "Redis")
	flags.StringVar(&c.Redis.KeyPrefix, "store-prefix", "", "text before every Redis key, to keep installations apart")
	flags.DurationVar(&c.Redis.Timeout, "store-timeout", redis.DefaultTimeout, "the longest wait for Redis; a caller's deadline shortens it")
	flags.IntVar(&c.MemoryMiB, "store-memory-mib", memory.DefaultMaxBytes>>20, "the most that the memory store's counters may take")
}

func credentialFlags(flags *pflag.FlagSet, c *redis.Credentials, prefix, whom string) {
	flags.StringVar(&c.Username, prefix+"-username", "", "the ACL user for "+whom)
	flags.StringVar(&c.Password, prefix+"-password", "", "the password for "+whom+"; other users can see a flag, so prefer the variable or the file")
	flags.StringVar(&c.PasswordFile, prefix+"-password-file", "", "a file with the password for "+whom+", read for each new connection")
}

func (s *server) openStore(ctx context.Context) error {
	if mib := s.config.Store.MemoryMiB; mib < 1 || mib > math.MaxInt>>20 {
		return fmt.Errorf("--store-memory-mib %d: give a size of 1 MiB or more that this machine can address", mib)
	}
	options := s.config.Store.Redis
	options.Log, options.Observer = s.log, telemetry.NewRoundTrips(s.metrics.Registry)
	if options.URL == MemoryStore {
		s.store = memory.New(memory.Options{MaxBytes: s.config.Store.MemoryMiB << 20})
		return nil
	}
	redis.RouteClientLog(s.log)
	shared, err := redis.Open(options)
	if err != nil {
		return err
	}
	s.store = shared
	s.closers = append(s.closers, func() { _ = shared.Close() })
	ctx, cancel := context.WithTimeout(ctx, warmTime)
	defer cancel()
	shared.Warm(ctx)
	return nil
}
