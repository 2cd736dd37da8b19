package server

import "github.com/spf13/pflag"

// Config is every setting of a server. Each part is declared beside the code that uses it.
type Config struct {
	Policy    PolicyConfig
	Store     StoreConfig
	GRPC      GRPCConfig
	HTTP      HTTPConfig
	Shutdown  ShutdownConfig
	Admin     AdminConfig
	History   HistoryConfig
	Ladder    LadderConfig
	Signals   SignalsConfig
	Log       LogConfig
	Telemetry TelemetryConfig
	Compat    CompatConfig
}

// Flags declares a flag for each setting, and sets each to its default.
func (c *Config) Flags(flags *pflag.FlagSet) {
	c.Policy.flags(flags)
	c.Store.flags(flags)
	c.GRPC.flags(flags)
	c.HTTP.flags(flags)
	c.Shutdown.flags(flags)
	c.Admin.flags(flags)
	c.History.flags(flags)
	c.Ladder.flags(flags)
	c.Signals.flags(flags)
	c.Log.flags(flags)
	c.Telemetry.flags(flags)
}
