package signals

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/policy"
)

const (
	maxSources = 256
	// maxPushed lets a figure pass 1, as use over a request does, and catches a percentage.
	maxPushed = 2
	// longestFigure is the longest that a figure, and so the record, lasts.
	longestFigure = algorithm.Day
)

// The faults of a pushed figure.
var (
	ErrLoadOff   = errors.New("the load signal is off; add signals: {load: {}} to the domain's policy")
	ErrBadFigure = errors.New("a load figure is a share, such as 0.85 for 85%, from 0 to 2, and lasts at most a day")
)

// Figure is how busy the protected system is. The higher of CPU and Memory counts; 1 is full.
type Figure struct {
	CPU, Memory float64
	// Source tells apart several senders, of which the busiest counts. It may be empty.
	Source string
	// Lasts replaces the domain's stale_after if it is set. It is at most a day.
	Lasts time.Duration
}

// PushLoad gives a figure to a domain, or to all that have the load signal if the name is empty.
// It replaces the source's last figure.
func (s *Signals) PushLoad(ctx context.Context, domain string, figure Figure) error {
	if !(figure.CPU >= 0 && figure.CPU <= maxPushed && figure.Memory >= 0 && figure.Memory <= maxPushed) {
		return ErrBadFigure
	}
	if figure.Lasts < 0 || figure.Lasts > longestFigure.Duration() {
		return ErrBadFigure
	}
	pushed := false
	for name, w := range *s.watches.Load() {
		if w.Load == nil || domain != "" && name != domain {
			continue
		}
		lasts := cmp.Or(millis(figure.Lasts.Milliseconds()), w.Load.StaleAfter)
		if err := w.load.post(ctx, w.Load, "pushed "+figure.Source, max(figure.CPU, figure.Memory), lasts, s.now()); err != nil {
			return fmt.Errorf("saving the load figure: %w", err)
		}
		pushed = true
	}
	if !pushed {
		return ErrLoadOff
	}
	return nil
}

type level uint8

const (
	normal level = iota
	high
	critical
)

func (l level) String() string { return [...]string{"normal", "high", "critical"}[min(l, critical)] }

// next is the level for a figure. A level that was reached holds until the figure is well below its mark.
func (l level) next(settings *policy.LoadSignal, share float64) level {
	reaches := func(step level, mark float64) bool {
		return share >= mark || l >= step && share > mark-settings.Hysteresis
	}
	switch {
	case reaches(critical, settings.Critical):
		return critical
	case reaches(high, settings.High):
		return high
	default:
		return normal
	}
}

// gauge is one source's latest figure, as it is stored.
type gauge struct {
	Source  group
	Share   float64
	Level   level
	Expires millis
}

// loadBoard holds every source's figure. The level is stored with it, so replicas share the hysteresis too.
type loadBoard struct {
	record
	gauges snapshot[[]gauge]
	// mu keeps a slow sync from replacing the copy that a later post made.
	mu sync.Mutex
}

func (b *loadBoard) sync(ctx context.Context, now millis) error {
	return b.change(ctx, now, func(gauges []gauge) []gauge { return gauges })
}

func (b *loadBoard) post(ctx context.Context, settings *policy.LoadSignal, source string, share float64, lasts, now millis) error {
	return b.change(ctx, now, func(gauges []gauge) []gauge {
		fresh, before := gauge{Source: groupOf(source), Share: share, Expires: now + lasts}, normal
		gauges = slices.DeleteFunc(gauges, func(g gauge) bool {
			if g.Source == fresh.Source && now < g.Expires {
				before = g.Level
			}
			return g.Source == fresh.Source || now >= g.Expires
		})
		fresh.Level = before.next(settings, share)
		return append(gauges[max(len(gauges)+1-maxSources, 0):], fresh)
	})
}

func (b *loadBoard) change(ctx context.Context, now millis, change func([]gauge) []gauge) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	var gauges []gauge
	err := b.update(ctx, longestFigure, func(old []byte) []byte {
		gauges = change(unpack[gauge](old))
		return pack(nil, gauges)
	})
	if err == nil {
		b.gauges.set(gauges, now)
	}
	return err
}

// busiest gives the highest level and figure that have not expired, and whether there are any.
func (b *loadBoard) busiest(now millis) (highest level, share float64, available bool) {
	gauges, _ := b.gauges.get(now)
	for _, g := range gauges {
		if now < g.Expires {
			highest, share, available = max(highest, g.Level), max(share, g.Share), true
		}
	}
	return highest, share, available
}
