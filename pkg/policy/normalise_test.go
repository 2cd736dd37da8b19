package policy_test

import (
	"math/rand/v2"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weir-rls/weir/pkg/policy"
)

func TestEachSpellingOfAPhoneGivesOneNumber(t *testing.T) {
	phone := policy.PhoneOf(policy.RemoteAddress, "US")
	for want, spellings := range map[string][]string{
		"+6582345678":    {"+6582345678", " 6582345678", " 65 8234 5678", "%2B6582345678", "006582345678"},
		"+16582345678":   {"6582345678", " (658) 234-5678", " 16582345678"},
		"+14155550123":   {" 415 555 0123", " 14155550123"},
		"+525512345678":  {"+52 55 1234 5678", "+52 1 55 1234 5678", " 5215512345678", "+52 044 55 1234 5678", "011 52 1 55 1234 5678"},
		"+5491123456789": {"+54 9 11 2345 6789", "+54 11 2345 6789", "+54 011 15 2345 6789"},
		"+5511987654321": {"+55 11 98765 4321", "+55 11 8765 4321"},
		"+551123456789":  {"+55 11 2345 6789"},
	} {
		for _, spelling := range spellings {
			assert.Equal(t, want, phone.Convert(spelling, nil), "%q", spelling)
		}
	}
}

func TestARangeIsACountryAndFourDigits(t *testing.T) {
	for number, want := range map[string]string{
		"+12025550123": "US +1202", "+15555550123": "US +1555", "+18765550123": "JM +1876", "+447700900123": "GB +4477",
		"+88213123456": "001 +8821", "+999123": "ZZ +9991", "nobody": "ZZ +",
	} {
		assert.Equal(t, want, policy.RangeOf(policy.RemoteAddress).Convert(number, nil))
	}
}

func TestAClientBehindNAT64IsItsIPv4Address(t *testing.T) {
	ip, subnet := policy.NetworkOf(32, policy.IPv6HostBits), policy.NetworkOf(policy.IPv4SubnetBits, policy.IPv6SubnetBits)
	for _, spelling := range []string{"64:ff9b::192.0.2.7", "64:ff9b::c000:207", "[64:FF9B::c000:207]:443"} {
		assert.Equal(t, "192.0.2.7", ip.Convert(spelling, nil))
		assert.Equal(t, "192.0.2.0/24", subnet.Convert(spelling, nil))
	}
	for text, want := range map[string]string{"64:ff9b::c000:200/120": "192.0.2.0/24", "64:ff9b::/96": "64:ff9b::/96", "64:ff9b::1/96": "64:ff9b::/96"} {
		network, _ := policy.ParseNetwork(text)
		assert.Equal(t, want, network.String())
	}
}

func BenchmarkMemberOf100000Networks(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 1))
	networks, addresses := make([]netip.Prefix, 100_000), make([]string, 4096)
	address := func() netip.Addr {
		n := random.Uint32()
		return netip.AddrFrom4([4]byte{byte(n), byte(n >> 8), byte(n >> 16), byte(n >> 24)})
	}
	for i := range networks {
		networks[i], addresses[i%len(addresses)] = netip.PrefixFrom(address(), 20+i%13).Masked(), address().String()
	}
	member := policy.MemberOf(policy.RemoteAddress, networks)
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		member.Convert(addresses[i%len(addresses)], nil)
	}
}
