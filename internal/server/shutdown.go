package server

import (
	"errors"
	"time"

	"github.com/spf13/pflag"
)

// ErrDrain, as the cause that ends Run's context, asks for a gentle stop.
var ErrDrain = errors.New("asked to drain")

// ShutdownConfig is how a server stops.
type ShutdownConfig struct{ DrainTime time.Duration }

func (c *ShutdownConfig) flags(flags *pflag.FlagSet) {
	flags.DurationVar(&c.DrainTime, "drain-time", 5*time.Second, "how long to go on serving after SIGTERM, while unready")
}

// drain turns unready, and gives load balancers time to notice.
func (s *server) drain(cause error) {
	s.draining.Store(true)
	for _, notify := range s.onDrain {
		notify()
	}
	if errors.Is(cause, ErrDrain) {
		s.log.Info("draining", "for", s.config.Shutdown.DrainTime.String())
		time.Sleep(s.config.Shutdown.DrainTime)
	}
}
