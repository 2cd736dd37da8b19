package telemetry_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/weir-rls/weir/internal/serving/telemetry"
	"github.com/weir-rls/weir/pkg/policy"
)

const logKey = "0123456789abcdef"

type nopCloser struct{ io.Writer }

func (nopCloser) Close() error { return nil }

func (r *rig) logTo(out io.Writer, options telemetry.LogOptions) *telemetry.DecisionLog {
	options, err := options.Checked()
	require.NoError(r.t, err)
	log := telemetry.NewDecisionLog(nopCloser{out}, options, r.metrics.Registry, quiet())
	r.options.Observers = append(r.options.Observers, log)
	return log
}

// logged runs calls against a policy, and returns the decision log.
func (r *rig) logged(text string, options telemetry.LogOptions, calls func(*rig)) string {
	var out bytes.Buffer
	log := r.logTo(&out, options)
	calls(r.start(text))
	require.NoError(r.t, log.Close(r.t.Context()))
	return out.String()
}

// valuesIn lists the values of all entries in a log.
func valuesIn(t testing.TB, log string) (values []string) {
	for line := range strings.Lines(log) {
		var call struct {
			Descriptors []struct{ Entries []policy.Entry }
		}
		require.NoError(t, json.Unmarshal([]byte(line), &call))
		for _, descriptor := range call.Descriptors {
			for _, entry := range descriptor.Entries {
				values = append(values, entry.Value)
			}
		}
	}
	return values
}

// disguised logs a call for each key=value, and returns what stands for the values.
func disguised(t testing.TB, text, key string, entries ...string) []string {
	return valuesIn(t, newRig(t).logged(text, telemetry.LogOptions{Key: key, SampleRate: 1}, func(r *rig) {
		for _, entry := range entries {
			r.send(1, entry)
		}
	}))
}

func TestTheLogKeepsWhatThePolicyNamesAndHashesTheRest(t *testing.T) {
	const text = `{domain: edge, limits: [{name: n, when: {action: [sms, login], path: "/api/*/list"}, by: [account], limit: 1, per: 1h}]}`
	values := disguised(t, text, logKey, "action=sms", "action=other", "account=sms", "path=/api/alice/list", "path=/home/alice", "account=", "account=\xff\n\"")
	assert.Regexp(t, `^sms h\d+ h\d+ /api/h\d+/list h\d+  h\d+$`, strings.Join(values, " "))
}

func TestTheLogNeverHoldsTheCookieOrThePrompt(t *testing.T) {
	const text = `{domain: edge, deny: [{prompt: named}, {cookie: "session=*"}]}`
	assert.Equal(t, []string{"", "", "", ""}, disguised(t, text, logKey, "prompt=named", "prompt=hello", "cookie=session=1", "Cookie=a=b"))
	_, err := telemetry.LogOptions{Plain: []string{"action", " Prompt"}}.Checked()
	assert.ErrorContains(t, err, "never logged")
}

func TestTheCookieAndThePromptAreWithheldUnderOtherNamesToo(t *testing.T) {
	const text = `{domain: edge, limits: [], attributes: {text: {first_of: [message]}, cookie: {first_of: [jar]}}, signals: {prompt_risk: {from: text}}}`
	log := newRig(t).logged(text, telemetry.LogOptions{SampleRate: 1, Plain: []string{"message", "jar"}}, func(r *rig) {
		r.send(1, "message=my card is 4111", "jar=session=1")
	})
	assert.Equal(t, []string{"", ""}, valuesIn(t, log))
}

func TestPlainAttributesAreLoggedAsSentUnlessTheyAreLong(t *testing.T) {
	log := newRig(t).logged(budgetPolicy, telemetry.LogOptions{SampleRate: 1, Plain: []string{"action", " plan"}}, func(r *rig) {
		r.send(1, "action=page", "plan=line\nbreak", "account=a", "action="+strings.Repeat("x", 64<<10))
	})
	assert.Regexp(t, `^page line\nbreak h\d+ h\d+$`, strings.Join(valuesIn(t, log), " "))
}

func TestPseudonymsDependOnTheKeyAlone(t *testing.T) {
	under := func(key string) []string {
		return disguised(t, budgetPolicy, key, "account=a", "remote_address=192.0.2.1")
	}
	assert.Equal(t, under(logKey), under(logKey+"\r\n"))
	for i := range 2 {
		assert.NotEqual(t, under(logKey)[i], under(logKey + "0")[i])
		assert.NotEqual(t, under("")[i], under("")[i], "without a key, each run draws its own")
	}
	_, err := telemetry.LogOptions{Key: "short"}.Checked()
	assert.ErrorContains(t, err, "shorter than 16 bytes")
}

func commonBits(a, b netip.Addr) (bits int) {
	for bits < a.BitLen() && netip.PrefixFrom(a, bits+1).Contains(b) {
		bits++
	}
	return bits
}

func TestAddressesKeepTheirCommonPrefixesAndTheirNamedNetworks(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		// Few different bytes make long common prefixes likely.
		size := rapid.SampledFrom([]int{4, 16}).Draw(rt, "size")
		draw := func() netip.Addr {
			addr, _ := netip.AddrFromSlice(rapid.SliceOfN(rapid.SampledFrom([]byte{10, 11, 138}), size, size).Draw(rt, "address"))
			return addr
		}
		var networks [2]netip.Prefix
		for i := range networks {
			networks[i] = netip.PrefixFrom(draw(), rapid.IntRange(1, 8*size).Draw(rt, "bits")).Masked()
		}
		real := []netip.Addr{draw(), draw()}
		text := fmt.Sprintf(`{domain: edge, deny: [{ip: "%s"}], attributes: {office: {networks: "%s"}}}`, networks[0], networks[1])
		values := disguised(t, text, logKey, "remote_address="+real[0].String(), "remote_address="+real[1].String())
		fake := []netip.Addr{netip.MustParseAddr(values[0]), netip.MustParseAddr(values[1])}
		require.Equal(rt, commonBits(real[0], real[1]), commonBits(fake[0], fake[1]))
		for _, network := range networks {
			require.Equal(rt, network.Contains(real[0]), network.Contains(fake[0]))
		}
	})
}

func TestACallerIsLoggedWhollyOrNotAtAll(t *testing.T) {
	const callers, each = 500, 3
	for _, entry := range []string{"account=%d%d", "remote_address=10.%d.%d.1"} {
		options := telemetry.LogOptions{Key: logKey, SampleRate: 0.2, SampleBy: []string{"account", "subnet"}}
		calls := map[string]int{}
		for _, value := range valuesIn(t, newRig(t).logged(budgetPolicy, options, func(r *rig) {
			for i := range callers {
				r.send(each, fmt.Sprintf(entry, i/10, i%10))
			}
		})) {
			calls[value]++
		}
		assert.InDelta(t, 0.2*callers, len(calls), 30)
		for _, count := range calls {
			require.Equal(t, each, count)
		}
	}
}

func TestAStuckOutputHoldsUpNeitherDecisionsNorTheEnd(t *testing.T) {
	reader, stuck := io.Pipe()
	defer reader.Close()
	r := newRig(t)
	log := r.logTo(stuck, telemetry.LogOptions{SampleRate: 1})
	r.start(budgetPolicy).send(6000, "account=a")
	assert.Greater(t, r.scrape()[`weir_decision_log_lines_total{result="dropped"}`], 1000.0)
	ended, end := context.WithCancel(t.Context())
	end()
	assert.ErrorIs(t, log.Close(ended), context.Canceled)
}

func TestLinesThatFailOrAreTooLongAreCounted(t *testing.T) {
	reader, broken := io.Pipe()
	require.NoError(t, reader.Close())
	r := newRig(t)
	log := r.logTo(broken, telemetry.LogOptions{SampleRate: 1})
	r.start(budgetPolicy).send(2, "account=a")
	require.NoError(t, log.Close(t.Context()))
	r.expect(map[string]float64{`weir_decision_log_lines_total{result="dropped"}`: 2})

	r = newRig(t)
	assert.Empty(t, r.logged(budgetPolicy, telemetry.LogOptions{SampleRate: 1}, func(r *rig) { r.send(1, strings.Repeat("key", 10_000)+"=v") }))
	r.expect(map[string]float64{`weir_decision_log_lines_total{result="dropped"}`: 1})
}

func TestTheFileIsPrivateAndRotatedButALinkIsLeftInPlace(t *testing.T) {
	fill := func(path string) {
		out, err := telemetry.OpenLogFile(path, 1)
		require.NoError(t, err)
		for range 3 {
			_, err = out.Write(make([]byte, 400<<10))
			require.NoError(t, err)
		}
		require.NoError(t, out.Close())
	}
	path := filepath.Join(t.TempDir(), "decisions.jsonl")
	fill(path)
	info, err := os.Stat(path)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())
	assert.EqualValues(t, 400<<10, info.Size())

	link := filepath.Join(t.TempDir(), "link")
	require.NoError(t, os.Symlink(path, link))
	fill(link)
	info, err = os.Stat(path)
	require.NoError(t, err)
	assert.EqualValues(t, 1600<<10, info.Size())

	_, err = telemetry.OpenLogFile(filepath.Join(t.TempDir(), "missing", "decisions.jsonl"), 1)
	assert.ErrorIs(t, err, os.ErrNotExist)
}

func TestTheLogKeepsStandInsAndDropsTheProxysFingerprint(t *testing.T) {
	values := disguised(t, budgetPolicy, logKey, "account="+policy.Missing, policy.FingerprintKey+"=abc", "target="+policy.Unreadable)
	assert.Equal(t, []string{policy.Missing, policy.Unreadable}, values)
}
