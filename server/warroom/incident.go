// Package warroom says what is wrong now, why, and what to do about it.
//
// explain is pure: it takes the firing alerts and other facts, and gives one
// diagnosis for each cause. Step stores those as incidents, so that a reader
// pays for a few rows whatever the size of the fleet. What has been done about
// an incident is read afresh for each reader. Nothing here needs ClickHouse.
package warroom

import (
	"cmp"
	"strconv"
	"time"

	"github.com/tickwatch/tickwatch/internal/actor"
	"github.com/tickwatch/tickwatch/internal/audit"
	"github.com/tickwatch/tickwatch/server/alerts"
)

// Kind is what is wrong.
type Kind string

// The kinds of incident.
const (
	Crashes     Kind = "crashes"
	Servers     Kind = "servers"
	Loss        Kind = "loss"
	Latency     Kind = "latency"
	NodesLost   Kind = "nodes_lost"
	Capacity    Kind = "capacity"
	Matchmaking Kind = "matchmaking"
	Results     Kind = "results"
	Cheating    Kind = "cheating"
	Clients     Kind = "clients"
	Telemetry   Kind = "telemetry"
	Other       Kind = "other"
)

// Blame is the kind of thing that an incident is laid to.
type Blame string

// The kinds of cause.
const (
	ByBuild       Blame = "build"
	ByMap         Blame = "map"
	ByRegion      Blame = "region"
	ByASN         Blame = "asn"
	ByNode        Blame = "node"
	ByChange      Blame = "change"
	ByDemand      Blame = "demand"
	ByResultsPath Blame = "results_path"
	ByCheat       Blame = "cheat"
	ByClient      Blame = "client"
	ByPipeline    Blame = "pipeline"
	// Unexplained is the honest answer where nothing stands out.
	Unexplained Blame = "unknown"
)

// Cause is what best explains an incident.
type Cause struct {
	Kind     Blame  `json:"kind" doc:"build, map, region, asn, node, change, demand, results_path, cheat, client, pipeline or unknown."`
	Sentence string `json:"sentence"`

	Build           string   `json:"build,omitempty"`
	Maps            []string `json:"maps,omitempty"`
	Regions         []string `json:"regions,omitempty"`
	ASNs            []string `json:"asns,omitempty"`
	Nodes           []string `json:"nodes,omitempty"`
	Mode            string   `json:"mode,omitempty"`
	Bands           []string `json:"bands,omitempty"`
	ScheduleVersion int      `json:"schedule_version,omitempty"`

	Evidence []string `json:"evidence,omitempty" doc:"Why this, and not something else."`
	Changes  []Change `json:"changes,omitempty" doc:"What was changed in the same place just before, the latest first."`
}

// Change is an entry of the audit log that may have to do with an incident.
type Change struct {
	AuditID audit.ID  `json:"audit_id"`
	Time    time.Time `json:"time"`
	Actor   string    `json:"actor"`
	Summary string    `json:"summary"`
	Reason  string    `json:"reason"`
}

// Players is how many an incident affects.
type Players struct {
	Count     *int   `json:"count" doc:"Null where it is not known, which is not zero."`
	AtLeast   bool   `json:"at_least,omitempty"`
	Estimated bool   `json:"estimated,omitempty" doc:"Scaled up from a sample."`
	How       string `json:"how" doc:"What was counted, or why nothing could be."`
}

// Remedy is something to do about an incident.
type Remedy struct {
	Text string `json:"text"`
	// Href is the path of an action's form, filled in, or of the page where the work is done.
	Href  string           `json:"href" doc:"A path in the console."`
	Needs actor.Permission `json:"needs"`
	// Measure names what is in force once it has been carried out; see measures.
	Measure  string `json:"measure,omitempty"`
	Contains bool   `json:"contains,omitempty" doc:"Once every such remedy is done, the incident is contained."`
	Done     *Deed  `json:"done,omitempty"`
}

// Deed is something that has been done about an incident.
type Deed struct {
	Text   string `json:"text"`
	Actor  string `json:"actor,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// Sign is an alert that belongs to an incident.
type Sign struct {
	AlertID int64  `json:"alert_id"`
	Rule    string `json:"rule"`
	Title   string `json:"title"`
	Summary string `json:"summary"`
	Link    string `json:"link"`
}

// Diagnosis is an incident as it was understood at one moment.
type Diagnosis struct {
	Kind     Kind            `json:"kind" doc:"crashes, servers, loss, latency, nodes_lost, capacity, matchmaking, results, cheating, clients, telemetry or other."`
	Title    string          `json:"title"`
	Severity alerts.Severity `json:"severity"`
	Players  Players         `json:"players"`
	Cause    Cause           `json:"cause"`
	Remedies []Remedy        `json:"remedies" nullable:"false" doc:"The best first."`
	Signs    []Sign          `json:"alerts" nullable:"false"`
	Link     string          `json:"link" doc:"The evidence, in the console."`
	Runbook  string          `json:"runbook" doc:"The heading of its entry in the runbook."`
	// Notes are what the product has done unaided, and what to beware of.
	Notes []string `json:"notes,omitempty"`
	// Fading is set once its cause has gone, while alerts that follow from it still fire.
	Fading bool `json:"fading,omitempty"`
}

// State is how far an incident has been dealt with.
type State string

// The states.
const (
	Unattended State = "unattended"
	// Taken has someone on it, or all its alerts silenced.
	Taken      State = "taken"
	Contained  State = "contained"
	Recovering State = "recovering"
	Ended      State = "ended"
)

// Incident is everything that is wrong for one cause.
type Incident struct {
	ID    int64 `json:"id"`
	State State `json:"state" doc:"unattended, taken, contained, recovering or ended."`
	Diagnosis
	Peak       Players `json:"peak_players" doc:"The most that it has affected at once."`
	Restricted bool    `json:"restricted,omitempty" doc:"Only trust and safety can read it."`
	// Handling is who is on it, and what is in force against it.
	Handling []Deed                  `json:"handling" nullable:"false"`
	Owner    *alerts.Acknowledgement `json:"owner,omitempty"`

	Since       time.Time  `json:"since" doc:"Its first sign."`
	OpenedAt    time.Time  `json:"opened_at" doc:"When it reached the war room."`
	ContainedAt *time.Time `json:"contained_at,omitempty"`
	EndedAt     *time.Time `json:"ended_at,omitempty"`
}

// Path is the incident's page in the console.
func (i Incident) Path() string { return "/incidents/" + strconv.FormatInt(i.ID, 10) }

// Target is the incident's name in the audit log.
func (i Incident) Target() string { return "incident:" + strconv.FormatInt(i.ID, 10) }

// size takes the unknown for none.
func (p Players) size() int {
	if p.Count == nil {
		return 0
	}
	return *p.Count
}

// weight ranks the unknown under any count, and over none.
func (p Players) weight() int {
	if p.Count == nil {
		return 1
	}
	return 2 * *p.Count
}

func byHarm(a, b Incident) int {
	return cmp.Or(b.Players.weight()-a.Players.weight(), cmp.Compare(a.Severity, b.Severity), a.Since.Compare(b.Since), cmp.Compare(a.ID, b.ID))
}

// Period is the time worth reading about it: from the changes before it to just after its end, if it has ended.
func (i Incident) Period() (from time.Time, to *time.Time) {
	from = i.Since.Add(-measuredOver)
	for _, change := range i.Cause.Changes {
		from = earlier(from, change.Time)
	}
	if i.EndedAt != nil {
		to = new(i.EndedAt.Add(time.Minute))
	}
	return from, to
}
