package suggest

import (
	"cmp"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/weir-rls/weir/internal/offline/traffic"
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/policy"
)

// The bounds of the actions that get a limit, and of each one's paths.
const (
	maxActions    = 8
	maxPaths      = 6
	maxCandidates = 256
)

// action is a costly kind of request.
type action struct {
	name  string
	meter *meter
	// paths counts the requests to each path. It is empty if the log names the action itself.
	paths    map[string]int
	postOnly bool
}

// costlyAction tells the usual costly actions by a segment of their path. Most count only when a form is posted.
func costlyAction(segment string) (name string, postOnly bool) {
	switch segment {
	case "login", "log-in", "signin", "sign-in", "sign_in", "wp-login", "xmlrpc", "session", "sessions", "authenticate", "token":
		return "login", true
	case "signup", "sign-up", "sign_up", "register":
		return "signup", true
	case "forgot", "forgot-password", "forgot_password", "reset-password", "reset_password", "password-reset", "password_reset":
		return "password_reset", true
	case "sms", "otp", "send-code", "send_code", "send-sms":
		return "sms", true
	case "chat", "completions", "embeddings":
		return "chat", true
	case "checkout":
		return "checkout", true
	case "search":
		return "search", false
	case "export":
		return "export", false
	default:
		return "", false
	}
}

var (
	plainName = regexp.MustCompile(`^\w[\w.-]{0,39}$`)
	// identifier matches a segment that differs from request to request.
	identifier = regexp.MustCompile(`^\d+$|\d.*\d.*\d`)
)

// actions finds the costly actions in a log.
type actions map[string]*action

// of returns nil for a page.
func (a actions) of(e *traffic.Event, sent *traffic.Sent) *action {
	name, path, postOnly := e.Value(policy.ActionKey), "", false
	// Scanners ask for paths that the site does not have.
	if name == "" && e.Status != http.StatusNotFound && e.Status != http.StatusMethodNotAllowed {
		name, path, postOnly = guessAction(sent.Value(traffic.Method), sent.Value(traffic.Path))
	}
	found := a[name]
	if found == nil {
		if name == "" || name == policy.PageAction || len(a) == maxCandidates || !plainName.MatchString(name) {
			return nil
		}
		found = &action{name: strings.Clone(name), meter: newMeter(algorithm.Window{Length: algorithm.Hour}, false), paths: map[string]int{}, postOnly: postOnly}
		a[found.name] = found
	}
	if path != "" && (len(found.paths) < maxCandidates || found.paths[path] > 0) {
		found.paths[path]++
	}
	return found
}

// guessAction goes by the last segment of a path, and gives the path with a star for each identifier in it.
func guessAction(method, target string) (name, path string, postOnly bool) {
	path, _, _ = strings.Cut(target, "?")
	path = strings.TrimSuffix(path, "/")
	last, extension, _ := strings.Cut(path[strings.LastIndexByte(path, '/')+1:], ".")
	name, postOnly = costlyAction(strings.ToLower(last))
	if name == "" || postOnly && method != http.MethodPost || !slices.Contains([]string{"", "php", "json", "aspx", "do"}, extension) || !strings.HasPrefix(path, "/") {
		return "", "", false
	}
	segments := strings.FieldsFunc(strings.ToLower(path), func(r rune) bool { return r == '/' })
	for i, segment := range segments {
		if identifier.MatchString(segment) || !plainName.MatchString(segment) {
			segments[i] = "*"
		}
	}
	return name, "/" + strings.Join(segments, "/"), postOnly
}

// busiest lists the actions that get a limit, by name.
func (a actions) busiest() []*action {
	all := slices.SortedFunc(maps.Values(a), func(a, b *action) int {
		return cmp.Or(cmp.Compare(b.meter.requests, a.meter.requests), cmp.Compare(a.name, b.name))
	})
	return slices.SortedFunc(slices.Values(all[:min(len(all), maxActions)]), func(a, b *action) int { return cmp.Compare(a.name, b.name) })
}

func (a *action) busiestPaths() []string {
	paths := slices.SortedFunc(maps.Keys(a.paths), func(x, y string) int { return cmp.Or(cmp.Compare(a.paths[y], a.paths[x]), cmp.Compare(x, y)) })
	return paths[:min(len(paths), maxPaths)]
}
