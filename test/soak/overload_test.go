//go:build soak

package soak

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/testenv"
)

// loadReport is what rlsload prints.
type loadReport struct {
	PerSecond int `json:"per_second"`
	Errors    int `json:"errors"`
	TimedOut  int `json:"timed_out"`
}

// It needs a machine that does nothing else.
func TestOverloadLeavesHalfThePeakDecidedInTime(t *testing.T) {
	rlsload := filepath.Join(t.TempDir(), "rlsload")
	require.NoError(t, exec.Command("go", "build", "-o", rlsload, filepath.Join(testenv.Root(t), "bench", "rlsload")).Run())
	weir := testenv.StartWeir(t, "--store", testenv.StartRedis(t).URL, "--policy", filepath.Join(testenv.Root(t), "bench", "policies", "descriptors.yaml"))
	load := func(args ...string) (report loadReport) {
		output, err := exec.Command(rlsload, append([]string{"-addr", weir.GRPCAddr}, args...)...).Output()
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(output, &report))
		return report
	}
	offer := func(rate int, length string) loadReport {
		return load("-rate", strconv.Itoa(rate), "-d", length, "-deadline", "20ms", "-inflight", "1000")
	}

	peak := load("-d", "3s").PerSecond
	overloaded := offer(peak*3/2, "20s")
	resident := residentMiB(t, weir)
	// The first second of each load is not counted.
	after := offer(peak/3, "2s")
	t.Logf("peak %d a second; offered 1.5 times that: %+v, in %d MiB; a second later, at a third of the peak: %+v", peak, overloaded, resident, after)
	require.Greater(t, overloaded.PerSecond, peak/2)
	require.Less(t, resident<<20, 200_000_000)
	require.Zero(t, after.Errors)
	require.Less(t, after.TimedOut, after.PerSecond/500)
}
