package alerts

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tickwatch/tickwatch/internal/actor"
	"github.com/tickwatch/tickwatch/internal/audit"
	"github.com/tickwatch/tickwatch/internal/fault"
	"github.com/tickwatch/tickwatch/internal/ident"
	"github.com/tickwatch/tickwatch/internal/pg"
)

const (
	maxSilence  = 30 * 24 * time.Hour
	maxSilences = 500
)

// LabelNames lists what alerts can be about.
func LabelNames() []string {
	var names []string
	for _, rule := range catalogue() {
		names = append(names, rule.Labels...)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// Scope picks the alerts of a rule, those with some labels, or both.
type Scope struct {
	Rule   string `json:"rule,omitempty" doc:"Any rule, if absent."`
	Labels Labels `json:"labels,omitempty" doc:"An alert must have all of these."`
}

// Covers reports whether an alert is in the scope.
func (s Scope) Covers(alert Alert) bool {
	for name, value := range s.Labels {
		if alert.Labels[name] != value {
			return false
		}
	}
	return s.Rule == "" || s.Rule == alert.Rule
}

func (s Scope) String() string {
	if s.Rule == "" {
		return Alert{Rule: "every alert", Labels: s.Labels}.name()
	}
	return Alert{Rule: s.Rule, Labels: s.Labels}.name()
}

// Check refuses a scope that could cover nothing, or would cover everything.
func (s Scope) Check() error {
	rule, err := findRule(s.Rule)
	if s.Rule != "" && err != nil {
		return fault.AtField("rule", "%s", fault.From(err).Message)
	}
	if s.Rule == "" && len(s.Labels) == 0 {
		return fault.AtField("rule", "name a rule or a label; a silence may not cover every alert")
	}
	for _, name := range slices.Sorted(maps.Keys(s.Labels)) {
		if !slices.Contains(LabelNames(), name) {
			return fault.AtField("labels", "no alert has the label %.64q; they have %s", name, strings.Join(LabelNames(), ", "))
		}
		if s.Rule != "" && !slices.Contains(rule.Labels, name) {
			return fault.AtField("labels", "alerts of %s have no %s; they have %s", s.Rule, name, cmp.Or(strings.Join(rule.Labels, ", "), "no labels"))
		}
		if err := ident.Check("labels."+name, s.Labels[name]); err != nil {
			return err
		}
	}
	return nil
}

// Silence keeps some alerts from being sent. They still show.
type Silence struct {
	ID int64 `json:"id"`
	Scope
	CreatedAt time.Time `json:"created_at"`
	Until     time.Time `json:"until"`
	Actor     string    `json:"actor"`
	Reason    string    `json:"reason"`
}

// Silences is those in force, the longest first.
type Silences []Silence

// LoadSilences reads those in force.
func LoadSilences(ctx context.Context, db pg.DB, now time.Time) (Silences, error) {
	return pg.Structs[Silence](ctx, db, `SELECT * FROM silences WHERE until > $1 ORDER BY until DESC, id`, now)
}

// GetSilence returns one silence, in force or not.
func GetSilence(ctx context.Context, db pg.DB, id int64) (Silence, error) {
	return pg.One[Silence](ctx, db, "silence", strconv.FormatInt(id, 10), `SELECT * FROM silences WHERE id = $1`, id)
}

// Covering returns a silence that covers the alert, if there is one.
func (silences Silences) Covering(alert Alert) (Silence, bool) {
	if i := slices.IndexFunc(silences, func(s Silence) bool { return s.Covers(alert) }); i >= 0 {
		return silences[i], true
	}
	return Silence{}, false
}

// Target is the silence's name in the audit log.
func (s Silence) Target() string { return "silence:" + strconv.FormatInt(s.ID, 10) }

// AddSilence starts a silence, unless the same one was just made.
func AddSilence(ctx context.Context, db pg.DB, intent audit.Intent, scope Scope, length time.Duration) (silence Silence, entry audit.ID, err error) {
	scope.Labels = maps.Collect(maps.All(scope.Labels))
	if asn, ok := scope.Labels["asn"]; ok {
		scope.Labels["asn"] = strings.TrimPrefix(strings.ToUpper(asn), "AS")
	}
	silence = Silence{Scope: scope, CreatedAt: intent.Now, Until: intent.Now.Add(length), Actor: intent.Actor.Name, Reason: strings.TrimSpace(intent.Reason)}
	entry, err = audit.Commit(ctx, db, intent, actor.Operate, func(tx pgx.Tx) (*audit.Change, error) {
		if err := scope.Check(); err != nil {
			return nil, err
		}
		if length < time.Second || length > maxSilence {
			return nil, fault.AtField("duration_s", "must be from 1 second to %.0f days", maxSilence.Hours()/24)
		}
		if err := pg.Lock(ctx, tx, alertsLock); err != nil {
			return nil, err
		}
		present, err := LoadSilences(ctx, tx, intent.Now)
		if err != nil {
			return nil, err
		}
		for _, other := range present {
			if other.Rule == scope.Rule && maps.Equal(other.Labels, scope.Labels) && other.Until.Sub(silence.Until).Abs() < time.Minute {
				silence = other
				return nil, nil
			}
		}
		if len(present) >= maxSilences {
			return nil, fault.New(fault.Conflict, "there are %d silences, which is the limit", maxSilences)
		}
		err = tx.QueryRow(ctx, `INSERT INTO silences (rule, labels, created_at, until, actor, reason) VALUES ($1, $2, $3, $4, $5, $6) RETURNING id`,
			scope.Rule, scope.Labels, silence.CreatedAt, silence.Until, silence.Actor, silence.Reason).Scan(&silence.ID)
		return &audit.Change{
			Action: "silence.add", Target: silence.Target(), Summary: "Silenced " + scope.String() + " until " + silence.Until.UTC().Format("2 Jan 15:04 UTC"),
		}, err
	})
	return silence, entry, err
}

// EndSilence ends a silence now. Its alerts that still fire are sent at the next step.
func EndSilence(ctx context.Context, db pg.DB, intent audit.Intent, id int64) (audit.ID, error) {
	return audit.Commit(ctx, db, intent, actor.Operate, func(tx pgx.Tx) (*audit.Change, error) {
		silence, err := GetSilence(ctx, tx, id)
		if err != nil {
			return nil, err
		}
		ended, err := tx.Exec(ctx, `UPDATE silences SET until = $2 WHERE id = $1 AND until > $2`, id, intent.Now)
		if err != nil || ended.RowsAffected() == 0 {
			return nil, err
		}
		return &audit.Change{Action: "silence.end", Target: silence.Target(), Summary: "Ended the silence of " + silence.String()}, nil
	})
}
