package e2e

import (
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/weir-rls/weir/internal/testenv"
)

var otherEnvoy = flag.String("other-envoy", "", "a glob of bootstraps with the example's ports, for BenchmarkEnvoy to measure too")

// BenchmarkEnvoy gives the processor time that Envoy spends on a request, with the example's filters and with none.
// The configurations take turns, so that a change in the machine's load reaches all of them.
func BenchmarkEnvoy(b *testing.B) {
	example := testenv.PatientEdgeConfig(b)
	start, end := strings.Index(example, "http_filters:\n")+len("http_filters:\n"), strings.Index(example, "                  - name: envoy.filters.http.router")
	configs := map[string]string{"example": example, "bare": example[:start] + example[end:]}
	paths, err := filepath.Glob(*otherEnvoy)
	require.NoError(b, err)
	for _, path := range paths {
		other, err := os.ReadFile(path)
		require.NoError(b, err)
		configs[filepath.Base(path)] = testenv.Patient(b, string(other))
	}
	weir := testenv.StartWeir(b, "--policy", testenv.WriteFile(b, "policy.yaml", "domain: edge\nlimits: []"))
	browser := http.Header{"Accept": {"text/html"}, "Cookie": {"theme=dark; _ga=GA1.1.1234567890.1234567890"}}
	for name, request := range map[string]testenv.Request{
		"page":  {Path: "/products/42?ref=home", Header: browser},
		"login": postForm("/login", "user=ada%40example.com&password=correct+horse"),
	} {
		b.Run(name, func(b *testing.B) {
			loads := map[string]*envoyLoad{}
			for name, config := range configs {
				loads[name] = newEnvoyLoad(b, testenv.StartEdgeWith(b, config, weir.GRPCAddr), request)
			}
			for b.Loop() {
				for _, load := range loads {
					load.round(b)
				}
			}
			for name, load := range loads {
				b.ReportMetric(float64((processorTime(b, load.edge.Pid())-load.before).Microseconds())/float64(load.sent.Load()), name+"-µs")
			}
		})
	}
}

// envoyLoad sends from so many addresses that none is marked as a flood.
type envoyLoad struct {
	edge    *testenv.Edge
	request testenv.Request
	clients []*http.Transport
	before  time.Duration
	sent    atomic.Int64
}

func newEnvoyLoad(b *testing.B, edge *testenv.Edge, request testenv.Request) *envoyLoad {
	load := &envoyLoad{edge: edge, request: request}
	for i := range 64 {
		dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(ownNetwork(i))}}
		load.clients = append(load.clients, &http.Transport{DialContext: dialer.DialContext})
		b.Cleanup(load.clients[i].CloseIdleConnections)
	}
	load.round(b)
	load.sent.Store(0)
	load.before = processorTime(b, edge.Pid())
	return load
}

func (l *envoyLoad) round(b *testing.B) {
	var group errgroup.Group
	for _, client := range l.clients {
		group.Go(func() error {
			for range 8 {
				request, err := http.NewRequest(l.request.Method, l.edge.URL+l.request.Path, strings.NewReader(l.request.Body))
				if err != nil {
					return err
				}
				request.Header = l.request.Header
				response, err := client.RoundTrip(request)
				if err != nil {
					return err
				}
				_, _ = io.Copy(io.Discard, response.Body)
				if err := response.Body.Close(); err != nil || response.StatusCode != http.StatusOK {
					return fmt.Errorf("status %d: %w", response.StatusCode, err)
				}
				l.sent.Add(1)
			}
			return nil
		})
	}
	require.NoError(b, group.Wait())
}

// processorTime sums what Linux has counted for each of a process's threads.
func processorTime(b *testing.B, pid int) (total time.Duration) {
	paths, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
	if len(paths) == 0 {
		b.Skip("this system has no /proc/PID/task/*/schedstat")
	}
	for _, path := range paths {
		var spent time.Duration
		text, err := os.ReadFile(path)
		require.NoError(b, err)
		_, err = fmt.Sscan(string(text), &spent)
		require.NoError(b, err)
		total += spent
	}
	return total
}
