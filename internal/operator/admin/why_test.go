package admin_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/operator/admin"
	"github.com/weir-rls/weir/internal/operator/history"
)

func TestWhyLooksBackADayUnlessTold(t *testing.T) {
	r := newRig(t, shop)
	r.admitted(4, "account", "ada")
	require.NoError(t, r.History.Save(t.Context()))
	r.clock.Advance(25 * time.Hour)
	ok[admin.Changes](r, "/v1/bans", `{"attributes": {"account": "ada"}}`)
	r.decide("account", "ada")
	require.NoError(t, r.History.Save(t.Context()))

	verdicts := func(body string) (told []string) {
		for _, entry := range ok[history.Report](r, "/v1/why", body).Entries {
			told = append(told, entry.Verdict)
		}
		return told
	}
	require.Equal(t, []string{"ban"}, verdicts(`{"attributes": {"account": "ada"}}`))
	require.Equal(t, []string{"ban", "refuse"}, verdicts(`{"attributes": {"account": "ada"}, "since": "2d"}`))
	for _, body := range []string{`{}`, `{"attributes": {"account": "ada"}, "since": "3d"}`} {
		exchange[admin.Problem](r, http.StatusBadRequest, "/v1/why", body)
	}
	r.History = nil
	exchange[admin.Problem](r, http.StatusConflict, "/v1/why", `{"attributes": {"account": "ada"}}`)
}
