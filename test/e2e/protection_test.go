package e2e

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"math/bits"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/weir-rls/weir/internal/serving/challenge"
	"github.com/weir-rls/weir/internal/testenv"
)

// protectedSite is the recommended policy and the example Envoy before a site whose one password is "right".
type protectedSite struct {
	*testenv.Edge
	t *testing.T
	// gate holds back the site's answers to logins while it is set.
	gate    atomic.Pointer[chan struct{}]
	waiting atomic.Int64
}

func startProtectedSite(t *testing.T) *protectedSite {
	s := &protectedSite{t: t}
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost || r.URL.Path != "/login" {
			return
		}
		if gate := s.gate.Load(); gate != nil {
			s.waiting.Add(1)
			<-*gate
		}
		switch r.FormValue("password") {
		case "right":
			http.SetCookie(w, &http.Cookie{Name: "session", Value: "hers"})
			http.Redirect(w, r, "/", http.StatusFound)
		case "wrong, with 200":
		default:
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	t.Cleanup(site.Close)
	// Only the work is less than shipped, to save time.
	policy := strings.ReplaceAll(testenv.ReadFile(t, "configs/policies/edge.yaml"), "requests: 5", "requests: 5, difficulty: 6")
	weir := testenv.StartWeir(t, "--policy", testenv.WriteFile(t, "edge.yaml", policy), "--store", testenv.StartRedis(t).URL, "--store-timeout", "15s")
	s.Edge = testenv.StartEdgeBefore(t, testenv.PatientEdgeConfig(t), weir.GRPCAddr, site.Listener.Addr().String())
	return s
}

// settle waits until Weir has every report.
func (s *protectedSite) settle() {
	s.WaitUntil("ending the requests and their calls", func() bool {
		return s.Stat(s.t, `^http\.edge\.downstream_rq_active$`) == 0 && s.Stat(s.t, `^cluster\.weir\.upstream_rq_active$`) == 0
	})
}

// solver is a client that keeps its cookies, and solves every challenge.
type solver struct {
	*protectedSite
	cookies      map[string]string
	difficulties []int
}

func (s *protectedSite) newSolver() *solver {
	return &solver{protectedSite: s, cookies: map[string]string{}}
}

func (c *solver) keep(cookie string) {
	name, _, _ := strings.Cut(cookie, "=")
	c.cookies[name] = cookie
}

// through reports whether a request reached the site.
func (c *solver) through(request testenv.Request) bool {
	for range 3 {
		request.Header.Set("Cookie", strings.Join(slices.Collect(maps.Values(c.cookies)), "; "))
		response := c.Send(c.t, request)
		for _, line := range response.Header.Values("Set-Cookie") {
			cookie, _, _ := strings.Cut(line, ";")
			c.keep(cookie)
		}
		var form challenge.Form
		if json.Unmarshal([]byte(response.Header.Get(challenge.Header)), &form) != nil {
			return response.Status != http.StatusTooManyRequests
		}
		c.difficulties = append(c.difficulties, form.Difficulty)
		for n := 0; ; n++ {
			if sum := sha256.Sum256([]byte(form.Seed + strconv.Itoa(n))); bits.LeadingZeros64(binary.BigEndian.Uint64(sum[:])) >= form.Difficulty {
				c.keep(form.Ticket + strconv.Itoa(n))
				break
			}
		}
	}
	require.Fail(c.t, "three solutions in a row were not accepted")
	return false
}

func (c *solver) count(times int, request func(i int) testenv.Request) (through int) {
	for i := range times {
		if c.through(request(i)) {
			through++
		}
	}
	return through
}

func postFrom(network int, path string, fields url.Values) testenv.Request {
	request := postForm(path, fields.Encode())
	request.From = ownNetwork(network)
	return request
}

func loginFrom(network int, name, password string) testenv.Request {
	return postFrom(network, "/login", url.Values{"username": {name}, "password": {password}})
}

func TestTheRecommendedPolicyHoldsAgainstAClientThatSolves(t *testing.T) {
	s := startProtectedSite(t)
	run := func(name string, test func(*testing.T)) {
		t.Run(name, func(t *testing.T) {
			s.t = t
			test(t)
		})
	}
	run("stuffing from one address", func(t *testing.T) {
		script := s.newSolver()
		assert.Equal(t, 60, script.count(80, func(i int) testenv.Request { return loginFrom(201, fmt.Sprint("stuffed-", i), "wrong") }))
		assert.Equal(t, []int{6, 7, 8, 9, 9}, script.difficulties[:5])
	})
	run("guesses that are sent before any is answered", func(t *testing.T) {
		gate := make(chan struct{})
		s.gate.Store(&gate)
		var guesses errgroup.Group
		var stopped atomic.Int64
		for i := range 90 {
			guesses.Go(func() error {
				response, err := s.TrySend(loginFrom(202, fmt.Sprint("rushed-", i), "wrong"))
				if response.Status == http.StatusTooManyRequests {
					stopped.Add(1)
				}
				return err
			})
		}
		s.WaitUntil("deciding every guess", func() bool { return s.waiting.Load()+stopped.Load() == 90 })
		s.gate.Store(nil)
		close(gate)
		require.NoError(t, guesses.Wait())
		assert.EqualValues(t, 60, s.waiting.Load())
	})
	for n, wrong := range []string{"wrong", "wrong, with 200"} {
		run("one name from many networks, the password being "+wrong, func(t *testing.T) {
			name, owner := fmt.Sprint("ada-", n), s.newSolver()
			require.True(t, owner.through(loginFrom(203, name, "right")))
			assert.Equal(t, "session=hers", owner.cookies["session"], "the site's own cookie arrives beside Weir's")
			s.settle()
			assert.Equal(t, 39, s.newSolver().count(70, func(i int) testenv.Request { return loginFrom(20*n+i%20, name, wrong) }))
			assert.False(t, s.newSolver().through(loginFrom(204, name, "right")), "a stranger, whatever the password")
			assert.True(t, s.newSolver().through(loginFrom(203, name, "right")), "the owner at her address")
			assert.True(t, owner.through(loginFrom(204, name, "right")), "the owner in her browser")
		})
	}
	run("SMS", func(t *testing.T) {
		text := func(network int, to string) testenv.Request { return postFrom(network, "/sms", url.Values{"to": {to}}) }
		script := s.newSolver()
		assert.Equal(t, 30, script.count(40, func(i int) testenv.Request { return text(205, fmt.Sprintf("+120255501%02d", i)) }))
		assert.Equal(t, 4, script.count(15, always(text(206, "+14155550123"))))
		assert.True(t, s.newSolver().through(text(207, "+14155550123")), "the number's owner")
		assert.Equal(t, 30, script.count(60, func(i int) testenv.Request { return text(100+i%30, fmt.Sprintf("+23480312%05d", i*997)) }))
	})
	run("sign-ups", func(t *testing.T) {
		assert.Equal(t, 20, s.newSolver().count(30, always(postFrom(208, "/signup", nil))))
	})
	run("views of the form, preflights and an office's logins", func(t *testing.T) {
		office := s.newSolver()
		for i := range 70 {
			for _, request := range []testenv.Request{
				{Path: "/login?username=staff"}, {Method: http.MethodOptions, Path: "/login"}, {Method: http.MethodOptions, Path: "/sms?to=2025550199"},
			} {
				request.From, request.Header = ownNetwork(209), http.Header{}
				require.True(t, office.through(request))
			}
			require.True(t, office.through(loginFrom(209, fmt.Sprint("staff-", i), "right")))
		}
		assert.Empty(t, office.difficulties)
	})
}

func TestNobodyBrowsesThroughBrokenPagesInChromium(t *testing.T) {
	const images = 12
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, ".svg") {
			w.Header().Set("Content-Type", "image/svg+xml")
			_, _ = fmt.Fprint(w, `<svg xmlns="http://www.w3.org/2000/svg" width="1" height="1"/>`)
			return
		}
		_, _ = fmt.Fprint(w, `<!doctype html><link rel="icon" href="data:,"><body onload="document.body.append('Loaded '+location.pathname+'.')">`)
		for i := range images {
			_, _ = fmt.Fprintf(w, `<img src="%s/%d.svg">`, r.URL.Path, i)
		}
	}))
	t.Cleanup(site.Close)
	testenv.WeirBinary(t) // a cold build must not use up the browser's lifetime
	ctx := startBrowser(t)

	// browse gives a letter for each of six pages: whole, whole after a challenge, or broken.
	browse := func(t *testing.T, step string) (story string) {
		// The bucket does not refill meanwhile. Images cost twice what a page does, so a page fits where none of its images would.
		policy := `{domain: edge, limits: [{name: l, by: [ip], limit: 1, per: 1d, algorithm: token_bucket, burst: 62, weight: {accept: {"image/*": 2}},
			escalate: {ban: {after: 3}, challenge: {difficulty: 8, up_to: 300%, ` + step + `}}}]}`
		weir := testenv.StartWeir(t, "--policy", testenv.WriteFile(t, "edge.yaml", policy))
		edge := testenv.StartEdgeBefore(t, testenv.PatientEdgeConfig(t), weir.GRPCAddr, site.Listener.Addr().String())
		visit(ctx, t, plainURL(edge.URL)+"/0", "Loaded /0.")
		for page := 1; page < 6; page++ {
			_, err := chromedp.Run(ctx, chromedp.Evaluate[string](fmt.Sprintf(`location = "/%d"`, page)))
			require.NoError(t, err)
			waitForText(ctx, t, fmt.Sprintf("Loaded /%d.", page))
			letter, err := chromedp.Run(ctx, chromedp.Evaluate[string](
				`[...document.images].some(i => !i.naturalWidth) ? "b" : performance.getEntriesByType("navigation")[0].type === "navigate" ? "w" : "c"`))
			require.NoError(t, err)
			story += letter
		}
		return "w" + story
	}
	t.Run("the navigation after a broken page is challenged", func(t *testing.T) { assert.Equal(t, "wwbcww", browse(t, "requests: 100")) })
	t.Run("with page, none breaks", func(t *testing.T) { assert.Equal(t, "wwcwww", browse(t, "requests: 100, page: 24")) })
}
