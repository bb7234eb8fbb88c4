package network

import "math"

const (
	// LeastPlayers is the fewest that can show a trouble: more than the largest party, who may share one router.
	LeastPlayers = 6
	// badWifi is the least share of players taken to have a bad link of their own.
	badWifi = 0.03
	// shareMargin widens a usual share of bad links, which is itself an estimate.
	shareMargin = 1.5
)

// bar is what it takes to call a reading trouble.
type bar struct {
	hurt float64
	// surprise is minus the log of the chance that so many players are hurt by their own bad luck.
	surprise float64
}

// toRaise asks for a chance of 2 in a billion in a small fleet, and far less in a large one. That
// tries its luck millions of times a week, and so meets the parties who share one bad router and
// are not independent players at all: hence the 9, where independent tries would need 1.
func toRaise(networks int) bar {
	const few = 20
	return bar{hurt: LeastPlayers, surprise: 20 + 9*math.Log(max(1, float64(networks)/few))}
}

// toHold is lower, so that a small ISP's trouble does not flap as its players come and go.
func (b bar) toHold() bar { return bar{hurt: b.hurt / 2, surprise: 0.4 * b.surprise} }

// norm is what a place would measure if nothing were wrong with it.
type norm struct{ value, badRows float64 }

// asNorm counts two more players as hurt, so that a thin record promises little.
func (r reading) asNorm() norm {
	return norm{r.value, (r.badRows*r.players + 2) / (r.players + 2)}
}

// troubled returns how many players are hurt, and whether that is trouble.
func (t traits) troubled(r reading, usual norm, limit float64, needed bar) (hurt float64, is bool) {
	threshold := max(limit, t.growth*usual.value)
	if r.samples == 0 || r.value < threshold || r.value <= usual.value {
		return 0, false
	}
	n := min(r.players, r.samples)
	chance := max(badWifi, shareMargin*usual.badRows)
	if t.low != "" {
		share := 0.5
		if r.low >= threshold {
			share = 0.9
		}
		return share * n, share*n >= needed.hurt && surprise(n, share, badWifi) >= needed.surprise
	}

	hurt, best := n, 0.0
	if t.hurt != "" {
		// Most rows may be bad, or most players may have one bad row among several.
		hurt = min(r.hurt, n)
		best = max(surprise(n, r.badRows, chance), surprise(n, hurt/n, max(2*badWifi, anyBadRow(shareMargin*usual.badRows, r))))
	} else {
		chance = badWifi
	}
	if t.worst > 0 {
		// The fewest further players who could account for the excess, each as bad as can be.
		chance = min(chance, 0.5)
		best = max(best, surprise(n, chance+(r.value-usual.value)/t.worst, chance))
	}
	return hurt, hurt >= needed.hurt && best >= needed.surprise
}

// anyBadRow is the most players, as a share, that bad rows at this rate can be spread over by chance.
func anyBadRow(chance float64, r reading) float64 {
	return 1 - math.Pow(1-min(chance, 1), max(r.rows/r.players, 1))
}

// surprise is the Chernoff bound on a share of n players being hurt, if each is by that chance.
func surprise(n, share, chance float64) float64 {
	if share = min(share, 1); share <= chance {
		return 0
	}
	divergence := share * math.Log(share/chance)
	if share < 1 {
		divergence += (1 - share) * math.Log((1-share)/(1-chance))
	}
	return n * divergence
}
