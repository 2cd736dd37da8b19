package suggest_test

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/testenv"
	"github.com/weir-rls/weir/internal/testenv/weblog"
)

// BenchmarkSuggest runs the command on a day's combined log with ten lines for each caller. The larger log takes 1.8 GB of disk.
func BenchmarkSuggest(b *testing.B) {
	for _, lines := range []int{1_000_000, 10_000_000} {
		b.Run(fmt.Sprint("lines=", lines), func(b *testing.B) {
			binary, log := testenv.WeirBinary(b), writeDay(b, lines)
			var peak int64
			for b.Loop() {
				command := exec.CommandContext(b.Context(), binary, "suggest", log)
				output, err := command.Output()
				require.NoError(b, err)
				require.Contains(b, string(output), "address-daily")
				peak = max(peak, command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
			}
			// Linux gives kibibytes, and macOS bytes.
			if runtime.GOOS == "linux" {
				peak <<= 10
			}
			b.ReportMetric(float64(peak)/1e6, "peak-MB")
			b.ReportMetric(float64(b.N*lines)/b.Elapsed().Seconds(), "lines/s")
		})
	}
}

// writeDay spreads each caller's lines over the whole day, so that every counter stays alive.
func writeDay(b *testing.B, lines int) (path string) {
	path = filepath.Join(b.TempDir(), "access.log")
	file, err := os.Create(path)
	require.NoError(b, err)
	out, random := bufio.NewWriterSize(file, 1<<20), seeded(1)
	for i := range lines {
		request := weblog.Request{At: monday.Add(24 * time.Hour / time.Duration(lines) * time.Duration(i)), Caller: random.IntN(lines / 10), Method: "GET", Path: "/products/shoes?page=2", Status: 200}
		switch i % 50 {
		case 0:
			request.Method, request.Path = "POST", "/login"
		case 1, 2, 3, 4, 5:
			request.Path = "/search?q=shoes"
		}
		_, _ = out.Write(request.AppendLine(out.AvailableBuffer())) // Flush gives the first error
	}
	require.NoError(b, out.Flush())
	require.NoError(b, file.Close())
	return path
}
