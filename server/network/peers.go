package network

import (
	"cmp"
	"slices"
)

const (
	mostPeers = 20
	// A peer has at least leastPeerPlayers, and a fiftieth of the largest one's. Smaller ones can look well by luck.
	leastPeerPlayers = 3
	peerSizeRange    = 50
)

// member is one symptom of an ISP, a node or a build in a region.
type member struct {
	Place
	now reading
	// usual has no samples where there is no week.
	usual reading
	// partial is as in cell. Such a member is no measure for the others.
	partial bool
}

// peers is the healthiest third of a region's largest ISPs, nodes or builds.
// What is wrong even with them is wrong with all, however many players the others have.
type peers struct {
	now, usual reading
	// compared is how many there were to choose from.
	compared int
	chosen   []Place
}

func (t traits) peersOf(members []member) peers {
	largest := make([]member, 0, mostPeers+1)
	for _, m := range members {
		at := len(largest)
		for at > 0 && largest[at-1].now.players < m.now.players {
			at--
		}
		if at < mostPeers && m.now.players >= leastPeerPlayers && m.named() && !m.partial {
			largest = slices.Insert(largest, at, m)
			largest = largest[:min(len(largest), mostPeers)]
		}
	}
	if len(largest) == 0 {
		return peers{}
	}
	least := largest[0].now.players / peerSizeRange
	largest = slices.DeleteFunc(largest, func(m member) bool { return m.now.players < least })
	slices.SortStableFunc(largest, func(a, b member) int { return cmp.Compare(a.now.value-a.usual.value, b.now.value-b.usual.value) })

	var now, usual []reading
	var chosen []Place
	for _, m := range largest[:max(1, len(largest)/3)] {
		now, chosen = append(now, m.now), append(chosen, m.Place)
		if m.usual.samples > 0 {
			// Weighted as it is now, so that a change in the mix is no change.
			m.usual.samples, m.usual.rows = m.now.samples, m.now.rows
			usual = append(usual, m.usual)
		}
	}
	return peers{now: t.pool(now), usual: t.pool(usual), compared: len(largest), chosen: chosen}
}

// expect is a member's own week, plus whatever has befallen its peers too. With no week, it is the peers.
func (p peers) expect(m member) norm {
	if m.usual.samples == 0 {
		return norm{p.now.value, p.now.badRows}
	}
	own := m.usual.asNorm()
	if p.usual.samples > 0 {
		own.value += max(0, p.now.value-p.usual.value)
		own.badRows += max(0, p.now.badRows-p.usual.badRows)
	}
	return own
}

// overflow and overflowASN stand for all the labels past a collector's cap.
const overflow, overflowASN = "(other)", "4294967295"

// named reports whether the place is one ISP, node or build, and not the unknown or the rest.
func (p Place) named() bool {
	name := cmp.Or(p.ASN, p.Node, p.Build)
	return name != "" && name != overflow && name != overflowASN
}
