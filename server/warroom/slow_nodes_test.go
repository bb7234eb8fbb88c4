package warroom

import (
	"testing"
	"time"

	"github.com/tickwatch/tickwatch/internal/actor"
	. "github.com/tickwatch/tickwatch/internal/scenario"
	"github.com/tickwatch/tickwatch/server/alerts"
	"github.com/tickwatch/tickwatch/server/capacity"
	"github.com/tickwatch/tickwatch/server/matches"
)

func TestSlowNodesAreBlamedOnlyForWhatNoBuildOrMapExplains(t *testing.T) {
	for want, slow := range map[string]struct{ builds, maps []string }{
		"1,500 | Frames run slow on 1 node | node | 6 alerts, 0 changes | Drain eu3":     {[]string{"old", "new"}, []string{"dust", "mill", "isle"}},
		"1,500 | Frames run slow on 1 node | node | 3 alerts, 0 changes | Drain eu3":     {[]string{"old"}, []string{"dust", "mill", "isle"}},
		"2,000 | new runs slow | build | 3 alerts, 1 changes | Halt new":                 {[]string{"new"}, []string{"dust", "mill", "isle"}},
		"10,500 | Frames run slow on dust | map | 2 alerts, 0 changes | Switch off dust": {[]string{"old", "new"}, []string{"dust"}},
	} {
		f := calm()
		f.playersOn = map[string]int{"eu3": 1500}
		for _, build := range slow.builds {
			for _, name := range slow.maps {
				f.fire("frame_time", "build", build, "map", name).Suspect = &alerts.Suspect{Nodes: []string{"eu3"}}
			}
		}
		Equal(t, f.verdicts(), []string{want})
	}
}

func TestSlowNodesStayTheCauseUntilNoAlertNamesThem(t *testing.T) {
	f := calm()
	for _, name := range []string{"dust", "mill", "isle"} {
		for _, build := range []string{"old", "new"} {
			f.fire("frame_time", "build", build, "map", name).Suspect = &alerts.Suspect{Nodes: []string{"eu3"}}
		}
	}
	for _, left := range []int{6, 4, 1} {
		f.firing = f.firing[:left]
		Equal(t, f.step(t, time.Minute), "node unattended")
	}
	f.firing[0].Suspect = nil
	Equal(t, f.step(t, time.Minute), "build unattended")
}

func TestSlowNodesAreCountedAndContainedByTheirDrain(t *testing.T) {
	s := newStudio(t)
	for _, node := range []string{"slow", "unheard", "well"} {
		s.play(2, "1.0", "dust", node, "")
	}
	s.beat("slow", matches.Heartbeat{})
	s.fire(alerts.Alert{Rule: "frame_time", Labels: alerts.Labels{"build": "1.0", "map": "dust"}})
	s.exec(`UPDATE alerts SET suspect = '{"nodes": ["slow", "unheard"], "evidence": "They stand out."}'`)
	s.after(10 * time.Second)
	i := s.only()
	Equal(t, []string{i.Players.String(), i.Cause.Sentence, i.Cause.Evidence[0], i.Remedies[0].Text, i.Remedies[1].Text},
		[]string{"8", "Something on slow and unheard, not a build.", "They stand out.", "Drain slow", "Compare the nodes"})
	Contains(t, i.Notes[0], "No heartbeat has come from unheard")
	Must(capacity.DrainNode(t.Context(), s.db, s.as(actor.LiveOps, "slow"), "slow"))(t)
	Equal(t, s.only().State, Unattended)
	s.beat("unheard", matches.Heartbeat{})
	s.after(10 * time.Second)
	Must(capacity.DrainNode(t.Context(), s.db, s.as(actor.LiveOps, "slow"), "unheard"))(t)
	Equal(t, s.only().State, Contained)
}
