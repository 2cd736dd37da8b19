package admin

import (
	"context"
	"errors"
	"net/http"
	"strconv"

	"github.com/weir-rls/weir/internal/operator/usage"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
)

func (a *API) usage(r *http.Request) (usage.Report, error) {
	params := r.URL.Query()
	limit, err := a.meteredLimit(params.Get("domain"), params.Get("limit"))
	if err != nil {
		return usage.Report{}, err
	}
	page := 0
	if from := params.Get("from"); from != "" {
		if page, err = strconv.Atoi(from); err != nil || page < 0 || page >= usage.Pages {
			return usage.Report{}, invalidf("from must be the next of the page before")
		}
	}
	report, err := a.Usage.Export(r.Context(), limit, params.Get("period"), page)
	if errors.Is(err, usage.ErrPeriod) {
		return report, invalidf("%v", err)
	}
	return report, err
}

// meteredLimit finds a limit that keeps usage. It needs no name if it is its domain's only one.
func (a *API) meteredLimit(domainName, name string) (*policy.Limit, error) {
	domain, err := a.domain(domainName)
	if err != nil {
		return nil, err
	}
	var metered []*policy.Limit
	var names []string
	for _, limit := range domain.Limits {
		switch {
		case limit.Name == name && limit.Usage == nil:
			return nil, problemf(http.StatusConflict, "limit %s keeps no usage; add usage: true to it, which counts from then on", name)
		case limit.Name == name:
			return limit, nil
		case limit.Usage != nil:
			metered, names = append(metered, limit), append(names, limit.Name)
		}
	}
	if name == "" && len(metered) == 1 {
		return metered[0], nil
	}
	return nil, problemf(http.StatusNotFound, "name a limit of domain %s that has usage: true; those are %s", domain.Name, few(names))
}

// Quotas is what a customer may be shown of her limits.
type Quotas struct {
	// Blocked is set if no limit decides her calls, because she is banned or denied.
	Blocked  bool    `json:"blocked"`
	Degraded bool    `json:"degraded"`
	Limits   []Quota `json:"limits"`
}

// Quota is one limit's state.
type Quota struct {
	Limit        string  `json:"limit"`
	Quota        float64 `json:"quota"`
	Per          string  `json:"per,omitempty"`
	Used         float64 `json:"used"`
	Remaining    float64 `json:"remaining"`
	ResetSeconds int64   `json:"reset_seconds"`
}

// quotas tells no more than the RateLimit headers of a call with these attributes would.
func (a *API) quotas(ctx context.Context, who Who) (Quotas, error) {
	s, err := a.resolve(Target{Who: who})
	if err != nil {
		return Quotas{}, err
	}
	var d engine.Decision
	if err := a.Engine.Inspect(ctx, s.call, &d); err != nil {
		return Quotas{}, err
	}
	quotas := Quotas{Blocked: !d.Verdict.Admits() && len(d.Outcomes) == 0, Degraded: d.Degraded, Limits: []Quota{}}
	for i := range d.Outcomes {
		if o := &d.Outcomes[i]; o.Shown() {
			quota := Quota{Limit: o.Limit.Name, Quota: o.Quota.Float(), Used: o.Used.Float(), Remaining: o.Remaining.Float()}
			if !o.Limit.Concurrent() {
				quota.Per, quota.ResetSeconds = o.Limit.Rule.Window.String(), o.Reset.Seconds()
			}
			quotas.Limits = append(quotas.Limits, quota)
		}
	}
	return quotas, nil
}
