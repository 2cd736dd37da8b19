// Package redistest opens Redis stores for the tests of the packages above them.
package redistest

import (
	"cmp"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/pkg/store/redis"
)

// Open gives a store that is connected, and that closes with the test. By default it waits out a busy machine.
func Open(t testing.TB, options redis.Options) *redis.Store {
	t.Helper()
	options.Timeout = cmp.Or(options.Timeout, time.Minute)
	shared, err := redis.Open(options)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, shared.Close()) })
	shared.Warm(t.Context())
	return shared
}
