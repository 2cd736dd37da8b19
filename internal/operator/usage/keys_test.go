package usage

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/pkg/algorithm"
)

func TestAFullRecordKeepsItsKeysAndSaysThatOthersAreLost(t *testing.T) {
	var entries []entry
	for n := range 2000 {
		entries = append(entries, entry{[]byte(strconv.Itoa(n)), Key{"account": strconv.Itoa(n)}, algorithm.Day})
	}
	record, _ := withEntries(nil, entries, 0)
	require.InDelta(t, recordBytes, len(record), recordBytes/20)
	record, lasts := withEntries(record, []entry{{entries[0].Counter, entries[0].Key, 2 * algorithm.Day}}, 0)
	require.Equal(t, (2 * algorithm.Day).Duration(), lasts)
	full, err := readList(record)
	require.NoError(t, err)
	require.Equal(t, algorithm.Day, full.Lost)

	record, _ = withEntries(record, nil, algorithm.Day)
	later, err := readList(record)
	require.NoError(t, err)
	require.Equal(t, full.Entries[:1], later.Entries)
}
