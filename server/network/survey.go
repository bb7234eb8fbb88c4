package network

import (
	"cmp"
	"math"
	"slices"
	"sync"
	"time"
)

// Survey is one judged Window.
type Survey struct {
	From, To time.Time
	Troubles []Trouble

	scene     scene
	limits    map[Symptom]float64
	standings func() []Standing
}

// Standing is how one ISP's players fare in one region.
type Standing struct {
	Region, ASN string
	Players     int
	// Hurt is how many more players than usual have the symptom that hurts most.
	Hurt int
	// Levels has one for each of Symptoms.
	Levels [symptomCount]Level
	// Troubles are the ISP's own, worst first.
	Troubles []Trouble
}

// Level is a symptom's value beside what is usual. Without Samples it is unknown.
type Level struct {
	Value, Samples float64
	// Usual is the trailing week if OfWeek, and otherwise the same as Peers.
	Usual  float64
	OfWeek bool
	// Peers is the region's healthiest ISPs now, if there is another to compare with.
	Peers    float64
	HasPeers bool
	// AmongPeers says that the ISP is itself one of those.
	AmongPeers bool
}

func newSurvey(s scene, limits map[Symptom]float64, known ongoing, to time.Time) *Survey {
	survey := &Survey{From: to.Add(-Window), To: to, Troubles: judge(s, limits, known), scene: s, limits: limits}
	survey.standings = sync.OnceValue(survey.rank)
	return survey
}

// Standings lists every region × ASN: those in trouble first, each lot by players hurt. It is shared, so do not change it.
func (s *Survey) Standings() []Standing { return s.standings() }

// Networks is how many pairs of region and ASN sent rows.
func (s *Survey) Networks() int { return len(s.scene.isps) }

// Rows is how many rows the whole fleet sent.
func (s *Survey) Rows() (rows float64) {
	for i := range s.scene.builds {
		rows += s.scene.builds[i].readings[0].rows
	}
	return rows
}

// Judged is the limits that the survey was made with.
func (s *Survey) Judged() map[Symptom]float64 { return s.limits }

// Conclusive reports whether a region, or an ISP in one, had enough players for
// a trouble to have been found. An empty name stands for any.
func (s *Survey) Conclusive(region, asn string) bool {
	cells := s.scene.builds
	if asn != "" {
		cells = s.scene.isps
	}
	return slices.ContainsFunc(cells, func(c cell) bool {
		return cmp.Or(region, c.Region) == c.Region && c.ASN == asn && math.Round(c.readings[0].players) >= LeastPlayers
	})
}

func (s *Survey) rank() []Standing {
	all, index := make([]Standing, len(s.scene.isps)), make(map[Place]int, len(s.scene.isps))
	for i, c := range s.scene.isps {
		all[i], index[c.Place] = Standing{Region: c.Region, ASN: c.ASN, Players: int(math.Round(c.readings[0].players))}, i
	}
	for i, symptom := range Symptoms() {
		q := inquiry{symptom: symptom, traits: symptom.traits()}
		for name, r := range q.regions(scene{isps: s.scene.isps, week: s.scene.week}, i) {
			whole := slices.ContainsFunc(s.Troubles, func(t Trouble) bool { return t.Symptom == symptom && t.Cause == Region && t.Region == name })
			for _, m := range r.isps {
				usual := cmp.Or(m.usual, r.ispPeers.now)
				standing := &all[index[m.Place]]
				standing.Levels[i] = Level{
					Value: m.now.value, Samples: m.now.samples, Usual: usual.value, OfWeek: m.usual.samples > 0,
					Peers: r.ispPeers.now.value, HasPeers: r.ispPeers.compared > 1, AmongPeers: slices.Contains(r.ispPeers.chosen, m.Place),
				}
				standing.Hurt = max(standing.Hurt, int(math.Round((m.now.badRows-usual.badRows)*m.now.players)))
				if whole { // Then the peers are no measure of what is usual.
					standing.Hurt = max(standing.Hurt, int(cmp.Or(m.now.hurt, m.now.players)))
				}
			}
		}
	}
	for _, t := range s.Troubles {
		if i, ok := index[t.Place()]; ok && t.Cause == ISP {
			all[i].Troubles, all[i].Hurt = append(all[i].Troubles, t), max(all[i].Hurt, t.Players)
		}
	}
	slices.SortStableFunc(all, func(a, b Standing) int {
		return cmp.Or(min(len(b.Troubles), 1)-min(len(a.Troubles), 1), b.Hurt-a.Hurt, b.Players-a.Players)
	})
	return all
}

// Level returns one symptom's.
func (s Standing) Level(symptom Symptom) Level {
	all := Symptoms()
	return s.Levels[slices.Index(all[:], symptom)]
}
