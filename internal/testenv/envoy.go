package testenv

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Envoy is a running Envoy. Access logs written to stdout are in its Output.
type Envoy struct {
	*Process
	AdminAddr string
}

// StartEnvoy runs a bootstrap configuration in YAML with one worker, and waits
// until its listeners serve. The admin interface is moved to a free port.
func StartEnvoy(t testing.TB, configText string, extraArgs ...string) *Envoy {
	t.Helper()
	admin := FreeAddr(t)
	args := []string{
		"--config-path", WriteFile(t, "envoy.yaml", configText),
		"--config-yaml", fmt.Sprintf("admin: {address: {socket_address: {address: 127.0.0.1, port_value: %s}}}", Port(t, admin)),
		"--disable-hot-restart",
		"--concurrency", "1",
		"--log-level", "warning",
		"--file-flush-interval-msec", "20",
	}
	process := Start(t, Command{
		Path:  Tool(t, "envoy"),
		Args:  append(args, extraArgs...),
		Ready: AnswersOK("http://" + admin + "/ready"),
	})
	t.Cleanup(func() { require.False(t, strings.Contains(process.Output(), "script log"), "a Lua filter failed") })
	return &Envoy{Process: process, AdminAddr: admin}
}

var portValue = regexp.MustCompile(`\bport_value: \d+`)

// LoadEnvoyConfig reads an Envoy file, named from the repository's root, and
// changes nothing but its ports: each port in addrs becomes that of the address
// given for it, and every other a free one.
func LoadEnvoyConfig(t testing.TB, path string, addrs map[int]string) string {
	t.Helper()
	return swapPorts(t, ReadFile(t, path), addrs)
}

func swapPorts(t testing.TB, config string, addrs map[int]string) string {
	t.Helper()
	const field = "port_value: "
	swaps := map[string]string{}
	for port, addr := range addrs {
		fixed := field + strconv.Itoa(port)
		require.Contains(t, config, fixed)
		swaps[fixed] = field + Port(t, addr)
	}
	return portValue.ReplaceAllStringFunc(config, func(fixed string) string {
		if swaps[fixed] == "" {
			swaps[fixed] = field + Port(t, FreeAddr(t))
		}
		return swaps[fixed]
	})
}

// Stat gives the sum of the counters and gauges whose names match a pattern.
func (e *Envoy) Stat(t testing.TB, pattern string) (sum int) {
	t.Helper()
	response, err := http.Get("http://" + e.AdminAddr + "/stats?filter=" + url.QueryEscape(pattern))
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	for line := range strings.Lines(string(body)) {
		_, digits, _ := strings.Cut(line, ": ")
		value, err := strconv.Atoi(strings.TrimSpace(digits))
		require.NoError(t, err, line)
		sum += value
	}
	return sum
}

// TimerSlack is how early Envoy may end a delay, since its timers run on a coarse clock.
const TimerSlack = 20 * time.Millisecond
