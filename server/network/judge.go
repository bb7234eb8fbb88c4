package network

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

// twoMatches is so few players that they may all be on one node or build.
const twoMatches = 20

// scene is one period's aggregates, each by region and one more dimension.
type scene struct {
	isps, nodes, builds []cell
	week                week
}

// ongoing is the troubles found lately, each with the week as it stood when the trouble began.
type ongoing map[troubleKey]reading

type troubleKey struct {
	Symptom
	Place
}

// region is the members of one region, for one symptom.
type region struct {
	isps, nodes, builds []member
	ispPeers            peers
}

// inquiry looks for one symptom.
type inquiry struct {
	symptom Symptom
	traits
	limit   float64
	bar     bar
	ongoing ongoing
}

// judge finds the troubles of a scene, worst first.
func judge(s scene, limits map[Symptom]float64, known ongoing) (troubles []Trouble) {
	for i, symptom := range Symptoms() {
		limit, judged := limits[symptom]
		if !judged {
			continue
		}
		q := inquiry{symptom, symptom.traits(), limit, toRaise(len(s.isps)), known}
		regions := q.regions(s, i)
		var found []Trouble
		for _, name := range slices.Sorted(maps.Keys(regions)) {
			found = append(found, q.inRegion(name, regions)...)
		}
		troubles = append(troubles, joinBuilds(found)...)
	}
	for i := range troubles {
		troubles[i].describe()
	}
	slices.SortStableFunc(troubles, func(a, b Trouble) int { return b.Players - a.Players })
	return troubles
}

func (q inquiry) regions(s scene, symptom int) map[string]*region {
	regions := map[string]*region{}
	gather := func(cells []cell, list func(*region) *[]member) {
		sizes := map[string]int{}
		for i := range cells {
			sizes[cells[i].Region]++
		}
		for i := range cells {
			m := member{Place: cells[i].Place, now: cells[i].readings[symptom], partial: cells[i].partial}
			if m.now.samples == 0 {
				continue
			}
			if usual := s.week[m.Place]; usual != nil {
				m.usual = usual[symptom]
			}
			if m.now.value >= q.limit && m.named() {
				if before := q.ongoing[troubleKey{q.symptom, m.Place}]; before.samples > 0 {
					m.usual = before
				}
			}
			if regions[m.Region] == nil {
				regions[m.Region] = &region{}
			}
			members := list(regions[m.Region])
			if *members == nil {
				*members = make([]member, 0, sizes[m.Region])
			}
			*members = append(*members, m)
		}
	}
	gather(s.isps, func(r *region) *[]member { return &r.isps })
	gather(s.nodes, func(r *region) *[]member { return &r.nodes })
	gather(s.builds, func(r *region) *[]member { return &r.builds })
	for _, r := range regions {
		r.ispPeers = q.peersOf(r.isps)
	}
	return regions
}

// inRegion blames whatever stands out from its own kind. A bad node or build
// spreads over every ISP alike, and a bad ISP over every node and build.
func (q inquiry) inRegion(name string, regions map[string]*region) []Trouble {
	r := regions[name]
	nodes := q.standouts(Node, r.nodes, q.peersOf(r.nodes))
	builds := q.standouts(Build, r.builds, q.peersOf(r.builds))
	// A build that has a node to itself makes both stand out. The one that is hit harder is the cause.
	builds = slices.DeleteFunc(builds, func(t Trouble) bool { return t.explainedBy(nodes) })
	nodes = slices.DeleteFunc(nodes, func(t Trouble) bool { return t.explainedBy(builds) })
	servers := slices.Concat(nodes, builds)

	isps := slices.DeleteFunc(q.standouts(ISP, r.isps, r.ispPeers), func(t Trouble) bool { return t.Players <= twoMatches && t.explainedBy(servers) })
	if whole, bad := q.wholeRegion(name, regions); bad && !whole.explainedBy(servers) {
		return slices.Concat(servers, isps, []Trouble{whole})
	}
	return slices.Concat(servers, isps)
}

func (q inquiry) standouts(cause Cause, members []member, others peers) (found []Trouble) {
	for _, m := range members {
		if m.now.value < q.limit || !m.named() || others.compared == 0 {
			continue
		}
		if trouble, bad := q.try(cause, m, others.expect(m)); bad {
			found = append(found, trouble)
		}
	}
	return found
}

// wholeRegion is in trouble if even its healthiest ISPs are. It is held against
// their week, or with none against the healthiest other region.
func (q inquiry) wholeRegion(name string, regions map[string]*region) (Trouble, bool) {
	r := regions[name]
	best := r.ispPeers
	if best.compared > 0 && best.now.value < q.limit {
		return Trouble{}, false
	}
	var now, usual []reading
	for _, m := range r.isps {
		now, usual = append(now, m.now), append(usual, m.usual)
	}
	whole := member{Place: Place{Region: name}, now: q.pool(now), usual: best.usual}
	if best.compared == 0 { // No ISP is known, or none has enough players.
		best.now, whole.usual = whole.now, q.pool(usual)
	}
	if before := q.ongoing[troubleKey{q.symptom, whole.Place}]; before.samples > 0 {
		whole.usual = before
	}
	expected := norm{whole.usual.value, whole.usual.badRows}
	if whole.usual.samples == 0 {
		expected = q.healthiestBut(name, regions)
	}
	if best.now.value < q.growth*expected.value {
		return Trouble{}, false
	}
	return q.try(Region, whole, expected)
}

// healthiestBut is zero if no other region is well, which leaves the limit alone to decide.
func (q inquiry) healthiestBut(name string, regions map[string]*region) norm {
	var well []reading
	for other, r := range regions {
		if other != name && r.ispPeers.compared > 0 && r.ispPeers.now.value < q.limit {
			well = append(well, r.ispPeers.now)
		}
	}
	if len(well) == 0 {
		return norm{}
	}
	best := slices.MinFunc(well, func(a, b reading) int { return cmp.Or(byValue(a, b), cmp.Compare(a.badRows, b.badRows)) })
	return norm{best.value, best.badRows}
}

func (q inquiry) try(cause Cause, m member, expected norm) (Trouble, bool) {
	needed := q.bar
	if _, known := q.ongoing[troubleKey{q.symptom, m.Place}]; known {
		needed = needed.toHold()
	}
	hurt, bad := q.troubled(m.now, expected, q.limit, needed)
	trouble := Trouble{
		Symptom: q.symptom, Cause: cause, Region: m.Region, ASN: m.ASN, Node: m.Node, Build: m.Build,
		Value: m.now.value, Usual: expected.value, Players: int(math.Round(hurt)),
		week: m.usual, excess: (m.now.value - expected.value) * m.now.players,
	}
	if m.usual.samples > 0 {
		trouble.Usual = m.usual.value
	}
	return trouble, bad
}
