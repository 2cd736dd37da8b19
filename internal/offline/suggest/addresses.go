package suggest

import (
	"cmp"
	"fmt"
	"maps"
	"math/bits"
	"net/netip"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/weir-rls/weir/internal/offline/simulate"
	"github.com/weir-rls/weir/internal/offline/traffic"
	"github.com/weir-rls/weir/pkg/policy"
)

// addresses finds out whether a log's addresses are those of proxies, and not of clients.
type addresses struct {
	seen     map[uint64]address
	requests uint64
}

type address struct {
	requests uint32
	// agents has one bit set for each user agent, chosen by its hash.
	agents             uint16
	private, forwarded bool
}

func (a address) shared() bool { return bits.OnesCount16(a.agents) >= 6 }

func newAddresses() *addresses { return &addresses{seen: map[uint64]address{}} }

func (a *addresses) observe(seen simulate.Observation) {
	ip := seen.Decision.Attributes().Value(policy.IP)
	if ip == "" || seen.Decision.Report {
		return
	}
	key := xxhash.Sum64String(ip)
	entry, known := a.seen[key]
	if !known {
		if len(a.seen) == maxKeys {
			return
		}
		parsed, _ := netip.ParseAddr(ip) // anything else is not private
		entry.private = parsed.IsPrivate() || parsed.IsLoopback()
	}
	entry.agents |= 1 << (xxhash.Sum64String(seen.Event.Value(traffic.UserAgent)) % 16)
	entry.requests, entry.forwarded = entry.requests+1, entry.forwarded || seen.Sent.Forwarded
	a.seen[key], a.requests = entry, a.requests+1
}

// proxy says why the addresses seem to be a proxy's, or is empty. It goes by most addresses where it can,
// since one abuser may make most requests.
func (a *addresses) proxy() string {
	var shared, forwarded int
	var balanced uint64
	all := slices.SortedFunc(maps.Values(a.seen), func(a, b address) int { return cmp.Compare(b.requests, a.requests) })
	for i, entry := range all {
		if entry.shared() {
			shared++
		}
		if entry.forwarded {
			forwarded++
		}
		if i < leastCallers && entry.private && (entry.shared() || entry.forwarded) {
			balanced += uint64(entry.requests)
		}
	}
	const remedy = " Log the client's address, or X-Forwarded-For."
	switch {
	case len(all) == 0:
		return ""
	case 2*forwarded > len(all):
		return "The addresses are a proxy's: X-Forwarded-For names others before them. Say how many proxies stand in front, with --trusted-hops or the policy's trusted_hops."
	case 2*shared > len(all):
		return "The addresses seem to be a proxy's or a CDN's: most of them send many different user agents." + remedy
	case 10*balanced > 9*a.requests:
		return "The addresses seem to be a proxy's: nearly all requests come from a few private ones, each with many clients behind it." + remedy
	case len(all) < leastCallers:
		return fmt.Sprintf("All requests come from %s, so either that is a proxy's or there is too little traffic.", count(len(all), "address")) + remedy
	default:
		return ""
	}
}
