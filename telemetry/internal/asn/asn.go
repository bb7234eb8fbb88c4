// Package asn finds the autonomous system that an address belongs to.
package asn

import (
	"net/netip"
	"slices"

	"github.com/tickwatch/tickwatch/telemetry"
)

// Resolver answers from the operator's ranges. Its zero value knows none.
type Resolver struct {
	longestFirst []telemetry.ASNRange
}

// NewResolver returns a resolver in which the longest matching prefix wins.
func NewResolver(ranges []telemetry.ASNRange) Resolver {
	sorted := slices.Clone(ranges)
	slices.SortStableFunc(sorted, func(a, b telemetry.ASNRange) int { return b.Prefix.Bits() - a.Prefix.Bits() })
	return Resolver{longestFirst: sorted}
}

// Resolve returns the ASN of addr, or 0 if it is unknown.
func (r Resolver) Resolve(addr netip.Addr) uint32 {
	// Dual-stack sockets report IPv4 peers as ::ffff:a.b.c.d.
	addr = addr.Unmap().WithZone("")
	for _, known := range r.longestFirst {
		if known.Prefix.Contains(addr) {
			return known.ASN
		}
	}
	return 0
}
