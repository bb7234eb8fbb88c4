package matches

import (
	"time"

	"github.com/tickwatch/tickwatch/internal/actor"
	"github.com/tickwatch/tickwatch/internal/fault"
	"github.com/tickwatch/tickwatch/internal/ident"
)

const (
	maxNodeMatches = 20_000
	maxReady       = 1_000_000
	// unlistedGrace lets a result in flight, or a match not yet handed to its server, catch up.
	unlistedGrace = 15 * time.Second
)

// Heartbeat is a node's word on everything that it holds.
type Heartbeat struct {
	_              struct{}          `additionalProperties:"true"`
	Region         string            `json:"region,omitempty"`
	LiveMatches    []string          `json:"live_matches,omitempty" doc:"Matches that a server on this node is hosting. Left out, those that were reported on it and never listed count as live."`
	PendingResults []string          `json:"pending_results,omitempty" doc:"Matches whose result is on this node's disk. List these after live_matches."`
	Ready          map[string]int    `json:"ready,omitempty" doc:"Ready servers, by build."`
	ReadyTarget    int               `json:"ready_target,omitempty" minimum:"0" maximum:"1000000" doc:"How many Ready servers it aims to keep, of all builds."`
	StartErrors    map[string]string `json:"start_errors,omitempty" doc:"Why a build's servers do not become Ready, by build."`
	Answers        []OrderAnswer     `json:"answers,omitempty" doc:"Orders that a server has obeyed or refused. A repeat changes nothing."`
	Abandoned      []Absence         `json:"abandoned,omitempty" doc:"Players who have lost their seat in a live match. A repeat changes nothing."`
	Host
}

// Host is what a node says of its own size and state. All of it is optional.
type Host struct {
	Starting int      `json:"starting,omitempty" minimum:"0" maximum:"1000000" doc:"Servers that are not Ready yet."`
	Slots    int      `json:"slots,omitempty" minimum:"0" maximum:"1000000" doc:"The most servers that it can hold."`
	Cores    float64  `json:"cores,omitempty" minimum:"0" maximum:"1000000" doc:"The cores that are paid for."`
	Images   []string `json:"images,omitempty" doc:"Builds that it can start without a download."`
	Cordoned bool     `json:"cordoned,omitempty" doc:"It takes no new matches, of its own accord or its cluster's."`
	StartS   float64  `json:"start_s,omitempty" minimum:"0" maximum:"3600" doc:"How long its servers take to become Ready."`
	ScaleS   float64  `json:"scale_s,omitempty" minimum:"0" maximum:"3600" doc:"How often its autoscaler looks."`
}

// Node is a host of game servers, as of its last heartbeat.
type Node struct {
	ID             string            `json:"id"`
	Region         string            `json:"region"`
	LastSeen       time.Time         `json:"last_seen"`
	Live           int               `json:"live"`
	PendingResults int               `json:"pending_results"`
	Ready          map[string]int    `json:"ready"`
	ReadyTarget    int               `json:"ready_target"`
	StartErrors    map[string]string `json:"start_errors"`
	TellsReady     bool              `json:"-"`
	Host
}

// Silent reports whether the node has been quiet for long enough to count as lost.
func (n Node) Silent(now time.Time) bool { return now.Sub(n.LastSeen) > nodeTimeout }

func (beat Heartbeat) check(who actor.Actor, node string) error {
	if err := who.Require(actor.Heartbeat); err != nil {
		return err
	}
	if err := ident.Check("id", node); err != nil {
		return err
	}
	if max(len(beat.LiveMatches), len(beat.PendingResults), len(beat.Ready), len(beat.StartErrors), len(beat.Images)) > maxNodeMatches {
		return fault.New(fault.TooLarge, "a heartbeat's lists may have at most %d entries each", maxNodeMatches)
	}
	if beat.Region != "" {
		if err := ident.Check("region", beat.Region); err != nil {
			return err
		}
	}
	for build, ready := range beat.Ready {
		if ready < 0 || ready > maxReady {
			return fault.AtField("ready."+build, "must be from 0 to %d", maxReady)
		}
	}
	return nil
}
