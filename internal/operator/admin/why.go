package admin

import (
	"context"
	"net/http"
	"time"

	"github.com/weir-rls/weir/internal/operator/history"
)

// WhyRequest asks for a caller's history.
type WhyRequest struct {
	Who
	Since string `json:"since,omitempty"`
}

func (a *API) why(ctx context.Context, request WhyRequest) (history.Report, error) {
	if a.History == nil {
		return history.Report{}, problemf(http.StatusConflict, "this replica keeps no history; start it without --history-mib 0")
	}
	since, err := parseLength("since", request.Since, 24*time.Hour, time.Second, history.Kept.Duration())
	if err != nil {
		return history.Report{}, err
	}
	if len(request.Attributes) == 0 {
		return history.Report{}, invalidf("name a caller, as in account=ada")
	}
	s, err := a.resolve(Target{Who: request.Who})
	if err != nil {
		return history.Report{}, err
	}
	return a.History.Of(ctx, s.domain, s.call, &s.matcher.Attributes, since)
}
