package load

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/testenv"
)

func TestHostReadsTheCgroupWhereItSetsALimit(t *testing.T) {
	for name, test := range map[string]struct {
		cpuMax, memoryMax string
		want              float64
	}{
		"no limits":    {"max 100000", "max", 0.3},
		"CPU limit":    {"50000 100000", "max", 0.8},
		"memory limit": {"max 100000", "1000", 0.6},
	} {
		dir := t.TempDir()
		host := Host{Cgroup: dir, Proc: dir}
		// In each second, two cores are 30% busy and the cgroup uses 0.4 of one.
		readAt := func(second int) (float64, error) {
			for file, text := range map[string]string{
				"stat":    fmt.Sprintf("cpu %d 0 0 %d 0 0 0 0 0 0\ncpu0 0 0 0 0\ncpu1 0 0 0 0", 60*second, 140*second),
				"meminfo": "MemTotal: 1000 kB\nMemAvailable: 900 kB",
				"cpu.max": test.cpuMax, "cpu.stat": fmt.Sprint("usage_usec ", 400_000*second),
				"memory.max": test.memoryMax, "memory.current": "900", "memory.stat": "anon 600\ninactive_file 300",
			} {
				require.NoError(t, os.WriteFile(filepath.Join(dir, file), []byte(text+"\n"), 0o600))
			}
			return host.Read(t.Context())
		}
		_, err := readAt(10)
		require.ErrorIs(t, err, errFirstReading)
		share, err := readAt(15)
		require.NoError(t, err)
		assert.InDelta(t, test.want, share, 0.001, name)
	}
	_, err := (&Host{Cgroup: t.TempDir()}).Read(t.Context())
	assert.ErrorContains(t, err, "not a version 2 cgroup")
}

func TestHostReadsThisMachine(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has /proc")
	}
	var host Host
	require.Eventually(t, func() bool {
		share, err := host.Read(t.Context())
		return err == nil && share > 0 && share <= 1
	}, 10*time.Second, 20*time.Millisecond)
}

func TestPrometheusAnswers(t *testing.T) {
	url := testenv.StartPrometheus(t, "{}")
	for query, want := range map[string]float64{
		"0.5": 0.5, "vector(-1)": 0,
		`vector(0.2) or label_replace(vector(0.9), "a", "1", "", "") or label_replace(vector(1/0), "a", "2", "", "")`: 0.9,
	} {
		share, err := Prometheus{URL: url, Query: query}.Read(t.Context())
		require.NoError(t, err)
		assert.Equal(t, want, share, query)
	}
	for query, want := range map[string]string{"absent_metric": "no number", "0/0": "no number", "up[1m]": "matrix", "(": "parse error"} {
		_, err := Prometheus{URL: url, Query: query}.Read(t.Context())
		assert.ErrorContains(t, err, want)
	}
}

func TestPrometheusIsSentTheAuthorizationAndNotFollowedElsewhere(t *testing.T) {
	asked := make(chan string, 20)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked <- r.Header.Get("Authorization")
		http.Redirect(w, r, "/elsewhere", http.StatusFound)
	}))
	defer server.Close()
	_, err := Prometheus{URL: server.URL, Query: "up", AuthFile: testenv.WriteFile(t, "auth", "Bearer abc\n")}.Read(t.Context())
	require.Error(t, err)
	assert.Equal(t, "Bearer abc", <-asked)
	assert.Empty(t, asked)
}
