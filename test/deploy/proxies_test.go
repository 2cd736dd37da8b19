package deploy

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"text/template"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/demotoken"
	"github.com/weir-rls/weir/internal/testenv"
)

// On a loaded machine the real timeout passes, and Envoy admits the request uncounted.
const realTimeout, patientTimeout = "0.25s", "20s"

const (
	routerName  = "envoy.filters.http.router"
	ladderDelay = 300 * time.Millisecond
	// ladderPolicy allows two calls of a caller, delays the third and challenges the fourth.
	ladderPolicy = `
domain: %s
request:
  attributes: {account: {claim: sub}, workload: {peer: uri}}
attributes:
  caller: {first_of: [account, workload, ip]}
limits:
  - {name: caller, by: [caller], limit: 2, per: 1h, algorithm: sliding_log, escalate: {delay: {for: 300ms, up_to: 150%%}, challenge: {up_to: 300%%}}}
`
)

// proxy fills in testdata/proxy.yaml.tmpl, a listener such as a control plane makes, with the patches of a format.
type proxy struct {
	// Filters go before the router.
	Filters, Clusters  []string
	AccessLog, Replies string
	Buffer             int64
	// Gateway is false for a sidecar, which believes X-Forwarded-For.
	Gateway bool
	// Payload is where the control plane's JWT filter leaves a token's claims.
	Payload, Issuer, JWKS string
	// CA, if set, turns on mutual TLS.
	CA                *testenv.CA
	Certificate       testenv.Certificate
	Listener, Backend string
}

func istioProxy(t *testing.T, text string) proxy {
	t.Helper()
	patches := parseObjects(t, text)[0].Get("spec.configPatches").Array()
	context := patches[0].Get("match.context").Str
	p := proxy{Gateway: context == "GATEWAY", Payload: "payload", Buffer: 1 << 20}
	for _, patch := range patches {
		require.Equal(t, context, patch.Get("match.context").Str)
		switch operation, value := patch.Get("applyTo").Str+" "+patch.Get("patch.operation").Str, patch.Get("patch.value"); operation {
		case "HTTP_FILTER INSERT_BEFORE":
			require.Equal(t, routerName, patch.Get("match.listener.filterChain.filter.subFilter.name").Str)
			p.Filters = append(p.Filters, value.Raw)
		case "NETWORK_FILTER MERGE":
			p.AccessLog, p.Replies = value.Get("typed_config.access_log.0").Raw, value.Get("typed_config.local_reply_config").Raw
		case "LISTENER MERGE":
			p.Buffer = value.Get("per_connection_buffer_limit_bytes").Int()
		case "CLUSTER ADD":
			p.Clusters = append(p.Clusters, value.Raw)
		default:
			require.Fail(t, "unknown patch", operation)
		}
	}
	return p
}

// envoyGatewayProxy applies the patches that find their resource when the listener has a given name.
func envoyGatewayProxy(t *testing.T, text, listener string) proxy {
	t.Helper()
	p := proxy{Gateway: true, Payload: "accounts", Buffer: 32 << 10}
	for _, object := range parseObjects(t, text) {
		for _, patch := range object.Get("spec.jsonPatches").Array() {
			require.Equal(t, "add", patch.Get("operation.op").Str)
			switch path, value := patch.Get("operation.path").Str, patch.Get("operation.value"); {
			case strings.HasSuffix(patch.Get("type").Str, ".Cluster"):
				p.Clusters = append(p.Clusters, value.Raw)
			case patch.Get("name").Str != listener, strings.HasPrefix(path, "/http2_protocol_options/"):
			case path == "/access_log/-":
				p.AccessLog = value.Raw
			case path == "/local_reply_config":
				p.Replies = value.Raw
			case path == "/per_connection_buffer_limit_bytes":
				p.Buffer = value.Int()
			default:
				require.Contains(t, patch.Get("operation.jsonPath").Str, routerName)
				p.Filters = append(p.Filters, value.Raw)
			}
		}
	}
	return p
}

func (p proxy) start(t *testing.T, policy string) *testenv.Edge {
	t.Helper()
	weir := testenv.StartWeir(t, "--policy", testenv.WriteFile(t, "policy.yaml", policy))
	edge := &testenv.Edge{Backend: testenv.StartBackend(t), Addr: testenv.FreeAddr(t)}
	p.Listener, p.Backend, p.Issuer, p.JWKS = socket(t, edge.Addr), socket(t, cmp.Or(p.Backend, edge.Backend.Addr)), demotoken.Issuer, demotoken.JWKS()
	var config strings.Builder
	require.NoError(t, template.Must(template.ParseFiles("testdata/proxy.yaml.tmpl")).Execute(&config, p))

	// The patches find Weir only by the name that the chart gives it.
	service := readObjects(t, manifests).named(t, "Service", "weir-headless")
	endpoint := fmt.Sprintf(`{"address":"weir-headless.%s.svc.cluster.local","port_value":%s}`,
		service.Get("metadata.namespace"), service.Get(`spec.ports.#(name=="grpc").port`))
	require.Contains(t, config.String(), endpoint)
	edge.URL, edge.Envoy = "http://"+edge.Addr, testenv.StartEnvoy(t,
		strings.NewReplacer(endpoint, "{address: "+socket(t, weir.GRPCAddr)+"}", realTimeout, patientTimeout).Replace(config.String()))
	return edge
}

func statuses(t *testing.T, edge *testenv.Edge, requests ...testenv.Request) (seen []int) {
	t.Helper()
	for _, request := range requests {
		seen = append(seen, edge.Send(t, request).Status)
	}
	return seen
}

// assertLadder has one caller climb ladderPolicy, with headers that would cancel a delay or change who it is.
func assertLadder(t *testing.T, edge *testenv.Edge) {
	t.Helper()
	var answers []testenv.Response
	for i := range 4 {
		address := fmt.Sprintf("192.0.2.%d", i+1)
		answers = append(answers, edge.Send(t, testenv.Request{Header: http.Header{
			"X-Envoy-Fault-Delay-Request": {"0"}, "X-Envoy-Fault-Delay-Request-Percentage": {"0"},
			"X-Forwarded-For": {address}, "Accept": {"text/html"},
		}}))
	}
	assert.Equal(t, []int{200, 200, 200, 429}, []int{answers[0].Status, answers[1].Status, answers[2].Status, answers[3].Status})
	assert.GreaterOrEqual(t, answers[2].Elapsed, ladderDelay-testenv.TimerSlack)
	for _, request := range edge.Backend.Requests() {
		assert.Empty(t, request.Header.Values("X-Envoy-Fault-Delay-Request"))
	}
	assert.Equal(t, http.StatusOK, edge.Send(t, testenv.Request{From: "127.0.0.2"}).Status, "another address has its own count")
}

// gateway is a control plane, and the format and example that are for it.
type gateway struct {
	format, example string
	apply           func(t *testing.T, text string) proxy
}

func gateways() map[string]gateway {
	envoyGateway := func(listener string) gateway {
		return gateway{"envoy-gateway", "deploy/envoy-gateway/ladder.yaml", func(t *testing.T, text string) proxy { return envoyGatewayProxy(t, text, listener) }}
	}
	return map[string]gateway{
		"Istio":           {"istio", "deploy/istio/gateway.yaml", istioProxy},
		"Envoy Gateway":   envoyGateway("default/eg/http"),
		"XDSNameSchemeV2": envoyGateway("tcp-80"),
	}
}

func (g gateway) start(t *testing.T, policy string) *testenv.Edge {
	t.Helper()
	return g.apply(t, testenv.GenerateEnvoy(t, policy, "--format", g.format)).start(t, policy)
}

func TestGatewayExamplesServeTheChartsPolicy(t *testing.T) {
	t.Parallel()
	for name, g := range gateways() {
		t.Run(name, func(t *testing.T) {
			edge := g.apply(t, testenv.ReadFile(t, g.example)).start(t, configMapFiles(t, readObjects(t, manifests), "weir-policy")["policy.yaml"])
			trial := testenv.Request{Path: "/weir-test"}
			assert.Equal(t, []int{200, 200, 200, 429, 429, 200},
				statuses(t, edge, trial, trial, trial, trial, testenv.Request{Path: "/weir-test?x=1"}, testenv.Request{}))
			assert.Contains(t, edge.Send(t, testenv.Request{Account: "ada"}).Header.Get("RateLimit-Policy"), `"account"`)
		})
	}
}

func TestGatewayFormats(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"Istio", "Envoy Gateway"} {
		t.Run(name+" climbs the ladder", func(t *testing.T) {
			edge := gateways()[name].start(t, fmt.Sprintf(ladderPolicy, "edge"))
			assertLadder(t, edge)
			assert.Contains(t, edge.Send(t, testenv.Request{Header: http.Header{"Accept": {"text/html"}}}).Header.Get("Content-Type"), "text/html")
			assert.Equal(t, http.StatusOK, edge.Send(t, testenv.Request{Account: "ada"}).Status, "an account has its own count")
		})
		t.Run(name+" reads bodies and reports", func(t *testing.T) {
			edge := gateways()[name].start(t, `
domain: edge
request:
  trusted_hops: 1
  max_body_kib: 2048
  actions:
    login: {method: POST, path: /login, attributes: {user: {field: user}}, failed: [200]}
limits:
  - {name: failures, when: {action: login}, by: [user, ip], counts: failed_login, limit: 1, per: 1h, algorithm: sliding_log}`)
			login := func(user, client string) testenv.Request {
				return testenv.Request{
					Method: http.MethodPost, Path: "//Login", Header: http.Header{"X-Forwarded-For": {"192.0.2.99, " + client}},
					Body: fmt.Sprintf(`{"pad": %q, "user": %q}`, strings.Repeat("a", 3<<19), user),
				}
			}
			edge.WaitUntil("counting the report", func() bool { return edge.Send(t, login("ada", "192.0.2.1")).Status == http.StatusTooManyRequests })
			assert.Equal(t, []int{200, 200}, statuses(t, edge, login("bob", "192.0.2.1"), login("ada", "192.0.2.2")))
			entry := edge.AccessLog(t, 1)[0]
			assert.Equal(t, []string{"192.0.2.1", "login"}, []string{entry.Client, entry.Action})
		})
	}
}

func TestIstioSidecar(t *testing.T) {
	t.Parallel()
	t.Run("counts plain callers by address", func(t *testing.T) {
		policy := fmt.Sprintf(ladderPolicy, "mesh")
		assertLadder(t, istioProxy(t, testenv.GenerateEnvoy(t, policy, "--format=istio", "--sidecar", "--selector=app=shop")).start(t, policy))
	})

	t.Run("counts workloads by certificate", func(t *testing.T) {
		ca, sidecar := testenv.NewCA(t), istioProxy(t, testenv.ReadFile(t, "deploy/istio/sidecar.yaml"))
		sidecar.CA, sidecar.Certificate = ca, ca.Issue(t, "127.0.0.1")
		edge := sidecar.start(t, strings.NewReplacer("limit: 100", "limit: 2", "per: 1s", "per: 1h").Replace(sidecarPolicy(t)))
		var seen []int
		for _, workload := range append(slices.Repeat([]string{"a"}, 4), "b") {
			response, err := tlsClient(t, ca, ca.Issue(t, "spiffe://cluster.local/ns/default/sa/"+workload)).Get("https://" + edge.Addr)
			require.NoError(t, err)
			require.NoError(t, response.Body.Close())
			seen = append(seen, response.StatusCode)
		}
		assert.Equal(t, []int{200, 200, 200, 429, 200}, seen)
	})
}

func TestEachMeshFormatEndsHoldsAndReportsTokens(t *testing.T) {
	t.Parallel()
	const policy = `
domain: edge
request: {actions: {chat: {path: /chat, llm: openai}}}
limits:
  - {name: slots, by: [ip], concurrent: 1}
  - {name: tokens, when: {action: chat}, by: [ip], counts: tokens, limit: 1000, per: 30d, reserve: {from: max_tokens, default: 100}}`
	sidecar := testenv.GenerateEnvoy(t, policy, "--format=istio", "--sidecar", "--selector=app=models")
	for name, p := range map[string]proxy{
		"Istio":           istioProxy(t, testenv.GenerateEnvoy(t, policy, "--format=istio")),
		"Istio's sidecar": istioProxy(t, sidecar),
		"Envoy Gateway":   envoyGatewayProxy(t, testenv.GenerateEnvoy(t, policy, "--format=envoy-gateway"), "tcp-80"),
	} {
		t.Run(name, func(t *testing.T) {
			models := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				fmt.Fprint(w, `data: {"usage": {"prompt_tokens": 10, "completion_tokens": 20}}`)
			}))
			t.Cleanup(models.Close)
			p.Backend = models.Listener.Addr().String()
			edge, chat := p.start(t, policy), testenv.Request{Method: http.MethodPost, Path: "/chat", Body: `{"max_tokens": 900}`}
			// Each needs the slot, and all but 30 tokens of the estimate, from the one before.
			for range 4 {
				edge.WaitUntil("admitting the request", func() bool { return edge.Send(t, chat).Status == http.StatusOK })
			}
			edge.WaitUntil("freeing the slot", func() bool { return edge.Send(t, testenv.Request{}).Status == http.StatusOK })
			assert.Contains(t, strings.Join(edge.Send(t, chat).Header.Values("RateLimit"), ","), `"tokens";r=880`)
		})
	}
}
