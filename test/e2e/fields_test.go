package e2e

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"mime/multipart"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/weir-rls/weir/internal/demotoken"
	"github.com/weir-rls/weir/internal/testenv"
	"github.com/weir-rls/weir/pkg/policy"
)

// postParts makes a multipart form of names and values in turn.
func postParts(path string, fields ...string) testenv.Request {
	var body strings.Builder
	form := multipart.NewWriter(&body)
	_ = form.SetBoundary("----WebKitFormBoundaryX7") // it is a valid one
	for i := 0; i < len(fields); i += 2 {
		_ = form.WriteField(fields[i], fields[i+1]) // a builder takes all
	}
	_ = form.Close()
	return post(path, form.FormDataContentType(), body.String())
}

// startEchoTap has a backend that reads each body whole, and answers with its length.
func startEchoTap(t *testing.T) *tap {
	backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		length, _ := io.Copy(io.Discard, r.Body)
		fmt.Fprint(w, length)
	}))
	t.Cleanup(backend.Close)
	tap, addr := newTap(t)
	tap.edge = testenv.StartEdgeBefore(t, testenv.PatientEdgeConfig(t), addr, backend.Listener.Addr().String())
	return tap
}

func TestFieldsAreReadAsAnApplicationWouldReadThem(t *testing.T) {
	tap := startEchoTap(t)
	const missing, unreadable = policy.Missing, policy.Unreadable
	padding, tooLong := strings.Repeat("a", 300_000), strings.Repeat("a", policy.DefaultMaxBody)
	const partOfAda = "--b\r\nContent-Disposition: form-data; name=user\r\n\r\nada\r\n"
	for want, requests := range map[string][]testenv.Request{
		"ada": {
			postForm("/login?user=ada", ""), postForm("/login?muser=1&user=%61d%61&users=2", ""), postForm("/login?%75ser=ada", ""), postForm("/login?USER=ada", ""),
			postForm("/login?user[]=ada", ""), postForm("/login?+user=ada", ""), postForm("/login?user%00x=ada", ""), postForm("/login?a=1;user=ada", ""), postForm("/login?user=&user=ada", ""),
			postForm("/login", "password=x&username=ada"), postForm("/login?user=ada", "password=x"), postForm("/login?user=ada", "user=ada"),
			postForm("/login", "user%5Bemail%5D=ada&user%5Bpassword%5D=x"), postForm("/login", "text="+padding+"&user=ada"),
			postJSON("/login", `{"password": "x", "username": "ada"}`), postJSON("/login", `{"user": {"password": "x", "email": "ada"}}`),
			postJSON("/login", "\ufeff"+` {"\u0055ser": "\u0061da", "other": {"user": "bob", "n": [1, -2.5e3, null, true]}}`),
			postJSON("/login", `{"uſer": ["ada"]}`), postJSON("/login", `[{"note": "\\\"user\":\"bob\\", "user": "ada"}]`),
			post("/login", "text/plain", `{"user": "ada"}`), postForm("/login", `{"user": "ada"}`),
			postParts("/login", "file", padding, "user[email]", "ada", "user[password]", "x"),
			post("/login", `multipart/form-data; boundary="b"`, strings.ReplaceAll(partOfAda, "\r", "")+"--b--"),
			chunked(postForm("/login", "user=ada")), chunked(postParts("/login", "user", "ada")), chunked(postJSON("/login", `{"a": "`+padding+`", "user": "ada"}`)),
			postForm("/login", "user=ada&a="+tooLong[11:]), chunked(postForm("/login", "user=ada&a="+tooLong[11:])),
		},
		"500":     {postJSON("/login", `{"user": 500}`), postJSON("/login", `{"user": 5e2}`)},
		"é😀\n/ a": {postJSON("/login", `{"user": "\u00e9\ud83d\ude00\n\/ a"}`), postForm("/login", "user=%C3%A9😀%0a/+a")},
		"bob,ada": {
			postForm("/login?user=bob&%55ser=ada", ""), postForm("/login?user=bob", "email=ada"), postJSON("/login", `{"user": "bob", "user": "ada"}`),
			postParts("/login", "user", "bob", "user", "ada"), postForm("/login", `{"user": "bob", "a": "&user=ada&"}`),
		},
		"1,2," + unreadable + ",ada": {postForm("/login", "user=1&user=2&user=3&user=4&user=5&user=ada")},
		missing:                      {postForm("/login", "name=ada"), postForm("/login", ""), postJSON("/login", `{"user": {"$ne": null}}`), postParts("/login", "a", "b")},
		"":                           {{Path: "/sms"}, {Path: "/sms?next=/"}, {Method: http.MethodOptions, Path: "/login"}},
		unreadable: {
			postForm("/login", "user=ada&a="+tooLong), chunked(postForm("/login", "user=ada&a="+tooLong[10:])),
			chunked(postParts("/login", "file", strings.Repeat(tooLong, 5), "user", "ada")),
			postForm("/login", "user=%00ada"), postForm("/login", "user=ada"+strings.Repeat("+", 2000)), postForm("/login", strings.Repeat("a=b&", 1000)+"user=ada"),
			postJSON("/login", strings.Repeat(`{"a":`, 5000)), postJSON("/login", `{user: 'ada'}`), postJSON("/login", "{\x00\"\x00u\x00"),
			post("/login", "application/xml", "<user>ada</user>"), with(postForm("/login", "user=bob"), "Content-Encoding", "gzip"),
			post("/login", "multipart/form-data; boundary=c; boundary=b", partOfAda+"--b--"),
			post("/login", "multipart/form-data; boundary=b", strings.Replace(partOfAda, "name=", "name*=utf-8''", 1)+"--b--"),
			post("/login", "multipart/form-data; boundary=b", strings.Replace(partOfAda, "user", "user\r\nContent-Transfer-Encoding: base64", 1)+"--b--"),
		},
		"bob," + unreadable: {
			post("/login?user=bob", "application/xml", "<user>ada</user>"), postForm("/login?user=bob", "a="+tooLong), postForm("/login", "user=bob;ada"),
			postJSON("/login", `{"user": "bob" /* */, "user": "ada"}`), post("/login", "application/x-www-form-urlencoded; charset=ibm037", "user=bob"),
		},
	} {
		for _, request := range requests {
			response := tap.edge.Send(t, request)
			require.Equal(t, strconv.Itoa(len(request.Body)), response.Body, "the whole body of %s %.100q", request.Path, request.Body)
			assert.Equal(t, want, strings.Join(valuesOf(<-tap.calls, "target"), ","), "%s %.200q", request.Path, request.Body)
		}
	}

	t.Run("whatever an encoder writes", rapid.MakeCheck(func(r *rapid.T) {
		user, other := rapid.StringMatching(`[^\x00]{1,40}`).Draw(r, "user"), rapid.MapOf(rapid.StringMatching(`x[a-z"\\{é]{0,5}`), rapid.String()).Draw(r, "other")
		form, parts := url.Values{"user": {user}}, []string{"user", user}
		for name, value := range other {
			form.Set(name, value)
			parts = append(parts, name, value)
		}
		other["user"] = user
		object, err := json.Marshal(other)
		require.NoError(r, err)
		request := rapid.SampledFrom([]testenv.Request{postForm("/login", form.Encode()), postJSON("/login", string(object)), postParts("/login", parts...)}).Draw(r, "request")
		assert.Equal(r, []string{user}, tap.values(t, request, "target"))
	}))

	t.Run("damaged bodies pass, and are counted", rapid.MakeCheck(func(r *rapid.T) {
		request := rapid.SampledFrom([]testenv.Request{postJSON("/login", `{"user": {"email": "\u0061"}, "a": [1]}`), postParts("/login", "user", "ada", "a", "b")}).Draw(r, "request")
		at := rapid.IntRange(0, len(request.Body)).Draw(r, "at")
		request.Body = request.Body[:at] + rapid.StringMatching(`["\\{}\[\],:u\r\n-]{0,3}`).Draw(r, "noise") + request.Body[rapid.IntRange(at, len(request.Body)).Draw(r, "to"):]
		assert.NotEmpty(r, tap.values(t, request, "target"))
	}))

	t.Run("a route that reads no body is asked about before the body ends", func(t *testing.T) {
		conn, err := net.Dial("tcp", tap.edge.Addr)
		require.NoError(t, err)
		defer conn.Close()
		fmt.Fprint(conn, "POST /upload HTTP/1.1\r\nHost: a\r\nContent-Length: 2\r\n\r\n1")
		tap.edge.WaitUntil("passing the request on", func() bool { return tap.edge.Stat(t, `^cluster\.backend\.upstream_rq_active$`) == 1 })
		<-tap.calls
		fmt.Fprint(conn, "2")
		response, err := http.ReadResponse(bufio.NewReader(conn), nil)
		require.NoError(t, err)
		defer response.Body.Close()
		assert.Equal(t, http.StatusOK, response.StatusCode)
	})
}

// wire keeps all that Envoy writes to a server.
type wire struct {
	mu   sync.Mutex
	sent bytes.Buffer
}

func (w *wire) Write(data []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.sent.Write(data)
}

func (w *wire) String() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.sent.String()
}

func startWire(t *testing.T, server string) (_ *wire, addr string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	w := new(wire)
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			if upstream, err := net.Dial("tcp", server); err == nil {
				go func() { _, _ = io.Copy(client, upstream); _ = client.Close() }()
				go func() { _, _ = io.Copy(upstream, io.TeeReader(client, w)); _ = upstream.Close() }()
			}
		}
	}()
	return w, listener.Addr().String()
}

func TestNoSecretTravelsToWeir(t *testing.T) {
	policy := testenv.ReadFile(t, "configs/policies/edge.yaml")
	wire, addr := startWire(t, testenv.StartWeir(t, "--policy", testenv.WriteFile(t, "policy.yaml", policy)).GRPCAddr)
	edge := testenv.StartEdgeWith(t, testenv.Patient(t, testenv.GenerateEnvoy(t, policy, "--demo-key")), addr)
	token, err := demotoken.Sign("the-account")
	require.NoError(t, err)

	const path = "/login?next=SECRET"
	requests := []testenv.Request{
		postForm(path, "user[email]=name-1&user[password]=SECRET"),
		postJSON(path, `{"password": "SECRET", "user": {"password": "SECRET", "email": "name-2"}}`),
		chunked(postParts(path, "password", "SECRET", "username", "name-3")),
		post(path, "application/xml", "<password>SECRET</password>"),
		post("/search?q=SECRET", "text/plain", "SECRET"),
	}
	for _, request := range requests {
		request.Header["Cookie"] = []string{"sid=SECRET; weir_pass_1=the-pass; session=" + token}
		request.Header["Referer"], request.Header["X-Api-Key"] = []string{"/?q=SECRET"}, []string{"SECRET"}
		require.Equal(t, http.StatusOK, edge.Send(t, request).Status)
	}
	edge.WaitUntil("reporting each login", func() bool { return strings.Count(wire.String(), "succeeded_login") == 4 })
	for _, named := range []string{"name-1", "name-2", "name-3", "the-account", "weir_pass_1=the-pass"} {
		assert.Contains(t, wire.String(), named)
	}
	edge.AccessLog(t, len(requests))
	for _, secret := range []string{"SECRET", token} {
		assert.NotContains(t, wire.String()+edge.Output(), secret)
	}
}
