package allocation

import (
	"maps"
	"slices"

	"github.com/tickwatch/tickwatch/server/network/steering"
	"github.com/tickwatch/tickwatch/server/rotation"
)

// Steering is the steers in force.
func (b Board) Steering() steering.Rules { return b.steering }

// steered is the regions to try for an order. If a steer keeps one of its players
// from the region asked for, that comes last: a bad connection is better than no match.
// A caller that names its own server has already placed the match.
func (a *Allocator) steered(board Board, order Order, hosted bool) []string {
	if len(order.RTTMS) == 0 || order.Node != "" || order.Server != "" {
		return order.Regions
	}
	// The caller has judged its own choice, which counts as the nearest.
	asked := order.Regions[0]
	party := steering.Party{Mode: order.Mode, ASNs: order.ASNs, RTTMS: maps.Clone(order.RTTMS)}
	party.RTTMS[asked] = -1
	open := slices.DeleteFunc(slices.Sorted(maps.Keys(party.RTTMS)), func(region string) bool {
		return region != asked && (board.switches.Off(rotation.KindRegion, region) || (hosted && !slices.Contains(a.fleet.Regions(), region)))
	})
	elsewhere := board.steering.Regions(party, open)
	if slices.Contains(elsewhere, asked) {
		return order.Regions
	}
	return append(elsewhere, order.Regions...)
}
