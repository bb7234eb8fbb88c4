package alerts

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tickwatch/tickwatch/internal/actor"
	"github.com/tickwatch/tickwatch/internal/audit"
	"github.com/tickwatch/tickwatch/internal/fault"
	"github.com/tickwatch/tickwatch/internal/pg"
)

// Severity says how soon someone should look.
type Severity string

// The severities. They sort gravest first.
const (
	Critical Severity = "critical"
	Warning  Severity = "warning"
)

const maxForS = 24 * 3600

// Settings is the part of a rule that operators edit.
type Settings struct {
	Enabled  bool     `json:"enabled"`
	Limit    float64  `json:"limit" doc:"In the rule's unit. Ratios run from 0 to 1."`
	ForS     int      `json:"for_s" doc:"How long an alert is pending before it fires."`
	Severity Severity `json:"severity"`
}

// Rule is something that is watched.
type Rule struct {
	Name   string   `json:"name"`
	Title  string   `json:"title"`
	Help   string   `json:"help"`
	Unit   string   `json:"unit" doc:"Of its limit. Empty for a rule that has none."`
	Below  bool     `json:"below,omitempty" doc:"A value under the limit is the bad one."`
	Labels []string `json:"labels,omitempty" doc:"Those that its alerts can have."`
	Settings
	Defaults  Settings   `json:"defaults"`
	Version   int        `json:"version"`
	CheckedAt *time.Time `json:"checked_at,omitempty"`
	Error     string     `json:"error,omitempty" doc:"Why its last check could not judge."`

	check   check
	measure measure
	every   time.Duration
	// clearFor keeps a value that hovers at its limit from firing again and again.
	clearFor time.Duration
	groupBy  string
}

func findRule(name string) (Rule, error) {
	var names []string
	for _, rule := range catalogue() {
		if names = append(names, rule.Name); rule.Name == name {
			return rule, nil
		}
	}
	return Rule{}, fault.New(fault.NotFound, "there is no alert rule %.64q; the rules are %s", name, strings.Join(names, ", "))
}

// Rules lists every rule with its settings and its last check.
func Rules(ctx context.Context, db pg.DB) ([]Rule, error) {
	stored, err := pg.Structs[struct {
		Rule      string
		Version   int
		Settings  *Settings
		CheckedAt *time.Time
		Error     string
	}](ctx, db, `
		SELECT rule, coalesce(version, 0) AS version, settings, checked_at, coalesce(error, '') AS error
		FROM alert_settings FULL JOIN alert_checks USING (rule)`)
	rules := catalogue()
	for i := range rules {
		rule := &rules[i]
		rule.Defaults = rule.Settings
		for _, row := range stored {
			if row.Rule != rule.Name {
				continue
			}
			if rule.Version, rule.CheckedAt, rule.Error = row.Version, row.CheckedAt, row.Error; row.Settings != nil {
				rule.Settings = *row.Settings
			}
		}
	}
	return rules, err
}

// GetRule returns one of Rules.
func GetRule(ctx context.Context, db pg.DB, name string) (Rule, error) {
	if _, err := findRule(name); err != nil {
		return Rule{}, err
	}
	rules, err := Rules(ctx, db)
	return rules[slices.IndexFunc(rules, func(r Rule) bool { return r.Name == name })], err
}

// Edit changes the settings that it gives.
type Edit struct {
	Enabled  *bool    `json:"enabled,omitempty"`
	Limit    *float64 `json:"limit,omitempty"`
	ForS     *int     `json:"for_s,omitempty"`
	Severity Severity `json:"severity,omitempty" enum:"critical,warning"`
	Version  *int     `json:"version,omitempty" doc:"If given, the edit is refused once the rule has changed."`
}

func (e Edit) over(s Settings) Settings {
	if e.Enabled != nil {
		s.Enabled = *e.Enabled
	}
	if e.Limit != nil {
		s.Limit = *e.Limit
	}
	if e.ForS != nil {
		s.ForS = *e.ForS
	}
	if e.Severity != "" {
		s.Severity = e.Severity
	}
	return s
}

func (r Rule) validate(s Settings) error {
	switch {
	case r.Unit == "" && s.Limit != 0:
		return fault.AtField("limit", "%s has no limit", r.Name)
	case !(s.Limit >= 0) || math.IsInf(s.Limit, 0):
		return fault.AtField("limit", "must be a number from 0 up")
	case r.Unit == "ratio" && s.Limit > 1:
		return fault.AtField("limit", "is a ratio, from 0 to 1 (0%% to 100%%)")
	case r.Name == missingData && (s.Limit < 30 || s.Limit > 3600):
		return fault.AtField("limit", "must be from 30 to 3600 seconds")
	case s.ForS < 0 || s.ForS > maxForS:
		return fault.AtField("for_s", "must be from 0 to %d", maxForS)
	case s.Severity != Critical && s.Severity != Warning:
		return fault.AtField("severity", "must be critical or warning")
	}
	return nil
}

// Describe puts settings into words.
func (r Rule) Describe(s Settings) string {
	if !s.Enabled {
		return "off"
	}
	text := string(s.Severity)
	if r.Unit != "" {
		text += " " + r.side() + " " + quantity(s.Limit, r.Unit)
	}
	if s.ForS > 0 {
		text += fmt.Sprintf(" for %d s", s.ForS)
	}
	return text
}

func (r Rule) side() string {
	if r.Below {
		return "under"
	}
	return "over"
}

func (r Rule) past(value float64) bool {
	if r.Below {
		return value < r.Limit
	}
	return value > r.Limit
}

func quantity(value float64, unit string) string {
	short := func(number float64) string {
		rounded, _ := strconv.ParseFloat(strconv.FormatFloat(number, 'g', 3, 64), 64)
		return strconv.FormatFloat(rounded, 'f', -1, 64)
	}
	switch unit {
	case "ratio":
		return short(100*value) + "%"
	case "ms", "s":
		return short(value) + " " + unit
	case "per_1k":
		return short(value) + " in 1,000"
	case "per_10k":
		return short(value) + " in 10,000"
	}
	return short(value)
}

// EditRule changes a rule, which is then checked at the next step.
func EditRule(ctx context.Context, db pg.DB, intent audit.Intent, name string, edit Edit) (audit.ID, error) {
	return audit.Commit(ctx, db, intent, actor.Operate, func(tx pgx.Tx) (*audit.Change, error) {
		if err := pg.Lock(ctx, tx, alertsLock); err != nil {
			return nil, err
		}
		rule, err := GetRule(ctx, tx, name)
		next := edit.over(rule.Settings)
		if err != nil || next == rule.Settings {
			return nil, err
		}
		if err := rule.validate(next); err != nil {
			return nil, err
		}
		if edit.Version != nil && *edit.Version != rule.Version {
			return nil, fault.New(fault.Conflict, "%s was changed meanwhile, and is now %s; you asked for %s", name, rule.Describe(rule.Settings), rule.Describe(next))
		}
		before, _ := json.Marshal(rule.Settings) // Validated numbers always marshal.
		_, err = tx.Exec(ctx, `
			WITH due AS (DELETE FROM alert_checks WHERE rule = $1)
			INSERT INTO alert_settings VALUES ($1, $2, $3) ON CONFLICT (rule) DO UPDATE SET version = $2, settings = $3`, name, rule.Version+1, next)
		return &audit.Change{
			Action: "alert_rule.edit", Target: "alert_rule:" + name, Detail: map[string]string{"before": string(before)},
			Summary: fmt.Sprintf("Changed the alert %s from %s to %s", name, rule.Describe(rule.Settings), rule.Describe(next)),
		}, err
	})
}
