// Package outage logs a failure that repeats, without flooding the log.
package outage

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

// Log reports a task's failure at most once a minute, and its recovery after each report. It is safe for concurrent use.
type Log struct {
	log               *slog.Logger
	failed, recovered string
	reports           rate.Sometimes
	reported          atomic.Bool
}

// NewLog returns a log with the two messages. It says nothing of a recovery if that message is empty.
func NewLog(log *slog.Logger, failed, recovered string) *Log {
	return &Log{log: log, failed: failed, recovered: recovered, reports: rate.Sometimes{Interval: time.Minute}}
}

// Note takes the result of one attempt. An attempt that was cancelled says nothing of the task.
func (l *Log) Note(err error) {
	switch {
	case errors.Is(err, context.Canceled):
	case err != nil:
		l.reports.Do(func() {
			l.reported.Store(true)
			l.log.Warn(l.failed, "error", err)
		})
	case l.reported.Swap(false) && l.recovered != "":
		l.log.Info(l.recovered)
	}
}
