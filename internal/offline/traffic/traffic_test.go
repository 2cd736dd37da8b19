package traffic_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/weir-rls/weir/internal/offline/traffic"
	"github.com/weir-rls/weir/pkg/policy"
)

// readAll words each event.
func readAll(input io.Reader, mapping ...policy.Entry) (events []string, err error) {
	reader, err := traffic.NewReader(input, traffic.Options{Map: mapping, Known: []string{"account", "remote_address"}})
	for event := new(traffic.Event); err == nil; {
		if err = reader.Read(event); err == nil {
			events = append(events, fmt.Sprint(event.At.UTC().Format(time.RFC3339Nano), " ", event.Hits, event.Attributes))
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return events, err
}

func TestEveryWayOfSavingGivesTheSameEvents(t *testing.T) {
	const table = "at,account,remote_address,hits\n2027-01-13T00:00:01.5Z,zoë,192.0.2.1,2\n2027-01-13T00:00:02Z,,192.0.2.2,\n"
	const objects = `{"at": "2027-01-13T00:00:01.5Z", "attributes": {"account": "zo\u00eb", "remote_address": "192.0.2.1"}, "hits": 2}
{"at": "2027-01-13T00:00:02Z", "attributes": {"account": null, "remote_address": ["192.0.2.2"]}, "verdict": "allow"}
`
	forms := map[string]string{
		"semicolons":        strings.ReplaceAll(table, ",", ";"),
		"tabs":              strings.ReplaceAll(table, ",", "\t"),
		"spaces":            strings.ReplaceAll(table, ",", " , "),
		"title rows":        "sep=,\nTraffic, \"January\n\n" + table + ",,,\n",
		"typed headings":    strings.Replace(table, "at,account,remote_address,hits", `At,"Account",Remote Address,HITS`, 1),
		"a repeated header": strings.Replace(table, "2\n", "2\nat,account,remote_address,hits\n", 1),
		"local time":        strings.Replace(table, "T00:00:02Z", " 01:00:02+01:00", 1),
		"compact times":     strings.NewReplacer("2027-01-13T00:00:01.5Z", "20270113000001500", "2027-01-13T00:00:02Z", "20270113000002").Replace(table),
		"a month's name":    strings.Replace(table, "2027-01-13T00:00:02Z", "13 Jan 2027 00:00:02", 1),
		"no zone":           strings.Replace(table, "T00:00:02Z", " 00:00:02", 1),
		"seconds":           strings.Replace(objects, `"2027-01-13T00:00:01.5Z"`, "1799798401.5", 1),
		"nanoseconds":       strings.Replace(objects, `"2027-01-13T00:00:01.5Z"`, "1799798401500000000", 1),
		"a float of hits":   strings.Replace(objects, `"hits": 2`, `"hits": 2.0`, 1),
	}
	for name, text := range map[string]string{"table": table, "objects": objects} {
		utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		require.NoError(t, err)
		forms[name], forms[name+" in UTF-16"], forms[name+" with a BOM"] = text, utf16, "\ufeff"+text
		forms[name+" with CRLF"], forms[name+" with CR"] = strings.ReplaceAll(text, "\n", "\r\n"), strings.ReplaceAll(text, "\n", "\r")
		forms[name+" with blank lines"], forms[name+" unended"] = "\n"+strings.ReplaceAll(text, "\n", "\n \n"), strings.TrimSpace(text)
	}
	for name, text := range forms {
		events, err := readAll(iotest.OneByteReader(strings.NewReader(text)))
		require.NoError(t, err, name)
		assert.Equal(t, []string{
			"2027-01-13T00:00:01.5Z 2 [{account zoë} {remote_address 192.0.2.1}]",
			"2027-01-13T00:00:02Z 0 [{remote_address 192.0.2.2}]",
		}, events, name)
	}
}

func TestAccessLogFieldsAreMapped(t *testing.T) {
	const entry = `{"start_time": "2027-01-01T00:00:00Z", "downstream_remote_address": "192.0.2.1:4711", "account": "claimed", "jwt": {"sub": 12345678901234567890}, "url.path": "/a", "device": "-"}`
	events, err := readAll(strings.NewReader(entry), policy.Entry{Key: "account", Value: "jwt.sub"}, policy.Entry{Key: "path", Value: "url.path"})
	require.NoError(t, err)
	assert.Contains(t, events[0], "2027-01-01T00:00:00Z 0 [{account 12345678901234567890} {path /a}")
	assert.Contains(t, events[0], "{remote_address 192.0.2.1:4711}")
	assert.NotRegexp(t, "claimed|device", events[0])

	events, err = readAll(strings.NewReader("When;User\n60;ada"), policy.Entry{Key: "at", Value: "when"}, policy.Entry{Key: "account", Value: "User"})
	require.NoError(t, err)
	assert.Contains(t, events[0], "1970-01-01T00:01:00Z 0 [{account ada}")
	_, err = readAll(strings.NewReader("at,user\n60,ada"), policy.Entry{Key: "account", Value: "uid"})
	assert.ErrorContains(t, err, "no column uid")
}

func TestBadInputNamesItsLineAndCause(t *testing.T) {
	const good = `{"at": 1}` + "\r\n\r\n"
	for text, want := range map[string]string{
		good + `{"at": 1`:                                  "line 3: not valid JSON",
		good + `{"attributes": {}}`:                        "line 3: no time",
		good + `{"at": "01/02/2027 10:00"}`:                `line 3: the time is "01/02/2027 10:00"`,
		good + `{"at": "9999-01-01T00:00:00Z"}`:            "line 3: the time is",
		good + `{"at": 1, "hits": -1}`:                     "line 3: hits is -1",
		good + `{"at": 1, "attributes": ["a"]}`:            "line 3: attributes must be an object",
		good + `{"at": 1, "attributes": {"a": {}}}`:        "line 3: attribute a must be text",
		good + `{"at": 1, "descriptors": [{"a": 1}]}`:      "line 3: cannot read a in a descriptor",
		good + `{"at": 1, "load": {"cpu": 90}}`:            "line 3: load takes shares",
		good + strings.Repeat("x", 2<<20):                  "line 3 is longer than 1 MiB",
		"title\nat,hits\n1,1\n\n2,1.000":                   "line 5: hits is 1.000",
		"at,a\n1,\"two\nlines\"\n2,b,c":                    "line 4: 3 cells under a header of 2",
		"at,a\n1,b\n2,\"open\n3,c":                         "line 3: extraneous or missing",
		"at,a\n1,\"" + strings.Repeat("xxxxxxxx\n", 1<<17): "close its quote",
		"at,account\n46450.41667,a":                        "line 2: the time 46450.41667 looks like a spreadsheet's serial date",
		"at,account\n20270304,a":                           "line 2: the time 20270304 looks like a date with no time of day",
		"at,account\n20271304100001,a":                     "line 2: the time is 20271304100001",
		"at,account\n1,1.20256E+10":                        "line 2: account 1.20256E+10 is a long number that a spreadsheet has rounded",
		"\x1f\x8bnot gzip at all":                          "gzip",
		"user,path\nada,/":                                 "--map at=COLUMN",
		`[{"at": 1}]`:                                      "JSON array",
		" \n":                                              "no traffic",
	} {
		_, err := readAll(strings.NewReader(text))
		assert.ErrorContains(t, err, want)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(`{"at": 1, "attributes": {"a": ["b", 1]}, "load": {"cpu": 1}}`)
	f.Add(`{"time": "2027-01-01 00:00:00", "descriptors": [{"entries": [{"key": "k"}], "limit": {"unit": "DAY", "unit_multiplier": 9e9}}]}`)
	f.Add("title\nat;a\n1;\"b\n\"\n;\n")
	f.Add(`192.0.2.7 - ada [04/Mar/2027:10:00:01 +0000] "GET /\" HTTP/1.1" 200 512 "-" "Mozilla" "192.0.2.1"`)
	f.Add(`[2027-01-02T16:47:48.340Z] "GET / HTTP/1.1" 200 - via_upstream - "-" 0 0 4 1 "192.0.2.2" "-" "id" "host" "up" c a b 192.0.2.200:0 - -`)
	f.Fuzz(func(t *testing.T, text string) {
		events, _ := readAll(strings.NewReader(text))
		for _, event := range events {
			require.True(t, event >= "1970" && event < "2252", event)
		}
	})
}
