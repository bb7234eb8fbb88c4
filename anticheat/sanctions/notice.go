package sanctions

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tickwatch/tickwatch/internal/actor"
	"github.com/tickwatch/tickwatch/internal/events"
	"github.com/tickwatch/tickwatch/internal/page"
	"github.com/tickwatch/tickwatch/internal/pg"
	"github.com/tickwatch/tickwatch/internal/prose"
)

const timeLayout = "2 January 2006, 15:04 UTC"

// Statement is what the player is told. It holds nothing of the evidence, and names no reviewer.
type Statement struct {
	Measure     string `json:"measure"`
	Facts       string `json:"facts"`
	Automation  string `json:"automation"`
	Rule        string `json:"rule"`
	HowToAppeal string `json:"how_to_appeal"`
}

// Notice is a sanction as the studio's backend sees it.
type Notice struct {
	ID          string     `json:"id"`
	Player      string     `json:"player" doc:"Empty once the player is erased."`
	Measure     Measure    `json:"measure" doc:"warning, ranked_restriction, timed_ban or permanent_ban."`
	Modes       []string   `json:"modes,omitempty" doc:"The modes that a ranked restriction closes."`
	State       State      `json:"state" doc:"active, expired, revoked or overturned."`
	StartedAt   time.Time  `json:"started_at"`
	EndsAt      *time.Time `json:"ends_at,omitempty"`
	AppealUntil time.Time  `json:"appeal_until"`
	Statement   Statement  `json:"statement"`
	Change      int64      `json:"change" doc:"Grows with every change, so the higher of two notices is the newer."`
}

// Statement words the sanction for its player. For one that is pending, it is a draft without dates.
func (s Sanction) Statement() Statement {
	until := "for " + span(s.DurationS)
	statement := Statement{Facts: s.Facts, Rule: s.Rule, Automation: "No automated system flagged your play. A person made this decision."}
	if s.Detected {
		statement.Automation = "An automated system flagged your play for review. A person made this decision."
	}
	if s.StartedAt != nil {
		until = "until " + s.StartedAt.Add(time.Duration(s.DurationS)*time.Second).UTC().Format(timeLayout)
		statement.HowToAppeal = fmt.Sprintf("You can appeal decision %s until %s, and a different person will hear it. %s", s.ID, s.AppealUntil.UTC().Format(timeLayout), s.HowToAppeal)
	}
	modes := "ranked modes"
	if len(s.Modes) > 0 {
		modes = strings.Join(s.Modes, " or ")
	}
	statement.Measure = map[Measure]string{
		Warning:           "This is a warning. You can keep playing.",
		RankedRestriction: "You cannot play " + modes + " " + until + ".",
		TimedBan:          "You are banned " + until + ".",
		PermanentBan:      "You are banned permanently.",
	}[s.Measure]
	if s.State == Revoked || s.State == Overturned {
		statement.Measure, statement.HowToAppeal = "Your "+s.Measure.words()+" has been taken back.", "There is nothing left to appeal."
	}
	return statement
}

func span(seconds int64) string {
	n, unit := seconds/60, "minute"
	switch {
	case seconds%86400 == 0:
		n, unit = seconds/86400, "day"
	case seconds%3600 == 0:
		n, unit = seconds/3600, "hour"
	}
	return prose.Plural(int(n), unit, unit+"s")
}

// Describe names the measure with its length, such as "timed ban of 7 days".
func (s Sanction) Describe() string {
	if s.Measure.Timed() {
		return s.Measure.words() + " of " + span(s.DurationS)
	}
	return s.Measure.words()
}

func (s Sanction) notice() Notice {
	return Notice{
		ID: s.ID, Player: s.Player, Measure: s.Measure, Modes: s.Modes, State: s.State,
		StartedAt: *s.StartedAt, EndsAt: s.EndsAt, AppealUntil: *s.AppealUntil, Statement: s.Statement(), Change: s.Change,
	}
}

// publish moves those of the sanctions that have started to the end of the feed, and sends their events.
func publish(ctx context.Context, tx pgx.Tx, keys []int64, now time.Time) error {
	// With its sanction over, nothing is left to recognise an erased player by.
	_, err := tx.Exec(ctx, `
		UPDATE sanctions SET change = nextval('sanction_changes'), subject = CASE WHEN player_key IS NOT NULL OR state = 'active' THEN subject END
		WHERE key = ANY($1) AND started_at IS NOT NULL`, keys)
	if err != nil {
		return err
	}
	changed, err := find(ctx, tx, `s.key = ANY($1) AND s.started_at IS NOT NULL`, keys)
	if err != nil {
		return err
	}
	for _, s := range changed {
		event := events.Event{
			Type: "sanction.ended", Time: now, Subject: Target(s.ID), Summary: fmt.Sprintf("A %s ended: %s", s.Measure.words(), s.State),
			Link: "/sanctions/" + s.ID, Data: map[string]any{"sanction": s.notice()},
		}
		if s.State == Active {
			event.Type, event.Summary = "sanction.started", "A "+s.Describe()+" started"
		}
		if err := events.Publish(ctx, tx, event); err != nil {
			return err
		}
	}
	return nil
}

// Feed is a page of notices, in the order of their last change.
type Feed struct {
	page.Of[Notice]
	Cursor string `json:"cursor" doc:"Poll with this for whatever changes after this page. Never absent."`
}

// requireBackend admits the studio's backend and reviewers, and nobody who only reads.
func requireBackend(who actor.Actor) error { return who.Require(actor.ManagePlayers, actor.Review) }

// Changes continues the feed of the sanctions that have started. One that changes again comes again.
func Changes(ctx context.Context, db pg.DB, who actor.Actor, filter Filter, cursor string, limit int) (Feed, error) {
	if err := requireBackend(who); err != nil {
		return Feed{}, err
	}
	where, err := filter.where()
	if err != nil {
		return Feed{}, err
	}
	where.Add("s.change IS NOT NULL")
	request := page.Request{Cursor: cursor, Limit: limit, OldestFirst: true}
	found, err := list(ctx, db, selectSanctions, "s.change", where, request, func(s Sanction) int64 { return s.Change })
	feed := Feed{Of: page.Of[Notice]{Items: []Notice{}, Next: found.Next}, Cursor: cursor}
	if cursor == "" {
		feed.Cursor = "0"
	}
	for _, s := range found.Items {
		feed.Items, feed.Cursor = append(feed.Items, s.notice()), strconv.FormatInt(s.Change, 36)
	}
	return feed, err
}
