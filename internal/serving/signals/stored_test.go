package signals

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/weir-rls/weir/internal/serving/signals/signal"
	"github.com/weir-rls/weir/internal/testenv"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/store"
)

// merged is what a profile's parts write once they have taken in stored copies, in order.
func merged(copies ...[]byte) (data []byte) {
	var parts []signal.Part
	for _, definition := range definitions() {
		if definition.NewPart != nil {
			parts = append(parts, definition.NewPart())
		}
	}
	for _, stored := range copies {
		numbers := signal.Numbers(stored)
		for _, part := range parts {
			part.Merge(&numbers)
		}
	}
	for _, part := range parts {
		data, _ = part.Append(data, &policy.Domain{}, 0)
	}
	return data
}

func TestProfilesMergeInAnyOrderAndSurviveStorage(t *testing.T) {
	profiles := rapid.Custom(func(t *rapid.T) []byte {
		const steadyFrom, steadyTo = 9, 10
		fixed, gaps := rapid.SliceOfN(rapid.Int64Range(0, 50), 12, 12).Draw(t, "fields"), rapid.SliceOfN(rapid.Int64Range(0, 3), 0, 21).Draw(t, "gaps")
		fixed[steadyTo] += fixed[steadyFrom]
		return signal.Append(nil, slices.Concat(fixed, []int64{int64(len(gaps))}, gaps)...)
	})
	rapid.Check(t, func(t *rapid.T) {
		a, b := profiles.Draw(t, "a"), profiles.Draw(t, "b")
		require.Equal(t, a, merged(a))
		require.Equal(t, merged(a, b), merged(b, a))
		require.Equal(t, merged(a, b), merged(b, a, b))
	})
}

func FuzzStoredProfile(f *testing.F) {
	f.Add(merged())
	f.Fuzz(func(t *testing.T, data []byte) { require.Equal(t, merged(data), merged(merged(data))) })
}

const storedPolicy = "signals: [load, reputation, prompt_risk, cadence, surge]\nlimits: [{name: own, by: [account], limit: 20, per: 1h}]"

// keptRecords remembers the last value written under each name, in hexadecimal.
type keptRecords struct {
	store.Records
	kept map[string]string
}

func (k keptRecords) Swap(ctx context.Context, swaps []store.Swap) ([]bool, error) {
	for _, swap := range swaps {
		k.kept[swap.Name] = hex.EncodeToString(swap.New)
	}
	return k.Records.Swap(ctx, swaps)
}

// playStored makes each signal store something, and gives the records.
func playStored(t *testing.T) map[string]string {
	r := newRig(t, storedPolicy)
	records := keptRecords{r.records.Records, map[string]string{}}
	r.records.Records, r.replicas[1] = records, r.replicas[0]
	r.repeat(8, day, "account", "regular", "action", "page")
	r.repeat(90, time.Second, "account", "rude", "action", "page", "prompt", probe)
	r.send("account", "rude", "action", "page", "prompt", noise)
	require.NoError(t, r.replicas[0].PushLoad(t.Context(), "", Figure{CPU: 0.9}))
	r.wait(time.Second)
	return records.kept
}

// records-v1.json is what the first release stored for playStored. It must never be made again from later code.
func TestRecordsOfTheFirstReleaseOpenWhole(t *testing.T) {
	var released map[string]string
	require.NoError(t, json.Unmarshal([]byte(testenv.ReadFile(t, "internal/serving/signals/testdata/records-v1.json")), &released))
	written := playStored(t)
	for name, value := range released {
		// The last bits of a surge's rates depend on the processor.
		if !strings.HasPrefix(name, "surge") {
			assert.Equal(t, value, written[name], name)
		}
	}

	r := newRig(t, storedPolicy)
	r.millis.Add((8*day + 91*time.Second).Milliseconds())
	for name, value := range released {
		data, err := hex.DecodeString(value)
		require.NoError(t, err)
		_, err = r.store.Swap(t.Context(), []store.Swap{{Name: name, New: data, TTL: day}})
		require.NoError(t, err)
	}
	// That release named its alarms in no feed, so a replica finds them just after the caller's first call.
	r.replicas[1] = r.replicas[0]
	r.send("account", "rude")
	r.wait(500 * time.Millisecond)
	assert.Equal(t, map[string]string{"load": "high", "reputation": "bad", "prompt_risk": "probing", "cadence": "machine", "surge": "normal"}, r.send("account", "rude"))
	assert.Equal(t, "trusted", r.standing("regular"))
	assert.Equal(t, "new", r.standing("stranger"), "the grace ended long ago")
	assert.True(t, slices.ContainsFunc(r.replicas[0].States(), func(s State) bool { return s.Of == "(seen by other replicas)" }), "the pages' baseline")
}
