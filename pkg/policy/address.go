package policy

import "net/netip"

// maxAddressLength spares the parser text that cannot be an address, even with brackets, zone and port.
const maxAddressLength = 80

// ParseAddr reads an address with or without a port. An IPv4-mapped address becomes IPv4.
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
	return addr.Unmap().WithZone(""), true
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
	const mappedBits = 96
	if network.Addr().Is4In6() && network.Bits() >= mappedBits {
		network = netip.PrefixFrom(network.Addr().Unmap(), network.Bits()-mappedBits)
	}
	return network.Masked(), err == nil
}
