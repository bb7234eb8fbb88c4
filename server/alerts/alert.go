// Package alerts watches the fleet, and tells people when it passes a limit.
//
// A rule's check finds what is wrong now; Step turns findings into alerts that
// are pending, firing or resolved, and queues their notifications in the same
// transaction. A check that cannot read its data changes no alert.
package alerts

import (
	"context"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tickwatch/tickwatch/internal/fault"
	"github.com/tickwatch/tickwatch/internal/page"
	"github.com/tickwatch/tickwatch/internal/pg"
)

// State is where an alert is in its life.
type State string

// An alert that clears while it is pending leaves no record.
const (
	Pending  State = "pending"
	Firing   State = "firing"
	Resolved State = "resolved"
)

// Labels say what an alert is about.
type Labels map[string]string

func (l Labels) String() string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(l)) {
		pairs = append(pairs, name+"="+l[name])
	}
	return strings.Join(pairs, ", ")
}

// Alert is one thing past one rule's limit.
type Alert struct {
	ID       int64    `json:"id"`
	Rule     string   `json:"rule"`
	Labels   Labels   `json:"labels"`
	State    State    `json:"state" doc:"pending, firing or resolved."`
	Severity Severity `json:"severity"`
	Value    float64  `json:"value" doc:"When it was last past its limit."`
	Limit    float64  `json:"limit" db:"limit_value"`
	Players  int      `json:"players,omitempty" doc:"Those hurt, where that is known."`
	Summary  string   `json:"summary"`
	Link     string   `json:"link" doc:"The evidence, in the console, from before the alert began."`
	Samples  int64    `json:"samples,omitempty" doc:"How many frames, tickets, players or matches the value was measured over. For the network, the players heard in its region."`
	Suspect  *Suspect `json:"suspect,omitempty" doc:"The schedule version or the nodes that measurements point to."`

	StartedAt       time.Time        `json:"started_at"`
	SeenAt          time.Time        `json:"seen_at"`
	FiredAt         *time.Time       `json:"fired_at,omitempty"`
	ResolvedAt      *time.Time       `json:"resolved_at,omitempty"`
	NotifiedAt      *time.Time       `json:"notified_at,omitempty"`
	RefreshedAt     *time.Time       `json:"-"`
	Acknowledgement *Acknowledgement `json:"acknowledgement,omitempty"`
}

// Target is the alert's name in the audit log.
func (a Alert) Target() string { return "alert:" + strconv.FormatInt(a.ID, 10) }

// evidenceLead is how much of the calm before an alert a page shows, or zero for a page with no period.
func evidenceLead(path string) time.Duration {
	switch section, _, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/"); section {
	case "matches": // They are listed by their start.
		return time.Hour
	case "explore", "builds", "network", "fleet", "matchmaking", "pipeline", "audit":
		return 15 * time.Minute
	}
	return 0
}

// evidence gives a link the alert's period, so that a notification read hours later still
// leads to what it was about. While the alert is open, the period runs to the present.
func (a Alert) evidence(link string, until *time.Time) string {
	address, err := url.Parse(link)
	if err != nil || evidenceLead(address.Path) == 0 {
		return link
	}
	query := address.Query()
	query.Set("from", a.StartedAt.Add(-evidenceLead(address.Path)).UTC().Format(time.RFC3339))
	if query.Del("to"); until != nil {
		query.Set("to", until.UTC().Format(time.RFC3339))
	}
	address.RawQuery = query.Encode()
	return address.String()
}

// Get returns one alert.
func Get(ctx context.Context, db pg.DB, id int64) (Alert, error) {
	return pg.One[Alert](ctx, db, "alert", strconv.FormatInt(id, 10), `SELECT * FROM alerts WHERE id = $1`, id)
}

// Open lists the alerts that are pending or firing, the gravest first.
func Open(ctx context.Context, db pg.DB) ([]Alert, error) {
	return pg.Structs[Alert](ctx, db, `SELECT * FROM alerts WHERE state <> 'resolved' ORDER BY state, severity, players DESC, id`)
}

// Filter narrows a list of alerts. Empty fields match everything.
type Filter struct {
	State State  `query:"state"`
	Rule  string `query:"rule"`
}

// List returns a page of alerts in order of their start.
func List(ctx context.Context, db pg.DB, filter Filter, request page.Request) (page.Of[Alert], error) {
	if states := []State{Pending, Firing, Resolved}; filter.State != "" && !slices.Contains(states, filter.State) {
		return page.Of[Alert]{}, fault.AtField("state", "must be one of %v", states)
	}
	if _, err := findRule(filter.Rule); filter.Rule != "" && err != nil {
		return page.Of[Alert]{}, err
	}
	var where pg.Where
	where.Equal("state", string(filter.State))
	where.Equal("rule", filter.Rule)
	position, err := request.Position(1)
	if err != nil {
		return page.Of[Alert]{}, err
	}
	if position != nil {
		where.Add("id "+request.After()+" ?", position[0])
	}
	found, err := pg.Structs[Alert](ctx, db, `SELECT * FROM alerts`+where.String()+request.OrderBy("id"), where.Args...)
	return page.Cut(request, found, func(a Alert) []int64 { return []int64{a.ID} }), err
}

// Group is the alerts that are shown and sent together: those of one rule, about one region, build or mode.
type Group struct {
	Rule   string
	Labels Labels
	Alerts []Alert
}

// Groups keeps the order of the alerts.
func Groups(alerts []Alert) (groups []Group) {
	for _, alert := range alerts {
		rule, _ := findRule(alert.Rule)
		shared := Labels{}
		if value, ok := alert.Labels[rule.groupBy]; ok {
			shared[rule.groupBy] = value
		}
		i := slices.IndexFunc(groups, func(g Group) bool { return g.Rule == alert.Rule && maps.Equal(g.Labels, shared) })
		if i < 0 {
			i, groups = len(groups), append(groups, Group{Rule: alert.Rule, Labels: shared})
		}
		groups[i].Alerts = append(groups[i].Alerts, alert)
	}
	return groups
}

// Summary is the first few alerts' sentences, and how many more there are.
func (g Group) Summary() string {
	const shown = 3
	var sentences []string
	for _, alert := range g.Alerts[:min(len(g.Alerts), shown)] {
		sentences = append(sentences, alert.Summary)
	}
	if more := len(g.Alerts) - shown; more > 0 {
		sentences = append(sentences, "And "+strconv.Itoa(more)+" more.")
	}
	return strings.Join(sentences, " ")
}

const retention = 90 * 24 * time.Hour

// Prune deletes alerts and silences that ended long ago.
func Prune(ctx context.Context, db pg.DB, now time.Time) error {
	_, err := db.Exec(ctx, `WITH old AS (DELETE FROM silences WHERE until < $1) DELETE FROM alerts WHERE resolved_at < $1`, now.Add(-retention))
	return err
}
