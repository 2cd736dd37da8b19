package server

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/pflag"

	"github.com/weir-rls/weir/internal/operator/history"
	"github.com/weir-rls/weir/internal/operator/usage"
	"github.com/weir-rls/weir/internal/outage"
	"github.com/weir-rls/weir/internal/periodic"
)

// HistoryConfig is the record of stopped calls that weir ctl why reads.
type HistoryConfig struct{ MiB int }

func (c *HistoryConfig) flags(flags *pflag.FlagSet) {
	flags.IntVar(&c.MiB, "history-mib", history.DefaultMiB, "the most that two days' history of stopped calls may take in the store; 0 keeps none")
}

// startHistory runs with no admin port too, so that any replica can tell of this one's calls. The history is nil if it is off.
func (s *server) startHistory() (*history.History, error) {
	mib := s.config.History.MiB
	if mib == 0 {
		return nil, nil
	}
	if mib < history.MinMiB || mib > history.MaxMiB {
		return nil, fmt.Errorf("--history-mib %d: give a size from %d to %d, or 0 to keep no history", mib, history.MinMiB, history.MaxMiB)
	}
	stops := history.New(history.Options{Records: s.store, MiB: mib, Shadow: s.config.Compat.Shadow})
	s.keepSaving("history of stopped calls", history.SaveInterval, stops.Save)
	return stops, nil
}

func (s *server) startUsage() *usage.Meter {
	meter := usage.New(s.store, s.log)
	s.keepSaving("keys of usage", usage.SaveInterval, meter.Save)
	return meter
}

// keepSaving saves until the listeners have closed, and once more before the store does.
func (s *server) keepSaving(what string, interval time.Duration, save func(context.Context) error) {
	s.flushAtEnd(what, save)
	failures := outage.NewLog(s.log, "cannot save the "+what+" yet", "")
	s.spawnBeforeStore(func(ctx context.Context) {
		for range periodic.Ticks(ctx, interval) {
			failures.Note(save(ctx))
		}
	})
}
