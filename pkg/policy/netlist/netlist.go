// Package netlist reads lists of networks: plain ones, and the JSON that crawlers' owners and CDNs publish.
package netlist

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"
	"go4.org/netipx"
	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/weir-rls/weir/internal/table"
	"github.com/weir-rls/weir/pkg/policy"
)

// The bounds of a list.
const (
	MaxBytes    = 16 << 20
	MaxNetworks = 500_000
)

// ErrSeveralServices marks a list that must not be taken whole: that of AWS has its customers' servers beside CloudFront.
var ErrSeveralServices = errors.New("it lists the networks of several services")

var (
	commentStart = regexp.MustCompile(`#|;|//`)
	jsonStart    = regexp.MustCompile(`^\s*[\[{]`)
)

// Parse reads a list. The service, which may be empty, chooses among entries that name one.
// A file with no network is a failed download, unless it has a comment.
func Parse(data []byte, service string) ([]netip.Prefix, error) {
	if len(data) > MaxBytes {
		return nil, fmt.Errorf("it is larger than %d MiB; split it", MaxBytes>>20)
	}
	text, _, err := transform.Bytes(encoding.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, err
	}
	var l list
	switch {
	case jsonStart.Match(text):
		err = l.readJSON(text, service)
	case service != "":
		err = errors.New("a plain list names no services; remove service")
	default:
		err = l.readLines(text)
	}
	if err == nil && len(l.networks) == 0 && !l.commented {
		err = errors.New("it holds no networks; if that is meant, put a line with a # comment in it")
	}
	return l.networks, err
}

type list struct {
	networks []netip.Prefix
	// commented is set for a plain list with a comment and no heading.
	commented bool
}

func (l *list) add(text string) error {
	if network, valid := policy.ParseNetwork(text); valid {
		l.networks = append(l.networks, network)
	} else if span, err := netipx.ParseIPRange(text); err == nil {
		l.networks = span.AppendPrefixes(l.networks)
	} else {
		return fmt.Errorf("%.60q is not an address or a network; write it as in 192.0.2.0/24", text)
	}
	if len(l.networks) > MaxNetworks {
		return fmt.Errorf("more than %d networks; split the list", MaxNetworks)
	}
	return nil
}

// readLines takes a network from the start of each line. The first line may be the headings of columns.
func (l *list) readLines(text []byte) error {
	headed := false
	for lines := table.NewLines(bytes.NewReader(text)); ; {
		line, err := lines.Next()
		if errors.Is(err, io.EOF) {
			l.commented = l.commented && !headed
			return nil
		} else if err != nil {
			return err
		}
		if at := commentStart.FindStringIndex(line); at != nil {
			line, l.commented = line[:at[0]], true
		}
		switch cells := strings.FieldsFunc(line, isSeparator); {
		case len(cells) == 0:
		case len(l.networks) == 0 && !headed && !strings.ContainsAny(line, ".:<"):
			headed = true
		case len(cells) > 1 && continues(cells[1]):
			err = fmt.Errorf("%.60q is not one network; write one on each line, as in 192.0.2.0/24 or 192.0.2.1-192.0.2.9", line)
		default:
			err = l.add(cells[0])
		}
		if err != nil {
			return &table.LineError{Line: lines.Number, Err: err}
		}
	}
}

func isSeparator(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(",\"'\u200b", r) }

// continues reports whether a line's second cell is a mask, the end of a range or another network, and so no mere remark.
func continues(cell string) bool {
	_, isNetwork := policy.ParseNetwork(cell)
	return isNetwork || cell == "-" || cell[0] == '/'
}

func (l *list) readJSON(text []byte, service string) error {
	if !json.Valid(text) {
		return errors.New("it is not valid JSON; it may have been cut short")
	}
	document := gjson.ParseBytes(text)
	arrays := []gjson.Result{document}
	if document.IsObject() {
		arrays = gjson.GetManyBytes(text,
			"prefixes", "ipv6_prefixes", // Google, Bing and AWS
			"result.ipv4_cidrs", "result.ipv6_cidrs", // Cloudflare
			"addresses", "ipv6_addresses", // Fastly
			"CLOUDFRONT_GLOBAL_IP_LIST", "CLOUDFRONT_REGIONAL_EDGE_IP_LIST")
	}
	services := map[string]bool{}
	for _, array := range arrays {
		for _, entry := range array.Array() {
			owner := ""
			if entry.IsObject() {
				owner = entry.Get("service").String()
				entry = networkIn(entry)
			}
			if services[owner] = true; service == "" || strings.EqualFold(owner, service) {
				if err := l.add(entry.String()); err != nil {
					return err
				}
			}
		}
	}
	switch names := strings.Join(slices.Sorted(maps.Keys(services)), ", "); {
	case len(services) == 0:
		return errors.New("it has no networks in a form that Weir knows; save them as a plain list")
	case service == "" && len(services) > 1:
		return fmt.Errorf("%w; add service, with one of %.600s", ErrSeveralServices, names)
	case len(l.networks) == 0:
		return fmt.Errorf("no entry has the service %q; the services are: %.600s", service, names)
	}
	return nil
}

// networkIn gives the entry itself if it has no network, so that the fault shows it.
func networkIn(entry gjson.Result) gjson.Result {
	for _, key := range []string{"ipv4Prefix", "ipv6Prefix", "ip_prefix", "ipv6_prefix"} {
		if network := entry.Get(key); network.Exists() {
			return network
		}
	}
	return entry
}
