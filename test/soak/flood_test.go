//go:build soak

package soak

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/testenv"
)

// starve lets a process run for a short part of each tenth of a second, as a container's CPU limit does.
func starve(t *testing.T, weir *testenv.Weir, slice time.Duration) {
	var running sync.WaitGroup
	running.Go(func() {
		for t.Context().Err() == nil {
			_ = syscall.Kill(weir.Pid(), syscall.SIGSTOP)
			time.Sleep(100*time.Millisecond - slice)
			_ = syscall.Kill(weir.Pid(), syscall.SIGCONT)
			time.Sleep(slice)
		}
	})
	t.Cleanup(running.Wait)
}

// capacity is the calls a second that a replica decides for callers who wait their turn.
func capacity(t *testing.T, weir *testenv.Weir) float64 {
	const seconds = 5
	client := testenv.Dial(t, weir.GRPCAddr, "edge")
	ctx, cancel := context.WithTimeout(t.Context(), seconds*time.Second)
	defer cancel()
	var callers sync.WaitGroup
	var decided atomic.Int64
	for range 64 {
		callers.Go(func() {
			for ctx.Err() == nil {
				if _, err := client.Send(ctx, client.Request("action=page", "remote_address=192.0.2.1", "method=GET")); err == nil {
					decided.Add(1)
				}
			}
		})
	}
	callers.Wait()
	return float64(decided.Load()) / seconds
}

func TestOneAddressFloodsAStarvedWeirThroughEnvoy(t *testing.T) {
	const seconds, visitors = 30, 20
	weir := testenv.StartWeir(t, "--policy", filepath.Join(testenv.Root(t), "configs/policies/edge.yaml"))
	edge := testenv.StartEdgeWith(t, testenv.ReadFile(t, testenv.EdgeConfig), weir.GRPCAddr)
	starve(t, weir, 2*time.Millisecond)
	rate := 3 * capacity(t, weir)

	var running sync.WaitGroup
	var served, limited atomic.Int64
	for i := range visitors {
		running.Go(func() {
			time.Sleep(time.Duration(i+1) * time.Second)
			var statuses []int
			for range 5 {
				response, _ := edge.TrySend(testenv.Request{Method: http.MethodPost, Path: fmt.Sprintf("/sms?to=41555501%02d", i), From: fmt.Sprintf("127.1.%d.1", i)})
				statuses = append(statuses, response.Status)
			}
			if assert.Equal(t, []int{200, 200, 200}, statuses[:3]) {
				served.Add(1)
			}
			if assert.Equal(t, []int{429, 429}, statuses[3:]) {
				limited.Add(1)
			}
		})
	}

	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 9, 9, 9)}}
	client := &http.Client{Transport: &http.Transport{DialContext: dialer.DialContext, MaxIdleConnsPerHost: 4096, MaxConnsPerHost: 4096}}
	var offered float64
	var answered, passed, undecided atomic.Int64
	for start, ticks := time.Now(), time.Tick(time.Millisecond); time.Since(start) < seconds*time.Second; <-ticks {
		for ; offered < rate*time.Since(start).Seconds(); offered++ {
			running.Go(func() {
				response, err := client.Get(edge.URL)
				if err != nil {
					return
				}
				_, _ = io.Copy(io.Discard, response.Body)
				_ = response.Body.Close()
				if answered.Add(1); response.StatusCode == http.StatusOK {
					// Weir gives its headers to each request that it admits.
					if passed.Add(1); response.Header.Get("RateLimit") == "" {
						undecided.Add(1)
					}
				}
			})
		}
	}
	running.Wait()
	t.Logf("Weir decides %.0f calls a second; of %.0f requests at three times that, %d passed, %d of them undecided; of %d visitors, %d were served and %d limited",
		rate/3, offered, passed.Load(), undecided.Load(), visitors, served.Load(), limited.Load())
	require.InEpsilon(t, offered, answered.Load(), 0.01)
	require.LessOrEqual(t, float64(undecided.Load()), 0.05*offered)
}
