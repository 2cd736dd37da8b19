package telemetry

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-rls/weir/pkg/policy"
)

// secret is the keyed functions that hide identifiers. Each use has a key of its own.
type secret struct {
	values, sampling []byte
	addresses        cipher.Block
}

func newSecret(key []byte) *secret {
	addresses, _ := aes.NewCipher(mac(key, "addresses")) // 32 bytes are always a valid key
	return &secret{values: mac(key, "values"), sampling: mac(key, "sampling"), addresses: addresses}
}

func mac(key []byte, text string) []byte {
	hash := hmac.New(sha256.New, key)
	hash.Write([]byte(text))
	return hash.Sum(nil)
}

// pseudonym is in digits, and starts with one that no country code does, so that two stay apart
// and match no prefix when a replay normalises them as phone numbers.
func (s *secret) pseudonym(value string) string {
	return "h0" + strconv.FormatUint(binary.BigEndian.Uint64(mac(s.values, value)), 10)
}

// place puts a caller somewhere from 0 to 1, the same on every replica that has the key.
// It runs for every call, so it uses the hash that allocates nothing.
func (s *secret) place(caller string) float64 {
	digest := policy.Digest([16]byte(s.sampling), caller)
	return float64(binary.BigEndian.Uint64(digest[:])>>11) / (1 << 53)
}

// disguise replaces one domain's values with stand-ins that its rules treat alike.
type disguise struct {
	secret     *secret
	vocabulary *vocabulary
	networks   []netip.Prefix
}

func newDisguise(secret *secret, domain *policy.Domain) *disguise {
	vocabulary := newVocabulary(domain)
	return &disguise{secret: secret, vocabulary: vocabulary, networks: vocabulary.sortedNetworks()}
}

func (g *disguise) value(key, value string, counted func(policy.Attr) bool) string {
	if value == "" || policy.IsStandIn(value) {
		return value
	}
	value = g.vocabulary.spelling(key, value, counted)
	if named := g.vocabulary.named(key, value); named != nil {
		return g.fillGaps(value, named)
	}
	network, isNetwork := policy.ParseNetwork(value)
	switch {
	case !isNetwork:
		return g.secret.pseudonym(value)
	case network.IsSingleIP():
		return g.permute(network).Addr().String()
	default:
		return g.permute(network).String()
	}
}

// fillGaps keeps the bytes that the policy names, and puts the whole value's pseudonym in each gap.
func (g *disguise) fillGaps(value string, named []bool) string {
	var text strings.Builder
	pseudonym := g.secret.pseudonym(value)
	for i, keep := range named {
		if keep {
			text.WriteByte(value[i])
		} else if i == 0 || named[i-1] {
			text.WriteString(pseudonym)
		}
	}
	return text.String()
}

// permute maps addresses one to one, so that two share as long a prefix as they did before: each bit
// is flipped or not by a keyed function of those before it. The bits that lead to a network that the
// policy names are left alone, so what was inside it stays inside, and nothing else gets in.
func (g *disguise) permute(network netip.Prefix) netip.Prefix {
	addr, bit := network.Addr(), 0
	for bit < network.Bits() && g.holdsNamedNetwork(netip.PrefixFrom(addr, bit).Masked()) {
		bit++
	}
	permuted := addr.AsSlice()
	var block [aes.BlockSize]byte
	for ; bit < network.Bits(); bit++ {
		// A one after the prefix tells it from a longer one that ends in zeros.
		block = [aes.BlockSize]byte{}
		copy(block[:], netip.PrefixFrom(addr, bit).Masked().Addr().AsSlice())
		mask := byte(0x80) >> (bit % 8)
		block[bit/8] |= mask
		g.secret.addresses.Encrypt(block[:], block[:])
		// The two families read different bytes, and so are permuted apart.
		permuted[bit/8] ^= block[len(permuted)-1] & mask
	}
	result, _ := netip.AddrFromSlice(permuted)
	return netip.PrefixFrom(result, network.Bits())
}

// holdsNamedNetwork reports whether a smaller network that the policy names lies inside this one.
func (g *disguise) holdsNamedNetwork(outer netip.Prefix) bool {
	next, named := slices.BinarySearchFunc(g.networks, outer, netip.Prefix.Compare)
	if named {
		next++
	}
	return next < len(g.networks) && outer.Contains(g.networks[next].Addr())
}
