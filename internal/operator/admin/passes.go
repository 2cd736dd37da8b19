package admin

import (
	"context"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/weir-rls/weir/internal/serving/challenge"
	"github.com/weir-rls/weir/pkg/policy"
)

func (a *API) issuePass(ctx context.Context, request PassRequest) (Pass, error) {
	if request.URL == "" && request.Ticket == "" {
		return a.passFor(ctx, request)
	}
	if len(request.Attributes) > 0 || request.Limit != "" || request.For != "" {
		return Pass{}, invalidf("a ticket says whom the pass is for and for how long, so give only url and ticket")
	}
	cookie, err := a.Gate.Approve(a.Engine.Policy(), request.URL, request.Ticket)
	if err != nil {
		return Pass{}, err
	}
	a.audit(ctx, "approve ticket", nil, nil, slog.String("url", request.URL))
	return passOf(cookie), nil
}

func (a *API) passFor(ctx context.Context, request PassRequest) (Pass, error) {
	lasts, err := parseLength("for", request.For, 0, time.Second, challenge.MaxPassLife)
	if err != nil {
		return Pass{}, err
	}
	s, err := a.resolve(request.Target)
	if err != nil {
		return Pass{}, err
	}
	s = s.only(func(m policy.Match) bool {
		_, hasSubject := m.Limit.Subject(m.ID, &s.matcher.Attributes)
		return hasSubject && m.Limit.Ladder.Challenge != nil
	})
	if len(s.matches) == 0 {
		return Pass{}, problemf(http.StatusNotFound, "no limit with a challenge has a key and a caller that these attributes give")
	}
	cookies := make([]*http.Cookie, len(s.matches))
	for i, m := range s.matches {
		subject, _ := m.Limit.Subject(m.ID, &s.matcher.Attributes)
		if cookies[i], err = a.Gate.Issue(m.Limit, subject, lasts); err != nil {
			return Pass{}, err
		}
	}
	for i, change := range changesOf(s.edits(0)).Changed {
		change.Expires = a.Overrides.Now().Time().Add(time.Duration(cookies[i].MaxAge) * time.Second)
		a.auditChanges(ctx, "issue pass", Changes{Changed: []Change{change}}, nil)
	}
	return passOf(cookies...), nil
}

func passOf(cookies ...*http.Cookie) (pass Pass) {
	var pairs []string
	for _, cookie := range cookies {
		pairs, pass.SetCookie = append(pairs, cookie.Name+"="+cookie.Value), append(pass.SetCookie, cookie.String())
	}
	pass.Cookie = strings.Join(pairs, "; ")
	return pass
}

func (a *API) rotateSecret(ctx context.Context, request RotateRequest) (Done, error) {
	grace, err := parseLength("grace", request.Grace, challenge.MaxPassLife, 0, challenge.MaxPassLife)
	if err != nil {
		return Done{}, err
	}
	err = a.Secrets.Rotate(ctx, grace)
	a.audit(ctx, "rotate secret", err, nil, slog.String("grace", millis(grace).String()))
	return Done{true}, err
}
