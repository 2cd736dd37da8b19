package main

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

// withStack calls use with Envoy's URL once everything serves, and returns when
// everything has stopped.
func withStack(ctx context.Context, o options, use func(url string) error) error {
	backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintln(w, "hello from the backend")
	}))
	defer backend.Close()

	var listener, envoyAdmin, weirGRPC, weirHTTP, weirAdmin net.TCPAddr
	if err := pickFreeAddrs(&listener, &envoyAdmin, &weirGRPC, &weirHTTP, &weirAdmin); err != nil {
		return err
	}
	generate := exec.CommandContext(ctx, o.weir, "envoy", "--policy", o.policy, "--demo-key", "--listen", listener.String(),
		"--admin", envoyAdmin.String(), "--weir", weirGRPC.String(), "--upstream", backend.Listener.Addr().String())
	var complaint bytes.Buffer
	generate.Stderr = &complaint
	config, err := generate.Output()
	if err != nil {
		return fmt.Errorf("%s stopped (%w)\n%s", o.weir, err, bytes.TrimSpace(complaint.Bytes()))
	}

	ctx, stop := context.WithCancel(ctx)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		return supervise(ctx, o.weir, "serve", "--policy", o.policy,
			"--grpc-addr", weirGRPC.String(), "--http-addr", weirHTTP.String(), "--admin-addr", weirAdmin.String())
	})
	group.Go(func() error {
		return supervise(ctx, o.envoy, "--config-yaml", o.edit(string(config)),
			"--disable-hot-restart", "--concurrency", "1", "--log-level", "error")
	})
	group.Go(func() error {
		defer stop()
		for _, url := range []string{"http://" + weirHTTP.String() + "/readyz", "http://" + envoyAdmin.String() + "/ready"} {
			if err := waitForOK(ctx, url); err != nil {
				return err
			}
		}
		return use("http://" + listener.String())
	})
	return group.Wait()
}

func pickFreeAddrs(addrs ...*net.TCPAddr) error {
	for _, addr := range addrs {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			return err
		}
		defer listener.Close() // held until all are picked, so that they differ
		*addr = *listener.Addr().(*net.TCPAddr)
	}
	return nil
}

// supervise runs a program until ctx ends. An earlier exit is an error.
func supervise(ctx context.Context, program string, args ...string) error {
	cmd := exec.CommandContext(ctx, program, args...)
	// Its own process group keeps Ctrl-C from ending it before ctx.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	output, err := cmd.CombinedOutput()
	if ctx.Err() != nil {
		return nil
	}
	return fmt.Errorf("%s stopped (%w)\n%s", program, err, bytes.TrimSpace(output))
}

func waitForOK(ctx context.Context, url string) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for {
		if answer, err := get(ctx, url, ""); err == nil && answer.status == http.StatusOK {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s: %w", url, ctx.Err())
		case <-time.After(20 * time.Millisecond):
		}
	}
}
