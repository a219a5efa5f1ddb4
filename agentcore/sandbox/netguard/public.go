package netguard

import (
	"net/netip"
	"slices"
	"sync"
)

// special holds what IANA's special-purpose registries mark as not globally reachable.
var special = sync.OnceValue(func() (prefixes []netip.Prefix) {
	for _, text := range []string{
		"0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12",
		"192.0.0.0/24", "192.0.2.0/24", "192.88.99.0/24", "192.168.0.0/16", "198.18.0.0/15",
		"198.51.100.0/24", "203.0.113.0/24", "224.0.0.0/3",
		"168.63.129.16/32", // Azure's host agent, which looks public
		"2001::/23", "2001:db8::/32", "2002::/16", "3fff::/20",
	} {
		prefixes = append(prefixes, netip.MustParsePrefix(text))
	}
	return prefixes
})

func isPublic(addr netip.Addr) bool {
	if !addr.IsValid() || addr.Is6() && addr.As16()[0]&0xe0 != 0x20 { // all of public IPv6 is in 2000::/3
		return false
	}
	return !slices.ContainsFunc(special(), func(p netip.Prefix) bool { return p.Contains(addr) })
}

// unwrap returns the IPv4 address that a NAT64 address leads to, and any other as it is.
func unwrap(addr netip.Addr) netip.Addr {
	if b := addr.As16(); addr.Is6() && [12]byte(b[:12]) == [12]byte{0, 0x64, 0xff, 0x9b} {
		return netip.AddrFrom4([4]byte(b[12:]))
	}
	return addr
}
