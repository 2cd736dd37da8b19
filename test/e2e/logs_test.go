package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/testenv"
	"github.com/weir-rls/weir/internal/testenv/browser"
	"github.com/weir-rls/weir/internal/testenv/weblog"
)

func TestAPipedLogBecomesAPolicyThatIsCheckedTestedAndCompared(t *testing.T) {
	random, day := rand.New(rand.NewPCG(1, 1)), time.Date(2027, time.March, 1, 0, 0, 0, 0, time.UTC)
	log := string(weblog.Text(weblog.People(random, day, 120), weblog.Script(random, weblog.Request{At: day, Caller: 999, Method: "GET", Path: "/", Status: 200}, 50, time.Minute)))
	suggest := func(name string, flags ...string) string {
		run := runTool(t, log, append([]string{"suggest"}, flags...)...)
		require.Equal(t, toolRun{stdout: run.stdout}, run)
		return testenv.WriteFile(t, name, run.stdout)
	}
	shadow := suggest("shadow.yaml")
	enforced := suggest("enforced.yaml", "--policy", shadow, "--enforce")
	assert.Equal(t, 0, runTool(t, "", "check", enforced).status)

	cases := testenv.WriteFile(t, "tests.yaml", `cases:
  - name: a flood is refused
    steps:
      - {send: &page {path: /, remote_address: 192.0.2.1}, times: 1000}
      - {send: *page, expect: refuse}`)
	assert.Equal(t, toolRun{stdout: "Cases: 1 passed, 0 failed\n"}, runTool(t, "", "test", "--policy", enforced, cases))
	run := runTool(t, "", "test", "--policy", shadow, cases)
	assert.Equal(t, 1, run.status)
	assert.Contains(t, run.stdout, cases+":5:9: a flood is refused: expected refuse, got allow")

	list := filepath.Join(t.TempDir(), "stopped.csv")
	assert.Equal(t, 0, runTool(t, log, "simulate", "--policy", shadow, "--compare", enforced, "--max-newly-stopped", "1%").status)
	run = runTool(t, log, "simulate", "--policy", shadow, "--compare", enforced, "--max-newly-stopped", "0", "--csv", list)
	assert.Equal(t, 1, run.status)
	assert.Contains(t, run.stderr, "newly stops 1 of 121 callers")
	stopped, err := os.ReadFile(list)
	require.NoError(t, err)
	assert.Contains(t, string(stopped), "\nip="+weblog.Address(999).String()+",")
}

func TestTheLogOfAGeneratedEnvoyReplaysToTheVerdictsThatItEnforced(t *testing.T) {
	const text = `
domain: edge
request:
  attributes: {shop: {value: main}}
  actions: {search: {path: /search}}
limits:
  - {name: address, by: [ip, shop], limit: 25, per: 1h, algorithm: sliding_log, weight: {action: {search: 10}}}
  - {name: home, when: {path: /}, by: [host], limit: 9, per: 1h, algorithm: sliding_log}
`
	policy := testenv.WriteFile(t, "edge.yaml", text)
	edge := testenv.StartEdgeWith(t, testenv.GenerateEnvoy(t, text), testenv.StartWeir(t, "--policy", policy).GRPCAddr)
	var enforced []string
	for i := range 20 {
		status := edge.Send(t, testenv.Request{From: ownNetwork(i % 2), Path: []string{"/?a=1", "/", "/search?q=a"}[i%3]}).Status
		enforced = append(enforced, map[int]string{http.StatusOK: "allow", http.StatusTooManyRequests: "refuse"}[status])
	}
	edge.AccessLog(t, len(enforced))

	run := runTool(t, edge.Output(), "simulate", "--policy", policy, "--output", "jsonl")
	assert.Equal(t, enforced, verdictsOf(run))
	assert.Empty(t, run.stderr)
	assert.Regexp(t, `(?s)"limit":"address".*"limit":"home"`, run.stdout)
}

func TestEachStarterPassesItsOwnCases(t *testing.T) {
	starters, err := filepath.Glob(filepath.Join(testenv.Root(t), "configs/starters/*.yaml"))
	require.NoError(t, err)
	require.NotEmpty(t, starters)
	for _, starter := range starters {
		run := runTool(t, "", "test", "--policy", starter, filepath.Join(filepath.Dir(starter), "tests", filepath.Base(starter)))
		assert.Equal(t, toolRun{stdout: run.stdout}, run, starter)
	}
}

func TestAnImportReadsAnySpellingAndPassesNothingOverInSilence(t *testing.T) {
	weir := testenv.StartWeir(t, "--policy", testenv.WriteFile(t, "shop.yaml", "domain: shop\nlimits: [{name: budget, by: [customer_id], limit: 1, per: year}]"))
	sheet := func(text string) string { return testenv.WriteFile(t, "plans.csv", text) }
	expiring := sheet("customer_id,quota,expires\nada,5000,\nbob,5000,30d\n")
	assert.Contains(t, failCtl(t, weir, "override", "import", expiring), `no key has the column "expires"`)
	assert.Contains(t, failCtl(t, weir, "override", "import", "--limit", "budget", expiring), `plans.csv:3: domain shop has no attribute "expires"`)
	placed := sheet("customer_id,quota,country\nada,5000,NZ\n")
	assert.Contains(t, failCtl(t, weir, "override", "import", "--limit", "budget", placed), `plans.csv:1: the column "country" is no part of a key`)
	assert.Regexp(t, `Overrides: +0`, runCtl(t, weir, "status"))

	shown := runCtl(t, weir, "override", "import", "--dry-run", sheet("Plans\rCustomer ID;Quota;Remarks\rada;5 000;\rbob;2000;\rTotal;7000;\r"))
	assert.Regexp(t, `3 +budget +customer_id=ada +5000 .*\n.*\n5 +budget +customer_id=Total +7000 `, shown)
	assert.Contains(t, shown, "The quota on line 5 is the sum of those above it.")
}

func TestTheReportFitsAPhone(t *testing.T) {
	var log strings.Builder
	for i := range 42 * 3 {
		fmt.Fprintf(&log, `{"at": %d, "account": "%s-%d"}`+"\n", 1800000000+i, strings.Repeat("long", 30), i%42)
	}
	policy := testenv.WriteFile(t, "edge.yaml", "domain: edge\nlimits: [{name: account, by: [account], limit: 2, per: 1h}]")
	report := filepath.Join(t.TempDir(), "report.html")
	require.Equal(t, 0, runTool(t, log.String(), "simulate", "--policy", policy, "--html", report).status)

	ctx := browser.Start(t)
	require.NoError(t, chromedp.Do(ctx, chromedp.EmulateViewport(360, 640), chromedp.Navigate("file://"+report)))
	shown, err := chromedp.Run(ctx, chromedp.Evaluate[[]string](`[
		document.querySelector(".headline").getBoundingClientRect().bottom < innerHeight && document.querySelector(".headline").innerText,
		[...document.querySelectorAll("body *")].filter(e => !e.closest("svg") && e.getBoundingClientRect().right > innerWidth).length + " off the screen",
		new Set([...document.querySelectorAll("li strong")].map(e => e.textContent)).size + " names"]`))
	require.NoError(t, err)
	assert.Equal(t, []string{"As it stands, the policy would stop 42 of 42 callers (100.0%), and 42 of 126 requests (33.3%).", "0 off the screen", "42 names"}, shown)
}
