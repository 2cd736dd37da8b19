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
	for i := range 2 * maxChanged {
		p.Open(id(i), 1).ChangedLocked(domain)
	}
	cached := 0
	for i := range p.cache {
		cached += len(p.cache[i].young) + len(p.cache[i].old)
	}
	assert.LessOrEqual(t, cached, 1<<16)
	assert.Len(t, p.queue, maxChanged)
	assert.EqualValues(t, maxChanged, p.Unsaved())
}
