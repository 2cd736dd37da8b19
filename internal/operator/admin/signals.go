package admin

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"github.com/weir-rls/weir/internal/serving/signals"
	"github.com/weir-rls/weir/pkg/engine"
)

func (a *API) pushLoad(ctx context.Context, request LoadRequest) (Done, error) {
	lasts, err := parseLength("for", request.For, 0, time.Second, 24*time.Hour)
	switch {
	case err != nil:
		return Done{}, err
	case request.CPU == nil && request.Memory == nil:
		return Done{}, invalidf("give cpu, memory or both, as a share such as 0.85")
	case len(request.Source) > maxNoteBytes:
		return Done{}, invalidf("a source's name holds at most %d bytes", maxNoteBytes)
	case request.Domain != "":
		if _, err := a.domain(request.Domain); err != nil {
			return Done{}, err
		}
	}
	none := new(float64)
	figure := signals.Figure{CPU: *cmp.Or(request.CPU, none), Memory: *cmp.Or(request.Memory, none), Source: request.Source, Lasts: lasts}
	err = a.Signals.PushLoad(ctx, request.Domain, figure)
	a.audit(ctx, "push load", err, nil,
		slog.String("domain", request.Domain), slog.Float64("cpu", figure.CPU), slog.Float64("memory", figure.Memory), slog.String("source", figure.Source))
	return Done{true}, err
}

// clearSignals has the signals forget a caller whom they hold something against. Anyone else is left alone,
// since a trusted caller who was forgotten would get a stranger's limits.
func (a *API) clearSignals(ctx context.Context, s *selection, dryRun bool) (against Attributes, err error) {
	var d engine.Decision
	if err := a.Engine.Inspect(ctx, s.call, &d); err != nil {
		return nil, err
	}
	for _, alarm := range a.Signals.Alarms(&d) {
		if alarm.Personal {
			against = append(against, Attribute{Key: alarm.Signal, Value: alarm.Value})
		}
	}
	if against == nil || dryRun {
		return against, nil
	}
	err = a.Signals.Forget(ctx, d.Domain, d.Attributes())
	a.audit(ctx, "clear signals", err, s.keyOf(&s.matches[0]), slog.String("domain", s.domain.Name), slog.String("signals", against.String()))
	return against, err
}
