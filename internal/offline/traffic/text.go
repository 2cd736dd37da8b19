package traffic

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/weir-rls/weir/internal/offline/sandbox"
)

// Every text format has the time in brackets and then the request in quotes:
//
//	common, combined   ADDRESS - USER [TIME] "REQUEST" STATUS BYTES "REFERER" "USER-AGENT" "X-FORWARDED-FOR"
//	Envoy              [TIME] "REQUEST" STATUS FLAGS 0 0 DURATION 0 "X-FORWARDED-FOR" "USER-AGENT" "ID" "AUTHORITY" "UPSTREAM"
//	Istio              the same, with DETAILS - "FAILURE" after FLAGS, and CLUSTER LOCAL LOCAL ADDRESS at the end
//
// What syslog or kubectl put before them is passed over.

// cutAtTime splits a line around its time. The rest starts with the request's opening quote.
func cutAtTime(line string) (before, at, rest string, found bool) {
	end := strings.Index(line, `] "`)
	start := strings.LastIndexByte(line[:max(end, 0)], '[')
	const shortestTime = len("2027-01-31T12:00:00")
	if start < 0 || end-start <= shortestTime || line[start+3] != '/' && line[start+5] != '-' {
		return "", "", "", false
	}
	return line[:start], line[start+1 : end], line[end+2:], true
}

func isText(line string) bool {
	_, _, _, found := cutAtTime(line)
	return found
}

// words takes the fields after the time, one by one. Past the end they are empty.
type words string

func (w *words) quoted() bool { return strings.HasPrefix(string(*w), `"`) }

// next takes a word, or all that is in quotes. Envoy does not escape quotes, so only one before a space ends them.
func (w *words) next() string {
	text := string(*w)
	if !w.quoted() {
		word, rest, _ := strings.Cut(text, " ")
		*w = words(rest)
		return word
	}
	for end := 1; ; end++ {
		step := strings.IndexByte(text[end:], '"')
		if step < 0 {
			*w = ""
			return text[1:]
		}
		end += step
		escaped := (end-len(strings.TrimRight(text[:end], `\`)))%2 == 1
		if end+1 == len(text) || text[end+1] == ' ' && !escaped {
			*w = words(text[min(end+2, len(text)):])
			return text[1:end]
		}
	}
}

// splitRequest reads GET /path HTTP/1.1. Both results are empty for the noise that a server logs in its place.
func splitRequest(request string) (method, path string) {
	method, rest, found := strings.Cut(request, " ")
	if !found || method == "-" {
		return "", ""
	}
	if end := strings.LastIndex(rest, " HTTP/"); end >= 0 {
		rest = rest[:end]
	}
	return method, rest
}

// textLine is the fields of a line in a text format. Those that the format lacks are empty.
type textLine struct {
	address, user, referer, userAgent, forwardedFor, requestID, authority, duration string
}

func (r *logReader) parseText(line string, e *Event) (err error) {
	before, at, after, _ := cutAtTime(line)
	rest := words(after)
	request, code := rest.next(), rest.next()
	if request == "- - -" {
		return ErrNoRequest
	}
	if e.At, err = r.clock.parse(at); err != nil || code == "" || code != "-" && strings.Trim(code, "0123456789") != "" {
		return ErrDamaged
	}
	var t textLine
	if at[2] == '/' || strings.Contains(before, " - ") {
		t.readCombined(before, rest, code)
	} else {
		t.readEnvoy(rest)
	}
	method, path := splitRequest(request)
	names := [...]string{Address, "remote_user", Method, Path, status, "referer", UserAgent, forwardedFor, "x_request_id", authority, durationMS}
	values := [len(names)]string{t.address, t.user, method, path, code, t.referer, t.userAgent, t.forwardedFor, t.requestID, t.authority, t.duration}
	for i, value := range values {
		if value != "" && value != "-" {
			r.addLoose(e, names[i], value)
		}
	}
	for _, pair := range r.mapping {
		index := slices.Index(names[:], pair.Value)
		if index < 0 {
			return fmt.Errorf("a log in text has no field %s, which --map names; it has %s", sandbox.Printable(pair.Value), strings.Join(names[:], ", "))
		}
		err = cmp.Or(err, r.set(e, pair.Key, values[index]))
	}
	return err
}

func (t *textLine) readCombined(before string, rest words, code string) {
	client, user, found := strings.Cut(before, " - ")
	if !found {
		client, _, _ = strings.Cut(before, " ")
	}
	// Behind a proxy, many log X-Forwarded-For in place of the address.
	client = strings.ReplaceAll(client, ", ", ",")
	t.address = client[strings.LastIndexByte(client, ' ')+1:]
	// A server logs the user even if the password was wrong.
	if user = strings.TrimSpace(user); code != "401" && user != `""` {
		t.user = user
	}
	rest.next()
	for _, field := range [...]*string{&t.referer, &t.userAgent, &t.forwardedFor} {
		if rest.quoted() {
			*field = rest.next()
		}
	}
}

func (t *textLine) readEnvoy(rest words) {
	// The duration is the last word but one before X-Forwarded-For. Only Istio has a quoted field among the first four.
	for taken, last := 0, ""; rest != "" && (taken < 4 || !rest.quoted()); taken++ {
		t.duration, last = last, rest.next()
	}
	t.forwardedFor, t.userAgent, t.requestID, t.authority = rest.next(), rest.next(), rest.next(), rest.next()
	// The upstream, the cluster and two local addresses come before Istio's client.
	for range 4 {
		rest.next()
	}
	t.address = rest.next()
}
