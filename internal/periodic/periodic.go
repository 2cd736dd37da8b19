// Package periodic paces background work.
package periodic

import (
	"context"
	"iter"
	"time"
)

// Ticks yields after each interval, until the context ends.
func Ticks(ctx context.Context, interval time.Duration) iter.Seq[time.Time] {
	return func(yield func(time.Time) bool) {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case now := <-ticker.C:
				if !yield(now) {
					return
				}
			}
		}
	}
}

// Run runs a task now, and then after each interval until the context ends.
func Run(ctx context.Context, interval time.Duration, task func()) {
	task()
	for range Ticks(ctx, interval) {
		task()
	}
}
