package telemetry

import (
	"context"
	cryptorand "crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
)

const (
	minKeyBytes = 16
	// These two bound the memory of lines that wait. A line is a few hundred bytes.
	queuedLines  = 4096
	maxLineBytes = 16 << 10
	writeBytes   = 64 << 10
)

// LogOptions says which decisions are logged, and how.
type LogOptions struct {
	// Key hashes identifiers. Without one, a random key is used.
	Key string
	// SampleRate is the share of callers whose calls are all logged. A share of each caller's
	// calls would be no use to a replay: it would show everybody under their limits.
	SampleRate float64
	// SampleBy names the attributes that identify a caller. The first that is present is used.
	SampleBy []string
	// Plain names the attributes that are logged as they were sent.
	Plain []string
}

// Checked returns the options without the spaces and line ends that typing and secret files add, or their first fault.
func (o LogOptions) Checked() (LogOptions, error) {
	o.Key, o.SampleBy, o.Plain = strings.TrimSpace(o.Key), trimmed(o.SampleBy), trimmed(o.Plain)
	switch {
	case !isShare(o.SampleRate):
		return o, fmt.Errorf("the sample is %v; give a share from 0 to 1, such as 0.1", o.SampleRate)
	case o.Key != "" && len(o.Key) < minKeyBytes:
		return o, fmt.Errorf("the key is shorter than %d bytes; make one with: openssl rand -hex 32", minKeyBytes)
	case slices.ContainsFunc(o.Plain, policy.AlwaysPrivate):
		return o, errors.New("the cookie and the prompt are never logged; remove them from the plain attributes")
	}
	return o, nil
}

func trimmed(names []string) (clean []string) {
	for _, name := range names {
		clean = append(clean, strings.TrimSpace(name))
	}
	return clean
}

// DecisionLog writes sampled calls as JSON Lines that `weir simulate` can replay.
// A line that cannot be written at once is dropped, so that no decision waits for it.
type DecisionLog struct {
	options   LogOptions
	secret    *secret
	disguises atomic.Pointer[disguises]
	delivery  *delivery
	// skew is how far the store's clock was last seen to be ahead of this host's, in milliseconds.
	skew atomic.Int64

	lines         chan []byte
	stop, stopped chan struct{}
}

// disguises has the policy before the current one too, for the calls that were under way at a reload.
type disguises struct {
	current, previous map[*policy.Domain]*disguise
}

// NewDecisionLog starts to write to out, which it closes at the end. The options must come from Checked.
func NewDecisionLog(out io.WriteCloser, options LogOptions, registry prometheus.Registerer, log *slog.Logger) *DecisionLog {
	if options.Key == "" {
		options.Key = cryptorand.Text()
	}
	l := &DecisionLog{
		options: options, secret: newSecret([]byte(options.Key)),
		delivery: newDelivery(registry, log, "weir_decision_log_lines_total", "lines of the decision log"),
		lines:    make(chan []byte, queuedLines), stop: make(chan struct{}), stopped: make(chan struct{}),
	}
	l.disguises.Store(&disguises{})
	go l.write(out)
	return l
}

// SetPolicy learns which values the policy names.
func (l *DecisionLog) SetPolicy(p *policy.Policy) {
	next := &disguises{current: map[*policy.Domain]*disguise{}, previous: l.disguises.Load().current}
	for _, domain := range p.Domains {
		next.current[domain] = newDisguise(l.secret, domain)
	}
	l.disguises.Store(next)
}

// Observe implements engine.Observer.
func (l *DecisionLog) Observe(_ context.Context, d *engine.Decision) {
	if d.Err != nil || d.Domain == nil || !l.samples(d) {
		return
	}
	if line, fits := l.line(d); fits {
		select {
		case l.lines <- line:
			return
		default:
		}
	}
	l.delivery.dropped.Inc()
}

func (l *DecisionLog) samples(d *engine.Decision) bool {
	if l.options.SampleRate == 1 {
		return true
	}
	for _, name := range l.options.SampleBy {
		caller := d.Call.Value(name)
		if attr, known := d.Domain.Attr(name); known && d.Attributes().Value(attr) != "" {
			caller = d.Attributes().Value(attr)
		}
		if caller != "" {
			return l.secret.place(caller) < l.options.SampleRate
		}
	}
	return rand.Float64() < l.options.SampleRate
}

func (l *DecisionLog) line(d *engine.Decision) (line []byte, fits bool) {
	known := l.disguises.Load()
	disguise := known.current[d.Domain]
	if disguise == nil {
		disguise = known.previous[d.Domain]
	}
	if disguise == nil || d.Call.TooLarge() {
		return nil, false
	}
	line, err := json.Marshal(recorder{d, disguise, l.options.Plain}.record(l.timeOf(d)))
	return append(line, '\n'), err == nil && len(line) < maxLineBytes
}

// timeOf is the store's time, also for a call that did not reach it, so that lines stay in order when clocks differ.
func (l *DecisionLog) timeOf(d *engine.Decision) algorithm.Millis {
	local := algorithm.At(time.Now())
	if d.Now == 0 {
		return local + algorithm.Millis(l.skew.Load())
	}
	l.skew.Store(int64(d.Now - local))
	return d.Now
}

func (l *DecisionLog) write(out io.WriteCloser) {
	defer close(l.stopped)
	defer out.Close()
	var batch []byte
	for {
		select {
		case line := <-l.lines:
			// Each write holds whole lines, so that a file is never rotated in the middle of one.
			batch = append(batch[:0], line...)
			count := 1
			for ; len(l.lines) > 0 && len(batch) < writeBytes; count++ {
				batch = append(batch, <-l.lines...)
			}
			_, err := out.Write(batch)
			l.delivery.note(count, err)
		case <-l.stop:
			if len(l.lines) == 0 {
				return
			}
		}
	}
}

// Close writes the lines that are waiting, until the context ends.
func (l *DecisionLog) Close(ctx context.Context) error {
	close(l.stop)
	select {
	case <-l.stopped:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
