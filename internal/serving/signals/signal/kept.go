package signal

import (
	"sync"

	"github.com/coocood/freecache"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/store"
)

const (
	// keptBytes holds about 400,000 profiles.
	keptBytes = 32 << 20
	// keptFor bounds how long a profile is believed without being read again.
	keptFor = algorithm.Hour
)

// kept holds profiles as the store last had them, so that an ordinary call needs no read. They are
// bytes, which the garbage collector does not scan. When it is full, the oldest go first.
type kept struct{ bytes func() *freecache.Cache }

// stoppedClock spares the cache a look at the time in each call. Entries carry their own.
type stoppedClock struct{}

func (stoppedClock) Now() uint32 { return 0 }

func newKept() kept {
	return kept{sync.OnceValue(func() *freecache.Cache { return freecache.NewCacheCustomTimer(keptBytes, stoppedClock{}) })}
}

// get reads a profile into the buffer. readAt is zero if there is none.
func (k kept) get(id store.ID, buffer []byte, now algorithm.Millis) (stored []byte, readAt algorithm.Millis) {
	entry, _ := k.bytes().GetWithBuf(id[:], buffer) // a miss reads as zero
	numbers := Numbers(entry)
	if readAt = Next[algorithm.Millis](&numbers); now-readAt >= keptFor {
		return nil, 0
	}
	return numbers, readAt
}

func (k kept) set(id store.ID, stored []byte, readAt algorithm.Millis) {
	var buffer [256]byte
	_ = k.bytes().Set(id[:], append(Append(buffer[:0], readAt), stored...), 0) // no profile is too large
}
