package stats

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/weir-rls/weir/internal/periodic"

	"github.com/weir-rls/weir/internal/outage"
)

const (
	// slowestMillis is where response times are cut off.
	slowestMillis = 10_000
	// timingsPerFlush is about how many response times are sent. More are sampled, and sent with their rate.
	timingsPerFlush = 1000
)

// StatsdOptions says where stats are sent.
type StatsdOptions struct {
	Addr string
	// Network is tcp or udp. DogStatsD always takes udp.
	Network   string
	DogStatsD bool
	// Mogrifiers turn parts of names into DogStatsD tags. The first that matches applies.
	Mogrifiers []Mogrifier
	Interval   time.Duration
}

// sink is a connection to a statsd server, for one flush.
type sink interface {
	count(stat string, delta int64) error
	gauge(stat string, level int64) error
	// timing returns a function that sends a time, with the chance that the rate gives.
	timing(stat string, rate float64) func(millis int64) error
	// Close sends what is buffered.
	Close() error
}

// Pusher sends what has been counted since its last flush.
type Pusher struct {
	stats   *Stats
	options StatsdOptions
	sent    []uint64
	// calls counts them by the whole milliseconds that they took.
	calls [slowestMillis + 1]atomic.Uint64
}

// Statsd returns a pusher, which does nothing until it is run.
func (s *Stats) Statsd(options StatsdOptions) *Pusher {
	p := &Pusher{stats: s, options: options}
	s.timers = append(s.timers, func(took time.Duration) { p.calls[min(took.Milliseconds(), slowestMillis)].Add(1) })
	return p
}

// Run flushes at each interval, and once more when the context ends.
func (p *Pusher) Run(ctx context.Context, log *slog.Logger) {
	failures := outage.NewLog(log.With("addr", p.options.Addr), "statsd is out of reach; if there is none, set USE_STATSD=false", "")
	for range periodic.Ticks(ctx, p.options.Interval) {
		failures.Note(p.Flush())
	}
	failures.Note(p.Flush())
}

// Flush connects and sends. While the server cannot be reached, counts are kept for later and times are dropped.
func (p *Pusher) Flush() error {
	calls, total := map[int64]uint64{}, uint64(0)
	for millis := range p.calls {
		if count := p.calls[millis].Swap(0); count > 0 {
			calls[int64(millis)], total = count, total+count
		}
	}
	open := openStatsd
	if p.options.DogStatsD {
		open = openDogStatsD
	}
	out, err := open(p.options, p.stats.options.Tags)
	if err != nil {
		return err
	}
	if err = p.sendCounts(out); err == nil {
		err = sendTimes(out, calls, total)
	}
	if closeErr := out.Close(); err == nil {
		return closeErr
	}
	return err
}

func (p *Pusher) sendCounts(out sink) error {
	counters := p.stats.all()
	p.sent = append(p.sent, make([]uint64, len(counters)-len(p.sent))...)
	for i, c := range counters {
		var err error
		value := c.value()
		if c.gauge {
			err = out.gauge(c.name(), int64(value))
		} else if value != p.sent[i] {
			err = out.count(c.name(), int64(value-p.sent[i]))
		}
		if err != nil {
			return err
		}
		p.sent[i] = value
	}
	return nil
}

func sendTimes(out sink, calls map[int64]uint64, total uint64) error {
	// Servers weigh a sample by the whole part of 1/rate, and six decimals write these rates exactly.
	rate := 1.0
	for float64(total)*rate > timingsPerFlush && rate > 1e-5 {
		rate /= 10
	}
	send := out.timing(responseTime, rate)
	for millis, count := range calls {
		for range count {
			if err := send(millis); err != nil {
				return err
			}
		}
	}
	return nil
}
