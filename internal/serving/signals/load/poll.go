package load

import (
	"context"
	"errors"
	"os"
	"sync"

	"github.com/weir-rls/weir/internal/outage"
	"github.com/weir-rls/weir/internal/periodic"
	"github.com/weir-rls/weir/internal/serving/signals/signal"
	"github.com/weir-rls/weir/pkg/policy"
)

// poll posts the figures of each of the domain's sources until the context ends.
func poll(ctx context.Context, env signal.Env, domain *policy.Domain) {
	config := policy.SettingsOf[settings](domain)
	var sources sync.WaitGroup
	follow := func(name string, read func(context.Context) (float64, error)) {
		failures := outage.NewLog(env.Log.With("domain", domain.Name, "source", name),
			"a source of load failed; its last figure will expire", "a source of load works again")
		periodic.Run(ctx, config.Every.Duration(), func() {
			limited, cancel := context.WithTimeout(ctx, config.StaleAfter.Duration()/2)
			defer cancel()
			share, err := read(limited)
			if err == nil {
				err = post(limited, env, config, name, share, config.StaleAfter)
			}
			if ctx.Err() == nil && !errors.Is(err, errFirstReading) {
				failures.Note(err)
			}
		})
	}
	for _, query := range config.Queries {
		sources.Go(func() {
			follow("prometheus "+query, Prometheus{URL: config.Prometheus, Query: query, AuthFile: env.PrometheusAuthFile}.Read)
		})
	}
	if config.Host {
		name, _ := os.Hostname() // replicas with no name share one figure
		sources.Go(func() { follow("host "+name, (&Host{Cgroup: config.Cgroup}).Read) })
	}
	sources.Wait()
}
