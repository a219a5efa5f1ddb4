package netguard

import (
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
)

// Rule names some destinations.
type Rule struct {
	name   string // with a leading dot, everything below it
	prefix netip.Prefix
	port   uint16 // 0 for all
}

// ParseRule reads a name (example.com), the names below one (*.example.com), an address
// or a range (10.0.0.0/8), each with or without a port (example.com:443, [::1]:8080).
func ParseRule(text string) (Rule, error) {
	bad := fmt.Errorf("%q is not a host, *.domain, address or range, with an optional :port", text)
	var rule Rule
	host := strings.TrimSpace(text)
	if h, digits, err := net.SplitHostPort(host); err == nil {
		port, err := strconv.ParseUint(digits, 10, 16)
		if err != nil || port == 0 {
			return Rule{}, bad
		}
		host, rule.port = h, uint16(port)
	}
	if addr, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil {
		addr = addr.Unmap().WithZone("")
		rule.prefix = netip.PrefixFrom(addr, addr.BitLen())
		return rule, nil
	}
	if prefix, err := netip.ParsePrefix(host); err == nil && !prefix.Addr().Is4In6() {
		rule.prefix = prefix.Masked()
		return rule, nil
	}
	name, below := strings.CutPrefix(canonicalName(host), "*.")
	for label := range strings.SplitSeq(name, ".") {
		if label == "" || strings.Trim(label, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
			return Rule{}, bad
		}
	}
	if strings.Trim(name, "0123456789.") == "" { // a mistyped address
		return Rule{}, bad
	}
	if rule.name = name; below {
		rule.name = "." + name
	}
	return rule, nil
}

func canonicalName(host string) string { return strings.TrimRight(strings.ToLower(host), ".") }

func (r Rule) matchesName(host string, port uint16) bool {
	if r.name == "" || r.port != 0 && r.port != port {
		return false
	}
	if _, err := netip.ParseAddr(host); err == nil { // an IPv6 zone may be spelled like a domain
		return false
	}
	return host == r.name || r.name[0] == '.' && strings.HasSuffix(host, r.name)
}

func (r Rule) matchesAddress(to netip.AddrPort) bool {
	return r.prefix.Contains(to.Addr()) && (r.port == 0 || r.port == to.Port())
}
