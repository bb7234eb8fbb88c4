// Package asn finds the autonomous system that an address belongs to.
package asn

import (
	"net/netip"
	"slices"

	"github.com/tickwatch/tickwatch/telemetry"
)

// Resolver answers from the operator's ranges, and then from their file. Its
// zero value knows nothing.
type Resolver struct {
	longestFirst []telemetry.ASNRange
	file         *File
}

// NewResolver returns a resolver in which the longest matching prefix wins. The
// file may be nil.
func NewResolver(ranges []telemetry.ASNRange, file *File) Resolver {
	sorted := slices.Clone(ranges)
	slices.SortStableFunc(sorted, func(a, b telemetry.ASNRange) int { return b.Prefix.Bits() - a.Prefix.Bits() })
	return Resolver{longestFirst: sorted, file: file}
}

// Resolve returns the ASN of addr, or 0 if it is unknown.
func (r Resolver) Resolve(addr netip.Addr) uint32 {
	if !addr.IsValid() {
		return 0
	}
	// Dual-stack sockets report IPv4 peers as ::ffff:a.b.c.d.
	addr = addr.Unmap().WithZone("")
	for _, known := range r.longestFirst {
		if known.Prefix.Contains(addr) {
			return known.ASN
		}
	}
	if r.file == nil {
		return 0
	}
	return r.file.Current().lookUp(addr)
}
