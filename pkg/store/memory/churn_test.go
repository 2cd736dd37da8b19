package memory

import (
	"encoding/binary"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/pkg/store"
)

func TestAFullShardDoesNotGrowAsKeysComeAndGo(t *testing.T) {
	const budget = 96 << 10
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // the second empties the pools
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	s := New(Options{MaxBytes: budget * shardCount})
	before := heap()
	for key := range uint64(400_000) {
		var id store.ID
		binary.LittleEndian.PutUint64(id[8:], key)
		s.shardOf(id).save(id, &draft{item: item{expires: 2, pressure: 1}, state: make([]byte, 16)}, 1)
	}
	require.Less(t, heap()-before, 3*budget)
	runtime.KeepAlive(s)
}
