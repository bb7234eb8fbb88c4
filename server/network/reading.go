package network

import (
	"cmp"
	"slices"
)

// Place is a region, and at most one of its ISPs, nodes or builds.
type Place struct {
	Region, ASN, Node, Build string
}

// reading is one symptom in one place over one period.
type reading struct {
	// samples is what value is a ratio or a median of. With none, nothing is known.
	value, samples float64
	// players are distinct, and each sent one or more of the rows.
	players, rows float64
	// badRows, hurt and low are as in traits.
	badRows, hurt, low float64
}

// readings has one for each of Symptoms.
type readings [symptomCount]reading

// cell is what one place measured.
type cell struct {
	Place
	readings
	// partial is set for a node or a build that was there for only some of the period.
	partial bool
}

// pool joins readings of different players. Medians do not merge, so the middle one stands for all.
func (t traits) pool(parts []reading) (all reading) {
	for _, r := range parts {
		all.value += r.value * r.samples
		all.badRows += r.badRows * r.rows
		all.samples, all.players, all.rows, all.hurt = all.samples+r.samples, all.players+r.players, all.rows+r.rows, all.hurt+r.hurt
	}
	if all.samples == 0 {
		return reading{}
	}
	all.value, all.badRows = all.value/all.samples, all.badRows/max(all.rows, 1)
	if t.low != "" {
		below := 0.0
		for _, r := range slices.SortedFunc(slices.Values(parts), byValue) {
			if all.value, all.low, below = r.value, r.low, below+r.samples; below >= all.samples/2 {
				break
			}
		}
	}
	return all
}

func byValue(a, b reading) int { return cmp.Compare(a.value, b.value) }
