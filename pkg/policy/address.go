package policy

import "net/netip"

// maxAddressLength spares the parser text that cannot be an address, even with brackets, zone and port.
const maxAddressLength = 80

// embeddingBits is the length of a prefix that is followed by an IPv4 address.
const embeddingBits = 96

// nat64 is the well-known prefix of RFC 6052.
var nat64 = netip.MustParsePrefix("64:ff9b::/96")

// unwrap gives the IPv4 address that a mapped or NAT64 address embeds, and any other address as it is.
func unwrap(addr netip.Addr) netip.Addr {
	if nat64.Contains(addr) {
		bytes := addr.As16()
		return netip.AddrFrom4([4]byte(bytes[embeddingBits/8:]))
	}
	return addr.Unmap()
}

// ParseAddr reads an address with or without a port. An IPv4-mapped or NAT64 address becomes IPv4.
func ParseAddr(text string) (netip.Addr, bool) {
	if len(text) > maxAddressLength {
		return netip.Addr{}, false
	}
	addr, err := netip.ParseAddr(text)
	if err != nil {
		withPort, err := netip.ParseAddrPort(text)
		if err != nil {
			return netip.Addr{}, false
		}
		addr = withPort.Addr()
	}
	return unwrap(addr.WithZone("")), true
}

// ParseNetwork reads a CIDR, or an address as a network of one.
func ParseNetwork(text string) (netip.Prefix, bool) {
	if addr, valid := ParseAddr(text); valid {
		return netip.PrefixFrom(addr, addr.BitLen()), true
	}
	if len(text) > maxAddressLength {
		return netip.Prefix{}, false
	}
	network, err := netip.ParsePrefix(text)
	// A list that names all of NAT64's prefix does not mean every IPv4 address.
	if inner := unwrap(network.Addr()); inner != network.Addr() && network.Bits() >= embeddingBits && network.Masked() != nat64 {
		network = netip.PrefixFrom(inner, network.Bits()-embeddingBits)
	}
	return network.Masked(), err == nil
}
