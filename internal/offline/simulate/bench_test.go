package simulate_test

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"syscall"
	"testing"
	"time"

	"github.com/weir-rls/weir/internal/offline/traffic"

	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/configs"
	"github.com/weir-rls/weir/internal/offline/simulate"
	"github.com/weir-rls/weir/internal/testenv/policytest"
	"github.com/weir-rls/weir/internal/testenv/weblog"
	"github.com/weir-rls/weir/pkg/policy"
)

const fourLimits = `
domain: edge
limits:
  - {name: account, by: [account], limit: 100, per: 1m, weight: {action: {search: 10}}}
  - {name: device, by: [device], limit: 200, per: 1m}
  - {name: ip, by: [ip], limit: 20, per: 1s, algorithm: token_bucket}
  - {name: action, by: [action], limit: 2000, per: 1s}
`

// The forms of a line. Each takes the time, the caller's number, its address and the action.
const (
	eventLine = `{"at":"%s","domain":"edge","attributes":{"account":"user-%d","device":"d%[2]d","remote_address":"%s","action":"%s"},"hits":1}`
	logLine   = `{"start_time":"%s","method":"GET","path":"/a/b?c=1","protocol":"HTTP/2","response_code":200,"duration":12,"user":"user-%d",` +
		`"device_id":"d%[2]d","downstream_remote_address":"%s:40112","route_name":"%s","user_agent":"Mozilla/5.0 (X11; Linux x86_64)"}`
)

// BenchmarkCombinedLog has 1,000 requests a second from 100,000 addresses, and ends with the report.
func BenchmarkCombinedLog(b *testing.B) {
	const lines = 1_000_000
	const site = `
domain: edge
request:
  actions:
    login: {method: POST, path: /login, failed: [401]}
    search: {path: /search}
limits:
  - {name: rate, by: [ip], limit: 600, per: 1m, algorithm: token_bucket, burst: 100, weight: {action: {search: 10}}}
  - {name: hourly, by: [ip], limit: 2000, per: 1h}
  - {name: logins, when: {action: login}, by: [ip], counts: failed_login, limit: 10, per: 10m}
`
	var input bytes.Buffer
	random, start := rand.New(rand.NewPCG(1, 1)), time.Date(2027, time.January, 1, 0, 0, 0, 0, time.UTC)
	for i := range lines {
		request := weblog.Request{At: start.Add(time.Duration(i+random.IntN(500)) * time.Millisecond), Caller: random.IntN(100_000), Method: "GET", Path: "/products/shoes?page=2", Status: 200}
		switch i % 50 {
		case 0:
			request.Method, request.Path, request.Status = "POST", "/login", 401
		case 1, 2, 3, 4, 5:
			request.Path = "/search?q=shoes"
		}
		input.Write(request.AppendLine(input.AvailableBuffer()))
	}
	for _, c := range [][2]string{{"limits", site}, {"recommended", configs.EdgePolicy}} {
		b.Run(c[0], func(b *testing.B) {
			options := simulate.Options{Policy: policytest.Compile(b, c[1]), Reorder: simulate.DefaultReorder}
			before := cpuTime(b)
			for b.Loop() {
				report, err := simulate.Run(b.Context(), options, traffic.Input{Reader: bytes.NewReader(input.Bytes())})
				require.NoError(b, err)
				require.NoError(b, report.WriteText(io.Discard))
				require.EqualValues(b, lines, report.Counts.Total())
			}
			b.ReportMetric(float64(b.N*lines)/(cpuTime(b)-before).Seconds(), "lines/cpu-s")
			b.ReportMetric(float64(b.N*lines)/b.Elapsed().Seconds(), "lines/s")
		})
	}
}

// BenchmarkReplay has 1,000 requests a second, up to half a second out of order, and writes a verdict for each.
func BenchmarkReplay(b *testing.B) {
	const events = 500_000
	for _, sample := range []struct {
		name, line string
		callers    int
		mapping    []policy.Entry
	}{
		{"few callers", eventLine, 1000, nil},
		{"many callers", eventLine, 100_000, nil},
		{"access log", logLine, 100_000, []policy.Entry{{Key: "account", Value: "user"}, {Key: "device", Value: "device_id"}, {Key: "action", Value: "route_name"}}},
	} {
		b.Run(sample.name, func(b *testing.B) {
			var input bytes.Buffer
			random, start := rand.New(rand.NewPCG(1, 1)), time.Date(2027, time.January, 1, 0, 0, 0, 0, time.UTC)
			for i := range events {
				at, n := start.Add(time.Duration(i+random.IntN(500))*time.Millisecond), random.IntN(sample.callers)
				address := fmt.Sprintf("10.%d.%d.%d", n>>16, n>>8&255, n&255)
				fmt.Fprintf(&input, sample.line+"\n", at.Format(time.RFC3339Nano), n, address, []string{"search", "page"}[min(i%9, 1)])
			}
			options := simulate.Options{Policy: policytest.Compile(b, fourLimits), Map: sample.mapping, Reorder: simulate.DefaultReorder, Verdicts: io.Discard}
			before := cpuTime(b)
			for b.Loop() {
				_, err := simulate.Run(b.Context(), options, traffic.Input{Reader: bytes.NewReader(input.Bytes())})
				require.NoError(b, err)
			}
			b.ReportMetric(float64(b.N*events)/(cpuTime(b)-before).Seconds(), "events/cpu-s")
			b.ReportMetric(float64(b.N*events)/b.Elapsed().Seconds(), "events/s")
		})
	}
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
