package cli

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/tickwatch/tickwatch/anticheat/sanctions"
	"github.com/tickwatch/tickwatch/internal/prose"
)

type sanctionCommands struct {
	List           sanctionListCommand    `cmd:"" help:"List a player's sanctions that have started. A wave lists its pending ones."`
	Show           sanctionShowCommand    `cmd:"" help:"Show a sanction, and what its player is told."`
	Start          sanctionStartCommand   `cmd:"" help:"Start a sanction ahead of its wave."`
	Revoke         sanctionRevokeCommand  `cmd:"" help:"Take a sanction back, and restore the matches voided for it."`
	Reissue        sanctionReissueCommand `cmd:"" help:"Put a copy of a withdrawn or revoked sanction into the open wave."`
	VoidMatches    sanctionVoidCommand    `cmd:"" help:"Void a banned player's matches, which refunds their opponents."`
	RestoreMatches sanctionRestoreCommand `cmd:"" help:"Restore the matches voided for a ban."`
}

type sanctionListCommand struct {
	Player string `arg:"" help:"The player's id."`
	remote
}

func (c sanctionListCommand) Run(r run) error {
	return show(r, c.remote, http.MethodGet, "/v1/sanctions?"+url.Values{"player": {c.Player}}.Encode(), nil, func(feed sanctions.Feed) {
		table(r, "SANCTION\tSTATE\tMEASURE\tSTARTED\tENDS", feed.Items, func(n sanctions.Notice) string {
			return fmt.Sprintf("%s\t%s\t%s\t%s\t%s", n.ID, n.State, n.Measure, instant(n.StartedAt), instantOr(n.EndsAt, "-"))
		})
		noteMore(r, feed.Of)
		if len(feed.Items) == 0 {
			r.note("None has started for this id. One that is pending is in its wave: tickwatch wave list")
		}
	})
}

type sanctionShowCommand struct {
	Sanction string `arg:"" help:"The sanction's id."`
	remote
}

func (c sanctionShowCommand) Run(r run) error {
	type detail struct {
		sanctions.Sanction
		Statement sanctions.Statement
	}
	return show(r, c.remote, http.MethodGet, path("/v1/sanctions/{}", c.Sanction), nil, func(s detail) {
		r.say("%s for %s: %s, %s.", s.ID, cmp.Or(s.Player, "an erased player"), s.Describe(), s.State)
		r.say("Decided by %s. Case: %s. Wave: %s.", strings.Join(s.Reviewers, " and "), cmp.Or(s.Case, "-"), cmp.Or(s.Wave, "-"))
		r.say("Started: %s. Ends: %s. Matches voided: %d.", instantOr(s.StartedAt, "-"), instantOr(s.EndsAt, "-"), s.Voided)
		told, opening := s.Statement, "The player is told"
		if s.StartedAt == nil {
			opening = "The player knows nothing of it. They would be told"
		}
		r.say("%s: %q", opening, strings.TrimSpace(strings.Join([]string{told.Measure, told.Facts, told.Automation, told.Rule, told.HowToAppeal}, " ")))
	})
}

type onSanction struct {
	Sanction string `arg:"" help:"The sanction's id."`
	reasoned
}

func (c onSanction) route(verb string) string { return path("/v1/sanctions/{}/"+verb, c.Sanction) }

type sanctionStartCommand struct{ onSanction }

func (c sanctionStartCommand) Run(r run) error {
	return c.act(r, c.route("start"), fields{}, "Started "+c.Sanction)
}

type sanctionRevokeCommand struct{ onSanction }

func (c sanctionRevokeCommand) Run(r run) error {
	err := c.act(r, c.route("revoke"), fields{}, "Took back "+c.Sanction)
	if err == nil && !c.JSON {
		r.note("This leaves the case's verdict as it is. If that was wrong too, use: tickwatch case take-back")
	}
	return err
}

type sanctionReissueCommand struct{ onSanction }

func (c sanctionReissueCommand) Run(r run) error {
	if err := c.act(r, c.route("reissue"), fields{}, "Reissued "+c.Sanction); err != nil || c.JSON {
		return err
	}
	return show(r, c.remote, http.MethodGet, path("/v1/sanctions/{}", c.Sanction), nil, func(s sanctions.Sanction) { r.say("Its copy is %s.", s.ReissuedAs) })
}

type sanctionVoidCommand struct {
	onSanction
	refundFlags
}

func (c sanctionVoidCommand) Run(r run) error { return c.void(r, c.reasoned, c.route) }

type sanctionRestoreCommand struct{ onSanction }

func (c sanctionRestoreCommand) Run(r run) error {
	return c.act(r, c.route("restore-matches"), fields{}, "Restored the matches voided for "+c.Sanction)
}

// refundFlags choose among the matches of a sanction's or a wave's banned players.
type refundFlags struct {
	Days     int  `default:"30" help:"How far back, up to 30."`
	WinsOnly bool `help:"Only their wins, so that whoever beat them keeps the points."`
	wary
}

func (f refundFlags) void(r run, c reasoned, route func(verb string) string) error {
	if f.Days < 1 || f.Days > sanctions.MaxRefundDays {
		return usagef("--days must be from 1 to %d", sanctions.MaxRefundDays)
	}
	query := url.Values{"days": {strconv.Itoa(f.Days)}, "wins_only": {strconv.FormatBool(f.WinsOnly)}}
	preview, err := ask[sanctions.RefundPreview](r, c.remote, http.MethodGet, route("void-preview")+"?"+query.Encode(), nil)
	if err != nil {
		return err
	}
	matches := prose.Plural(preview.Matches, "match", "matches")
	var warnings []string
	if preview.Matches > 0 {
		warnings = append(warnings, fmt.Sprintf("This voids %s, refunds %.0f points to %s, and takes %.0f back from %s.", matches,
			preview.PointsRefunded, prose.Plural(preview.Refunded, "player", "players"), preview.PointsCharged, prose.Plural(preview.Charged, "other", "others")))
	} else {
		r.note("They have no %s in the last %s that still counts.", map[bool]string{true: "win", false: "completed match"}[f.WinsOnly], prose.Plural(f.Days, "day", "days"))
	}
	if preview.Left > 0 {
		warnings = append(warnings, prose.Count(preview.Left)+" more are past the limit of one command. Repeat it for those.")
	}
	if err := f.warn(r, warnings...); err != nil {
		return err
	}
	return c.act(r, route("void-matches"), fields{"days": f.Days, "wins_only": f.WinsOnly}, "Voided "+matches)
}
