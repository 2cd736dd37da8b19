package policy_test

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"

	"github.com/weir-rls/weir/pkg/policy"
)

func TestMembershipAgreesWithTryingEachNetwork(t *testing.T) {
	address := rapid.Custom(func(t *rapid.T) netip.Addr {
		return netip.MustParseAddr(fmt.Sprintf(rapid.SampledFrom([]string{"192.0.2.%d", "2001:db8::%x"}).Draw(t, "family"), rapid.IntRange(0, 63).Draw(t, "host")))
	})
	network := rapid.Custom(func(t *rapid.T) netip.Prefix {
		addr := address.Draw(t, "address")
		return netip.PrefixFrom(addr, addr.BitLen()-rapid.IntRange(0, 4).Draw(t, "size")).Masked()
	})
	rapid.Check(t, func(t *rapid.T) {
		networks, sent := rapid.SliceOf(network).Draw(t, "networks"), network.Draw(t, "sent")
		want := true
		for addr := sent.Addr(); sent.Contains(addr); addr = addr.Next() {
			want = want && slices.ContainsFunc(networks, func(n netip.Prefix) bool { return n.Contains(addr) })
		}
		member := policy.MemberOf(policy.RemoteAddress, networks)
		assert.Equal(t, strconv.FormatBool(want), member.Convert(sent.String(), nil))
		assert.Equal(t, "false", member.Convert("no address", nil))
	})
}
