package admin_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/operator/admin"
	"github.com/weir-rls/weir/pkg/store"
)

type troubledStore struct {
	store.Store
	problem store.Problem
}

func (s troubledStore) Status() store.Status {
	return store.Status{Shared: true, Problem: s.problem, Detail: "Redis is " + string(s.problem)}
}

func TestStatusSaysWhatIsWrongWithTheStore(t *testing.T) {
	r := newRig(t, shop)
	r.Store = troubledStore{r.Store, store.Evicting}
	response := httptest.NewRecorder()
	r.Handler().ServeHTTP(response, httptest.NewRequest(http.MethodGet, "http://127.0.0.1/v1/status", nil))
	var status admin.Status
	require.NoError(t, json.Unmarshal(response.Body.Bytes(), &status))
	require.Equal(t, admin.StoreStatus{Kind: "redis", Problem: store.Evicting, Error: "Redis is evicting"}, status.Store)
}
