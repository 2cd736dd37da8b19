package admin_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/operator/admin"
	"github.com/weir-rls/weir/internal/testenv"
)

func TestThePortsGuards(t *testing.T) {
	const ban = `{"attributes": {"account": "ada"}}`
	type headers = map[string]string
	bearer := headers{"Authorization": "Bearer s3cret"}
	for _, c := range []struct {
		name, token, host, path, body string
		headers                       headers
		want                          int
	}{
		{name: "a script", path: "/v1/bans", body: ban, want: 200},
		{name: "the page itself", path: "/v1/bans", body: ban, headers: headers{"Origin": "http://127.0.0.1:6070", "Sec-Fetch-Site": "same-origin"}, want: 200},
		{name: "a forwarded port", host: "localhost:9999", path: "/v1/status", want: 200},
		{name: "IPv6 loopback", host: "[::1]:6070", path: "/v1/status", want: 200},
		{name: "a link to the page", path: "/", headers: headers{"Sec-Fetch-Site": "cross-site"}, want: 200},
		{name: "pprof", path: "/debug/pprof/heap", want: 200},
		{name: "no command line", path: "/debug/pprof/cmdline", want: 404},

		{name: "another site", path: "/v1/bans", body: ban, headers: headers{"Sec-Fetch-Site": "cross-site"}, want: 403},
		{name: "another local port", path: "/v1/bans", body: ban, headers: headers{"Sec-Fetch-Site": "same-site"}, want: 403},
		{name: "another origin in an old browser", path: "/v1/bans", body: ban, headers: headers{"Origin": "http://other.test"}, want: 403},
		{name: "an image that starts a profile", path: "/debug/pprof/profile", headers: headers{"Sec-Fetch-Site": "cross-site"}, want: 403},
		{name: "a form", path: "/v1/bans", body: ban, headers: headers{"Content-Type": "text/plain"}, want: 415},
		{name: "a rebound name", host: "other.test:6070", path: "/v1/bans", body: ban, headers: headers{"Sec-Fetch-Site": "same-origin"}, want: 403},
		{name: "a name like loopback's", host: "127.0.0.1.other.test", path: "/v1/status", want: 403},

		{name: "the token, by any name", token: "s3cret", host: "weir.test", path: "/v1/bans", body: ban, headers: bearer, want: 200},
		{name: "no token", token: "s3cret", path: "/v1/bans", body: ban, want: 401},
		{name: "a wrong token", token: "s3cret2", path: "/v1/bans", body: ban, headers: bearer, want: 401},
		{name: "pprof without the token", token: "s3cret", path: "/debug/pprof/heap", want: 401},
		{name: "the page's files without the token", token: "s3cret", path: "/assets/main.js", want: 200},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t, shop)
			r.Access.Token = c.token
			sent := request(c.path, c.body)
			if c.host != "" {
				sent.Host = c.host
			}
			for name, value := range c.headers {
				sent.Header.Set(name, value)
			}
			response := r.serve(sent)
			require.Equal(t, c.want, response.Code, response.Body.String())
			require.Contains(t, response.Header().Get("Content-Security-Policy"), "frame-ancestors 'none'")
			require.Equal(t, c.want == http.StatusOK && c.body != "", r.admitted(1, "account", "ada") == 0, "banned")
		})
	}
}

func TestATokenFileReadsAsEditorsSaveIt(t *testing.T) {
	for _, content := range []string{"abc", "abc\n", "\ufeffabc\r\n", "\xff\xfea\x00b\x00c\x00\r\x00\n\x00"} {
		token, err := admin.Token{File: testenv.WriteFile(t, "token", content)}.Read()
		require.NoError(t, err)
		require.Equal(t, "abc", token)
	}
	for _, content := range []string{"", " \n", "one\ntwo"} {
		_, err := admin.Token{File: testenv.WriteFile(t, "token", content)}.Read()
		require.ErrorContains(t, err, "one line")
	}
}
