package redis

import (
	"sync/atomic"
	"time"

	"github.com/weir-rls/weir/pkg/algorithm"
)

// storeClock estimates the store's time from its latest reply and this process's monotonic clock.
type storeClock struct {
	// dictated replaces the store's time, in tests.
	dictated func() time.Time
	origin   time.Time
	offset   atomic.Int64
}

func newStoreClock(dictated func() time.Time) *storeClock {
	c := &storeClock{dictated: dictated, origin: time.Now()}
	c.offset.Store(c.origin.UnixNano())
	return c
}

func (c *storeClock) time() time.Time {
	if c.dictated != nil {
		return c.dictated()
	}
	return time.Unix(0, c.offset.Load()+int64(time.Since(c.origin)))
}

func (c *storeClock) now() algorithm.Millis { return algorithm.At(c.time()) }

func (c *storeClock) learn(now algorithm.Millis) {
	c.offset.Store(now.Time().UnixNano() - int64(time.Since(c.origin)))
}

// Now implements store.Store.
func (s *Store) Now() algorithm.Millis { return s.now() }
