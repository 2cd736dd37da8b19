package server

import (
	"context"
	"fmt"

	"github.com/spf13/pflag"

	"github.com/weir-rls/weir/internal/operator/history"
	"github.com/weir-rls/weir/internal/operator/usage"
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
	stops := history.New(history.Options{Records: s.store, MiB: mib, Shadow: s.config.Compat.Shadow, Log: s.log})
	s.keepSaving("history", stops)
	return stops, nil
}

func (s *server) startUsage() *usage.Meter {
	meter := usage.New(s.store, s.log)
	s.keepSaving("keys of usage", meter)
	return meter
}

// saver writes what it has observed to the store.
type saver interface {
	Run(ctx context.Context)
	Save(ctx context.Context) error
}

// keepSaving runs a saver until the listeners have closed, and has it save once more before the store does.
func (s *server) keepSaving(what string, part saver) {
	s.flushAtEnd(what, part.Save)
	s.spawnBeforeStore(part.Run)
}
