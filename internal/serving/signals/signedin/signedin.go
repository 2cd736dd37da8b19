// Package signedin is the signal that tells whether a login comes from where its name has signed in before.
package signedin

import (
	"context"
	"encoding/hex"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-rls/weir/internal/serving/signals/signal"
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/policy/compile"
	"github.com/weir-rls/weir/pkg/store"
)

type millis = algorithm.Millis

// The values. The first two say who has signed in from the address, where this name has not.
const (
	byOthers    = "others"
	byNobody    = "nobody"
	fromAddress = "address"
	fromBrowser = "browser"
)

// Cookie tells one browser from another. It holds a random number and nothing else.
const Cookie = "weir_browser"

// cookieLasts is the most that browsers allow.
const cookieLasts = 400 * algorithm.Day

// Definition describes the signal.
func Definition() signal.Definition {
	return signal.Definition{
		Signal: compile.Signal{
			Name: "signed_in", Values: []string{byOthers, byNobody, fromAddress, fromBrowser}, Read: read,
			Fields: []string{"action", "name", "browser", "device", "addresses", "remember"},
		},
		New: func(env signal.Env) signal.Signal { return signedIn{env} },
	}
}

type settings struct {
	// Login is the action, and Report the name of the report that it succeeded.
	Login, Report              string
	Action, Name, Status, Hold policy.Attr
	// Browser holds the Cookie, and Device an app's own identifier. Either may be NoAttr.
	Browser, Device policy.Attr
	Addresses       int
	Remember        millis
}

func read(s compile.Section) any {
	config := &settings{
		Login: "login", Action: s.Attr("", policy.ActionKey), Name: s.Attr("name", "target"), Status: s.Attr("", policy.StatusKey),
		Hold: s.PrivateAttr("", policy.HoldKey), Browser: policy.NoAttr, Device: policy.NoAttr,
		Addresses: s.Integer("addresses", 1, 100, 3), Remember: s.Duration("remember", algorithm.Hour, cookieLasts, 90*algorithm.Day),
	}
	if s.Has("action") {
		config.Login = s.Text("action")
	}
	if s.Has("browser") {
		config.Browser = s.PrivateAttr("browser", "")
	}
	if s.Has("device") {
		config.Device = s.Attr("device", "")
	}
	config.Report = (&policy.Action{Name: config.Login}).SuccessReport()
	return config
}

func (s *settings) isLogin(a *policy.Attributes) bool {
	return slices.Contains(a.Values(s.Action), s.Login)
}

// only gives an attribute's one value. With more, nobody knows which the application took.
func only(a *policy.Attributes, attr policy.Attr) string {
	if attr == policy.NoAttr || len(a.Values(attr)) != 1 || policy.IsStandIn(a.Value(attr)) {
		return ""
	}
	return a.Value(attr)
}

// login is where a call comes from, as hashes.
type login struct {
	// name is zero if the call has no one name.
	name, address store.ID
	browsers      []store.ID
}

func (s signedIn) loginOf(a *policy.Attributes, config *settings) (l login) {
	if name := only(a, config.Name); name != "" {
		// No more is folded than this: whoever can register a variant of a name must not pass for its owner.
		l.name = policy.Digest(s.env.Seed, "name", strings.ToLower(strings.TrimSpace(name)))
	}
	l.address = policy.Digest(s.env.Seed, "address", a.Value(policy.IP))
	browser := only(a, config.Browser)
	if hold := a.Value(config.Hold); browser == "" && hold != "" && config.Browser != policy.NoAttr {
		browser = browserOf(hold)
	}
	for _, id := range []string{browser, only(a, config.Device)} {
		if id != "" {
			l.browsers = append(l.browsers, policy.Digest(s.env.Seed, "browser", id))
		}
	}
	return l
}

// browserOf makes a new browser's cookie from its login's hold, which is random, and comes back with the report.
func browserOf(hold string) string {
	id := policy.Digest(store.ID{}, "browser", hold)
	return hex.EncodeToString(id[:])
}

type signedIn struct{ env signal.Env }

const nameRecord, addressRecord = "places", "address"

// Judge implements signal.Signal.
func (s signedIn) Judge(ctx context.Context, call *signal.Call) (string, bool) {
	config, a := policy.SettingsOf[settings](call.Domain), call.Attributes
	if !config.isLogin(a) || a.Value(policy.IP) == "" {
		return byOthers, true
	}
	if a.Value(policy.Report) == config.Report {
		return byOthers, !call.Report || s.remember(ctx, call, config) == nil
	}
	if !call.Wait && !call.Report {
		// Most logins would pass as a stranger's, and need no record.
		call.Guessed = true
		return byNobody, true
	}
	ctx, cancel := context.WithDeadline(ctx, call.Deadline(ctx))
	defer cancel()
	from := s.loginOf(a, config)
	records, err := s.env.Records.Load(ctx, []string{s.env.Record(nameRecord, from.name).Name, s.env.Record(addressRecord, from.address).Name})
	if err != nil {
		return byOthers, false
	}
	switch known := decodePlaces(records[0], call.Now-config.Remember); {
	case known.has(from.address):
		return fromAddress, true
	case slices.ContainsFunc(from.browsers, known.has):
		return fromBrowser, true
	case len(records[1]) > 0:
		return byOthers, true
	default:
		return byNobody, true
	}
}

// remember notes where a login succeeded.
func (s signedIn) remember(ctx context.Context, call *signal.Call, config *settings) error {
	from, believed := s.loginOf(call.Attributes, config), false
	if from.name == (store.ID{}) {
		return nil
	}
	status, _ := strconv.Atoi(call.Attributes.Value(config.Status))
	err := s.env.Record(nameRecord, from.name).Update(ctx, config.Remember.Duration(), func(old []byte) []byte {
		known := decodePlaces(old, call.Now-config.Remember)
		// A site that redirects after a sign-in and shows the form again after a wrong password answers that with 200.
		if believed = status != http.StatusOK || !known.redirected(); !believed {
			return old
		}
		return signal.Pack(nil, known.add(from, status/100 == 3, config.Addresses, call.Now))
	})
	if err != nil || !believed {
		return err
	}
	return s.env.Record(addressRecord, from.address).Update(ctx, config.Remember.Duration(), func([]byte) []byte {
		// The day makes the value change, which renews the record.
		return signal.Pack(nil, []millis{call.Now / algorithm.Day})
	})
}

// Learn gives a browser its cookie. It counts for nothing until a login with it has succeeded.
func (signedIn) Learn(call *signal.Call, d *engine.Decision) {
	config := policy.SettingsOf[settings](call.Domain)
	if d.Hold != "" && config.Browser != policy.NoAttr && config.isLogin(call.Attributes) && call.Attributes.Value(config.Browser) == "" {
		cookie := http.Cookie{Name: Cookie, Value: browserOf(d.Hold), Path: "/", MaxAge: int(cookieLasts.Seconds()), HttpOnly: true, SameSite: http.SameSiteLaxMode}
		d.SetCookie = cookie.String()
	}
}

// Sync implements signal.Signal.
func (signedIn) Sync(context.Context, *policy.Domain, millis) error { return nil }

// States implements signal.Signal.
func (signedIn) States(*policy.Domain, millis) []signal.State { return nil }
