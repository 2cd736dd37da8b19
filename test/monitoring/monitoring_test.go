// Package monitoring_test runs the dashboard, the alert rules and the telemetry settings against real processes.
package monitoring_test

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/weir-rls/weir/internal/testenv"
	"github.com/weir-rls/weir/internal/testenv/collector"
)

const (
	alertsFile    = "deploy/monitoring/alerts.yaml"
	dashboardFile = "deploy/monitoring/dashboard.json"
	policyText    = `
domain: edge
signals: [load, surge, reputation]
limits:
  - {name: account, by: [account], limit: 2, per: 1h}
  - {name: trial, by: [account], limit: 1, per: 1h, shadow: true}
  - {name: slots, by: [account], concurrent: 5}
`
)

func startWeir(t *testing.T, args ...string) *testenv.Weir {
	return testenv.StartWeir(t, append(args, "--policy", testenv.WriteFile(t, "edge.yaml", policyText), "--drain-time", "0s")...)
}

func bodyOf(t *testing.T, response *http.Response, err error) string {
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return string(body)
}

func get(t *testing.T, address string) string {
	response, err := http.Get(address)
	return bodyOf(t, response, err)
}

func call(t *testing.T, weir *testenv.Weir, account string, headers http.Header) {
	body := fmt.Sprintf(`{"domain": "edge", "descriptors": [{"entries": [{"key": "account", "value": %q}]}]}`, account)
	request, err := http.NewRequest(http.MethodPost, "http://"+weir.HTTPAddr+"/json", strings.NewReader(body))
	require.NoError(t, err)
	request.Header = headers
	response, err := http.DefaultClient.Do(request)
	require.Contains(t, bodyOf(t, response, err), "overallCode")
}

func promtool(t *testing.T, input string, args ...string) {
	command := exec.Command(testenv.Tool(t, "promtool"), args...)
	command.Stdin = strings.NewReader(input)
	output, err := command.CombinedOutput()
	assert.NoError(t, err, string(output))
}

func matches(pattern, text string) []string {
	return slices.Compact(slices.Sorted(slices.Values(regexp.MustCompile(pattern).FindAllString(text, -1))))
}

func TestEachAlertFiresOnItsFaultAndNoneWithout(t *testing.T) {
	promtool(t, "", "check", "rules", "--lint-fatal", "../../"+alertsFile)
	promtool(t, "", "test", "rules", "alerts_test.yaml")
	const name = `Weir[A-Z]\w+`
	assert.Equal(t, matches(name, testenv.ReadFile(t, alertsFile)), matches(name, testenv.ReadFile(t, "test/monitoring/alerts_test.yaml")))
}

func TestAlertsDashboardAndManualUseWhatIsReallyExported(t *testing.T) {
	replicas := []*testenv.Weir{
		startWeir(t, "--decision-log", testenv.WriteFile(t, "log", ""), "--tracing-endpoint", collector.Start(t).URL),
		startWeir(t, "--store", testenv.StartRedis(t).URL, "--store-timeout", "15s"),
	}
	config := fmt.Sprintf(`{scrape_configs: [{job_name: limiter, scrape_interval: 1s, static_configs: [{targets: ["%s", "%s"]}]}]}`, replicas[0].HTTPAddr, replicas[1].HTTPAddr)
	addr := testenv.FreeAddr(t)
	prometheus := testenv.Start(t, testenv.Command{
		Path:  testenv.Tool(t, "prometheus"),
		Args:  []string{"--config.file", testenv.WriteFile(t, "prometheus.yaml", config), "--web.listen-address", addr, "--scrape.discovery-reload-interval", "100ms"},
		Dir:   t.TempDir(),
		Ready: testenv.AnswersOK("http://" + addr + "/-/ready"),
	})
	// answers keeps traffic going until a query gives something.
	answers := func(query string) {
		prometheus.WaitUntil("answering "+query, func() bool {
			for _, replica := range replicas {
				call(t, replica, "a", http.Header{})
			}
			reply := get(t, "http://"+addr+"/api/v1/query?query="+url.QueryEscape(query))
			require.Equal(t, "success", gjson.Get(reply, "status").Str, "%s: %s", query, reply)
			return gjson.Get(reply, "data.result.#").Int() > 0
		})
	}

	variables := strings.NewReplacer("$job", "limiter", "$domain", ".*", "$__rate_interval", "1m")
	queries := gjson.Get(testenv.ReadFile(t, dashboardFile), "panels.#.targets.#.expr|@flatten").Array()
	require.Greater(t, len(queries), 20)
	for _, query := range queries {
		answers(variables.Replace(query.Str))
	}

	// Each series that the alerts select, or are tested with, is one that Weir has.
	madeUpLabels := regexp.MustCompile(`\b(job|instance|hash)="\w+"|domain="quiet"`)
	selectors := matches(`weir_\w+(\{[^}]*\})?`, testenv.ReadFile(t, alertsFile)+testenv.ReadFile(t, "test/monitoring/alerts_test.yaml"))
	for _, selector := range selectors {
		answers(madeUpLabels.ReplaceAllStringFunc(selector, func(label string) string { return label[:strings.IndexByte(label, '=')] + `!=""` }))
	}

	exported := get(t, "http://"+replicas[0].HTTPAddr+"/metrics")
	promtool(t, exported, "check", "metrics")
	names := matches(`weir_\w+`, strings.Join(matches(`(?m)^# TYPE \w+`, exported), "\n"))
	// These need a MaxMind database, and a request that Envoy could not read.
	names = append(names, "weir_geoip_load_failures_total", "weir_request_unread_total")
	assert.ElementsMatch(t, names, matches(`weir_\w+`, strings.Join(matches("(?m)^\\| `weir_\\w+", testenv.ReadFile(t, "docs/observability.md")), "\n")))
	assert.Subset(t, names, matches(`weir_\w+`, gjson.Get(testenv.ReadFile(t, dashboardFile), "templating").Raw))
}
