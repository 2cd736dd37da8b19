package load

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/weir-rls/weir/internal/serving/signals/signal"
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/policy"
)

const (
	recordKind = "load"
	maxSources = 256
	// maxShare lets a figure pass 1, as use over a request does, and catches a percentage.
	maxShare = 2
	// longestFigure is the longest that a figure, and so the record, lasts.
	longestFigure = algorithm.Day
)

// The faults of a pushed figure.
var (
	ErrOff       = errors.New("the load signal is off; add signals: {load: {}} to the domain's policy")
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

// Check returns ErrBadFigure for a figure that is out of bounds.
func (f Figure) Check() error {
	if min(f.CPU, f.Memory) >= 0 && max(f.CPU, f.Memory) <= maxShare && f.Lasts >= 0 && f.Lasts <= longestFigure.Duration() {
		return nil
	}
	return ErrBadFigure
}

// Push stores a checked figure in place of its source's last, if the domain has the signal on.
func Push(ctx context.Context, env signal.Env, domain *policy.Domain, figure Figure) (on bool, err error) {
	config := policy.SettingsOf[settings](domain)
	if config == nil {
		return false, nil
	}
	lasts := cmp.Or(millis(figure.Lasts.Milliseconds()), config.StaleAfter)
	return true, post(ctx, env, config, "pushed "+figure.Source, max(figure.CPU, figure.Memory), lasts)
}

// gauge is one source's latest figure, as it is stored. The level is stored too, so that replicas share the hysteresis.
type gauge struct {
	Source  signal.Group
	Share   float64
	Level   level
	Expires millis
}

func post(ctx context.Context, env signal.Env, config *settings, source string, share float64, lasts millis) error {
	now := env.Now()
	return env.Update(ctx, recordKind, longestFigure, func(old []byte) []byte {
		fresh, before := gauge{Source: signal.GroupOf(source), Share: share, Expires: now + lasts}, normal
		gauges := slices.DeleteFunc(signal.Unpack[gauge](old), func(g gauge) bool {
			if g.Source == fresh.Source && now < g.Expires {
				before = g.Level
			}
			return g.Source == fresh.Source || now >= g.Expires
		})
		fresh.Level = before.next(config, share)
		return signal.Pack(nil, append(gauges[max(len(gauges)+1-maxSources, 0):], fresh))
	})
}

type level uint8

const (
	normal level = iota
	high
	critical
)

func (l level) String() string { return [...]string{"normal", "high", "critical"}[min(l, critical)] }

// next is the level for a figure. A level that was reached holds until the figure is well below its mark.
func (l level) next(config *settings, share float64) level {
	reaches := func(step level, mark float64) bool {
		return share >= mark || l >= step && share > mark-config.Hysteresis
	}
	switch {
	case reaches(critical, config.Critical):
		return critical
	case reaches(high, config.High):
		return high
	default:
		return normal
	}
}
