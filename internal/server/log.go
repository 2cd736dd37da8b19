package server

import (
	"fmt"
	"io"
	"log/slog"

	"github.com/spf13/pflag"
)

// LogConfig is how a server logs.
type LogConfig struct{ Level, Format string }

func (c *LogConfig) flags(flags *pflag.FlagSet) {
	flags.StringVar(&c.Level, "log-level", "info", "debug, info, warn or error")
	flags.StringVar(&c.Format, "log-format", "text", "text (key=value) or json")
}

func (c *LogConfig) logger(out io.Writer) (*slog.Logger, error) {
	var level slog.Level
	if level.UnmarshalText([]byte(c.Level)) != nil {
		return nil, fmt.Errorf("--log-level %q: use debug, info, warn or error", c.Level)
	}
	switch options := (&slog.HandlerOptions{Level: level}); c.Format {
	case "text":
		return slog.New(slog.NewTextHandler(out, options)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(out, options)), nil
	default:
		return nil, fmt.Errorf("--log-format %q: use text or json", c.Format)
	}
}
