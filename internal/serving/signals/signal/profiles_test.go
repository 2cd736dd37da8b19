package signal

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/store"
)

func TestTheCacheAndTheQueueAreBounded(t *testing.T) {
	p, domain := NewProfiles(nil, false, nil, nil), &policy.Domain{}
	id := func(i int) store.ID { return policy.Digest(store.ID{}, strconv.Itoa(i)) }
	first := p.find(id(0), 1, noteIdle)
	for i := range 2 * maxChanged {
		p.find(id(i), 1, noteIdle).ChangedLocked(domain)
	}
	p.cache.CleanUp()
	assert.LessOrEqual(t, p.cache.EstimatedSize(), maxCached)
	assert.Len(t, p.changed, maxChanged)
	assert.EqualValues(t, maxChanged, p.Unsaved())
	p.cache.InvalidateAll()
	assert.Same(t, first, p.find(id(0), 1, noteIdle), "unsaved changes outlive eviction")
}
