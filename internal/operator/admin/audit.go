package admin

import (
	"context"
	"log/slog"
	"time"
)

// auditChanges writes one record for each counter or ban.
func (a *API) auditChanges(ctx context.Context, action string, changes Changes, failure error) {
	for _, change := range changes.Changed {
		details := []slog.Attr{slog.String("domain", change.Domain), slog.String("limit", change.Limit), slog.String("id", change.ID)}
		if change.Quota != nil {
			details = append(details, slog.Float64("quota", *change.Quota))
		}
		if !change.Expires.IsZero() {
			details = append(details, slog.Time("expires", change.Expires))
		}
		if change.Note != "" {
			details = append(details, slog.String("note", change.Note))
		}
		a.audit(ctx, action, failure, change.Key, details...)
	}
}

// audit records a change. One that failed is recorded too, since a store that did not answer may still have made it.
func (a *API) audit(ctx context.Context, action string, failure error, key Attributes, details ...slog.Attr) {
	who, _ := ctx.Value(operatorKey{}).(operator)
	record := slog.NewRecord(time.Now(), slog.LevelInfo, "audit", 0)
	record.AddAttrs(slog.String("action", action), slog.String("operator", who.claimed), slog.String("auth", who.proof), slog.String("from", who.addr))
	record.AddAttrs(details...)
	if failure != nil {
		record.AddAttrs(slog.String("error", failure.Error()))
	}
	// Going to the handler passes by --log-level. If the log itself fails there is nowhere to say so.
	_ = a.Log.Handler().Handle(ctx, record.Clone())
	if a.AuditFile == nil {
		return
	}
	if len(key) > 0 {
		record.AddAttrs(slog.String("key", key.String()))
	}
	if err := a.AuditFile.Handle(ctx, record); err != nil {
		a.Log.Error("cannot write to the audit file", "error", err)
	}
}
