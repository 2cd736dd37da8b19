package signals

import (
	"context"
	"errors"
	"os"

	"github.com/weir-rls/weir/internal/serving/signals/usage"
	"github.com/weir-rls/weir/pkg/policy"
)

// loadSource is somewhere that load is read from.
type loadSource struct {
	name string
	read func(context.Context) (float64, error)
}

func (s *Signals) loadSources(settings *policy.LoadSignal) (sources []loadSource) {
	if settings == nil {
		return nil
	}
	for _, query := range settings.Queries {
		source := usage.Prometheus{URL: settings.Prometheus, Query: query, AuthFile: s.options.PrometheusAuthFile}
		sources = append(sources, loadSource{"prometheus " + query, source.Read})
	}
	if settings.Host {
		host, _ := os.Hostname() // replicas with no name share one figure
		sources = append(sources, loadSource{"host " + host, (&usage.Host{Cgroup: settings.Cgroup}).Read})
	}
	return sources
}

// poll posts a source's figures until the context ends. It logs when the source stops or starts working.
func (s *Signals) poll(ctx context.Context, domain string, w *watch, source loadSource) {
	failing := false
	every(ctx, w.Load.Every, func() {
		limited, cancel := context.WithTimeout(ctx, w.Load.StaleAfter.Duration()/2)
		defer cancel()
		share, err := source.read(limited)
		if err == nil {
			err = w.load.post(limited, w.Load, source.name, share, w.Load.StaleAfter, s.now())
		}
		switch {
		case ctx.Err() != nil || errors.Is(err, usage.ErrFirstReading) || failing == (err != nil):
			return
		case err != nil:
			s.options.Log.Warn("a source of load failed; its last figure will expire", "domain", domain, "source", source.name, "error", err)
		default:
			s.options.Log.Info("a source of load works again", "domain", domain, "source", source.name)
		}
		failing = err != nil
	})
}
