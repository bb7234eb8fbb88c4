package webhooks

import (
	"errors"
	"net/netip"
	"net/url"
	"slices"
	"syscall"

	"github.com/tickwatch/tickwatch/internal/fault"
)

const maxURLBytes = 2048

var errForbiddenAddress = errors.New("link-local, multicast and cloud metadata addresses are refused")

// checkURL never quotes the URL in its refusal.
func checkURL(raw string) error {
	parsed, err := url.Parse(raw)
	if err != nil || len(raw) > maxURLBytes || (parsed.Scheme != "http" && parsed.Scheme != "https") || parsed.Hostname() == "" {
		return fault.AtField("url", "must be an http or https URL of at most %d bytes", maxURLBytes)
	}
	if address, err := netip.ParseAddr(parsed.Hostname()); err == nil && forbidden(address) {
		return fault.AtField("url", "%v", errForbiddenAddress)
	}
	return nil
}

// masked keeps the part of a URL that may be shown.
func masked(raw string) string {
	parsed, err := url.Parse(raw)
	if err != nil || parsed.Host == "" {
		return ""
	}
	return parsed.Scheme + "://" + parsed.Host + "/…"
}

// guardDial sees the address after the name is resolved, so DNS cannot lead around it.
func guardDial(_, hostPort string, _ syscall.RawConn) error {
	if address, err := netip.ParseAddrPort(hostPort); err != nil || forbidden(address.Addr()) {
		return errForbiddenAddress
	}
	return nil
}

// forbidden admits private and loopback addresses: that is where a studio's backend usually is.
func forbidden(address netip.Addr) bool {
	address = address.WithZone("").Unmap()
	if nat64 := netip.MustParsePrefix("64:ff9b::/96"); nat64.Contains(address) {
		address = netip.AddrFrom4([4]byte(address.AsSlice()[12:]))
	}
	// The metadata services that are not link-local: AWS and Google over IPv6, Alibaba, Azure and Oracle.
	metadata := []string{"fd00:ec2::254", "fd00:ec2::23", "fd20:ce::254", "100.100.100.200", "168.63.129.16", "192.0.0.192"}
	return address.IsLinkLocalUnicast() || address.IsMulticast() || address.IsUnspecified() || slices.Contains(metadata, address.String())
}
