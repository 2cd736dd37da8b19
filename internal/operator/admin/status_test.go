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

type evictingStore struct{ store.Store }

func (evictingStore) Status() store.Status {
	return store.Status{Shared: true, Problem: store.Evicting, Detail: "Redis is evicting keys"}
}

func TestStatusSaysWhatIsWrongWithTheStore(t *testing.T) {
	r := newRig(t, shop)
	r.Store = evictingStore{r.Store}
	response := httptest.NewRecorder()
	r.Handler().ServeHTTP(response, httptest.NewRequest(http.MethodGet, "http://127.0.0.1/v1/status", nil))
	var status admin.Status
	require.NoError(t, json.Unmarshal(response.Body.Bytes(), &status))
	require.Equal(t, admin.StoreStatus{Kind: "redis", Problem: store.Evicting, Error: "Redis is evicting keys"}, status.Store)
}
