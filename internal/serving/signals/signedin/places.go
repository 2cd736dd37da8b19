package signedin

import (
	"slices"

	"github.com/weir-rls/weir/internal/serving/signals/signal"
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/store"
)

const (
	maxBrowsers = 10
	// addressKeptFor is how long after its last sign-in an address keeps its place against a new one. On a site
	// where every guess looks like a success, that keeps an attacker from making ever more addresses known.
	addressKeptFor = 7 * algorithm.Day
)

// place is an address or a browser from which a name has signed in, as it is stored.
type place struct {
	ID store.ID
	// At is the hour of the latest sign-in.
	At                  millis
	Browser, Redirected bool
}

// places is a name's record, the least recently used first.
type places []place

func decodePlaces(record []byte, since millis) places {
	return slices.DeleteFunc(signal.Unpack[place](record), func(p place) bool { return p.At < since })
}

func (ps places) has(id store.ID) bool {
	return slices.ContainsFunc(ps, func(p place) bool { return p.ID == id })
}

func (ps places) redirected() bool {
	return slices.ContainsFunc(ps, func(p place) bool { return p.Redirected })
}

// add notes a sign-in.
func (ps places) add(from login, redirected bool, maxAddresses int, now millis) places {
	at := now - now%algorithm.Hour
	ps = ps.put(place{from.address, at, false, redirected}, maxAddresses, at-addressKeptFor)
	for _, browser := range from.browsers {
		ps = ps.put(place{browser, at, true, redirected}, maxBrowsers, at)
	}
	return ps
}

// put adds or renews a place. If its kind is full, the least recently used one goes, unless that was used after keptFrom.
func (ps places) put(next place, most int, keptFrom millis) places {
	ps = slices.DeleteFunc(ps, func(p place) bool { return p.ID == next.ID })
	alike := func(p place) bool { return p.Browser == next.Browser }
	if others := slices.DeleteFunc(slices.Clone(ps), alike); len(ps)-len(others) >= most {
		oldest := slices.IndexFunc(ps, alike)
		if ps[oldest].At > keptFrom {
			return ps
		}
		ps = slices.Delete(ps, oldest, oldest+1)
	}
	return append(ps, next)
}
