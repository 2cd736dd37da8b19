package traffic_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/offline/traffic"
	"github.com/weir-rls/weir/internal/testenv/policytest"
	"github.com/weir-rls/weir/pkg/policy"
)

const shop = `
domain: edge
request:
  trusted_hops: %d
  attributes: {api_key: {header: x-api-key}}
  actions:
    login: {method: POST, path: /login, attributes: {target: {field: user}}, failed: [401]}
limits: [{name: all, by: [account, api_key, target], limit: 1, per: 1s}]
`

// send words what a proxy would send for each request of a log.
func send(t *testing.T, hops int, log string) (calls []string) {
	t.Helper()
	p := policytest.Compile(t, fmt.Sprintf(shop, hops))
	reader, err := traffic.NewReader(strings.NewReader(log), traffic.Options{Known: traffic.Known(p)})
	require.NoError(t, err, log)
	proxy, event, sent := traffic.NewProxy(p.Domains["edge"]), new(traffic.Event), new(traffic.Sent)
	for {
		switch err := reader.Read(event); {
		case errors.Is(err, io.EOF):
			return calls
		case !errors.Is(err, traffic.ErrNoRequest):
			require.NoError(t, err, log)
			proxy.Read(event, sent)
			words := []string{event.At.UTC().Format("15:04:05")}
			for _, name := range []string{traffic.Address, policy.ActionKey, "target", "account", "api_key"} {
				words = append(words, sent.Value(name))
			}
			calls = append(calls, strings.Join(strings.Fields(strings.Join(append(words, sent.Reports...), " ")), " "))
		}
	}
}

const (
	envoyStart = `[2027-03-04T10:00:01.340Z] "POST /login?user=ada HTTP/1.1" 401 - `
	combined   = `192.0.2.7 - - [04/Mar/2027:11:00:01 +0100] "POST /login?user=ada HTTP/1.1" 401 512 "-" "Mozilla/5.0 (X11)"`
	envoyJSON  = `{"time":"2027-03-04T10:00:01Z","client":"192.0.2.7","method":"POST","path":"/login?user=ada","status":401}`
	envoy      = envoyStart + `0 0 4 1 "192.0.2.7" "a "quoted"agent" "id" "shop:80" "10.0.0.1:80"`
	istio      = envoyStart + `via_upstream - "-" 0 0 4 1 "192.0.2.7" "curl" "id" "shop" "10.0.0.1:80" inbound|80|| 10.0.0.2:1 10.0.0.1:80 192.0.2.7:0 - default`
)

func TestEveryFormatOfLogGivesTheSameCall(t *testing.T) {
	for name, log := range map[string]string{
		"combined":                 combined,
		"common":                   strings.Split(combined, ` "-"`)[0],
		"a cut-off agent":          combined[:len(combined)-4],
		"an escaped quote":         strings.Replace(combined, "ada HTTP", `ada&q=\" x HTTP`, 1),
		"with a virtual host":      "shop.example:443 " + combined,
		"through syslog":           "Mar  4 10:00:01 web nginx[12]: " + combined,
		"a name that failed":       strings.Replace(combined, "- -", "- admin", 1),
		"nginx's container":        "/docker-entrypoint.sh: Launching\n2027/03/04 10:00:00 [notice] 1#1: start worker\n" + combined,
		"Envoy":                    "[2027-03-04 10:00:00.000][7][info][main] starting\n  with more\n" + envoy,
		"Istio":                    "2027-03-04T10:00:00.000001Z\tinfo\tEffective config: binaryPath: x\nproxyMetadata:\n{\n" + istio,
		"Istio's TCP":              `[2027-03-04T10:00:00.000Z] "- - -" 0 - - - "-" 1 2 3 - "-" "-" "-" "-" "10.0.0.1:5432" x 1 2 3 - -` + "\n" + istio,
		"kubectl's prefix":         "[pod/gateway/istio-proxy] " + istio,
		"kubectl's prefix on JSON": "[pod/gateway/istio-proxy] 2027-03-04T10:00:09.5Z " + envoyJSON,
		"a node's file":            "2027-03-04T10:00:09.5Z stdout F " + envoyJSON,
		"Docker Compose":           "envoy-1  | " + envoyJSON,
		"Docker's file":            fmt.Sprintf(`{"log":%q,"stream":"stdout","time":"2027-03-04T10:00:09.5Z"}`, combined+"\n"),
		"Istio's JSON":             `{"start_time":"2027-03-04T10:00:01.340Z","method":"POST","path":"/login?user=ada","response_code":401,"x_forwarded_for":"192.0.2.7","downstream_remote_address":"192.0.2.7:4711"}`,
		"Envoy Gateway's JSON":     `{"start_time":"2027-03-04T10:00:01.340Z","method":"POST","x-envoy-origin-path":"/login?user=ada","response_code":"401","x-forwarded-for":"192.0.2.7"}`,
		"nginx's JSON":             `{"time_local":"04/Mar/2027:10:00:01 +0000","remote_addr":"192.0.2.7","request":"POST /login?user=ada HTTP/1.1","status":"401"}`,
		"the log of weir envoy":    `{"time":"2027-03-04T10:00:01Z","client":"192.0.2.7","method":"POST","path":"/login","action":"login","status":401,"limit":null,"attributes":{"target":"ada","account":null}}`,
		"JSON Lines":               `{"at":"2027-03-04T10:00:01Z","status":401,"attributes":{"remote_address":"192.0.2.7","action":"login","target":"ada"}}`,
		"CSV":                      "Time;Client IP;Method;URL;Status Code\n2027-03-04 10:00:01;192.0.2.7;POST;/login?user=ada;401",
	} {
		assert.Equal(t, []string{"10:00:01 192.0.2.7 login ada failed_login"}, send(t, 0, log), name)
	}
}

func TestThePolicyDecidesActionsAndAttributes(t *testing.T) {
	assert.Equal(t, []string{"10:00:01 192.0.2.7 page bob"}, send(t, 0, strings.NewReplacer("POST", "GET", "401", "200", "- -", "- bob").Replace(combined)))
	assert.Equal(t, []string{"00:00:01 page k1", "00:00:02 page", "00:00:03 upload", "00:00:04"}, send(t, 0, `{"at": 1, "path": "/", "X-Api-Key": "k1"}
{"at": 2, "method": "GET", "path": "/login", "action": "login"}
{"at": 3, "method": "PUT", "path": "/files", "action": "upload"}
{"at": 4, "status": 401}`))
}

func TestTheClientIsAsManyHopsBackAsThePolicyTrusts(t *testing.T) {
	const chain = "203.0.113.9, 198.51.100.1,192.0.2.7"
	for name, log := range map[string]string{
		"Envoy":      strings.Replace(envoy, "192.0.2.7", chain, 1),
		"Istio":      strings.Replace(strings.Replace(istio, "192.0.2.7", chain, 1), ":0 ", ":4711 ", 1),
		"nginx":      combined + ` "203.0.113.9, 198.51.100.1"`,
		"a list":     strings.Replace(combined, "192.0.2.7", chain, 1),
		"a CSV cell": "at,remote_address\n1,\"" + chain + `"`,
	} {
		for hops, want := range []string{"192.0.2.7", "198.51.100.1", "203.0.113.9", "192.0.2.7"} {
			assert.Equal(t, want, strings.Fields(send(t, hops, log)[0])[1], "%s, %d hops", name, hops)
		}
	}
	resolved := strings.Replace(istio, `"192.0.2.7"`, `"192.0.2.7,10.0.0.9"`, 1)
	assert.Equal(t, "192.0.2.7", strings.Fields(send(t, 1, resolved)[0])[1], "Istio has counted the hops already")
}

func TestFilesAreMergedByTimeAndNamedInErrors(t *testing.T) {
	var zipped bytes.Buffer
	writer := gzip.NewWriter(&zipped)
	fmt.Fprint(writer, "at\n2\n3\nsoon\n5\n")
	require.NoError(t, writer.Close())
	reader, err := traffic.Merge([]traffic.Input{
		{Name: "a", Reader: strings.NewReader(`{"at": 4}` + "\n" + `{"at": 6}`)}, {Name: "empty", Reader: strings.NewReader("")},
		{Name: "b.gz", Reader: bytes.NewReader(zipped.Bytes())}, {Name: "c", Reader: strings.NewReader(`{"at": 1}`)},
	}, traffic.Options{})
	require.NoError(t, err)
	var read []string
	for event := new(traffic.Event); ; {
		if err := reader.Read(event); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			read = append(read, err.Error()[:len("b.gz: line 4")])
		} else {
			read = append(read, fmt.Sprint(event.At.Unix(), " ", event.Place()))
		}
	}
	assert.Equal(t, []string{"1 line 1 of c", "2 line 2 of b.gz", "3 line 3 of b.gz", "b.gz: line 4", "4 line 1 of a", "5 line 5 of b.gz", "6 line 2 of a"}, read)

	_, err = readAll(bytes.NewReader(zipped.Bytes()[:zipped.Len()/2]))
	assert.Error(t, err, "a file that is cut short is not taken for a whole one")
}

func TestOtherCompressionIsNamed(t *testing.T) {
	_, err := traffic.NewReader(strings.NewReader("\x28\xb5\x2f\xfd\x04"), traffic.Options{})
	assert.ErrorContains(t, err, "pipe it through zstdcat")
}
