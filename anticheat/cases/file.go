package cases

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/tickwatch/tickwatch/anticheat/detector"
	"github.com/tickwatch/tickwatch/anticheat/sanctions"
	"github.com/tickwatch/tickwatch/internal/actor"
	"github.com/tickwatch/tickwatch/internal/fault"
	"github.com/tickwatch/tickwatch/internal/pg"
)

// File is a case with all that a reviewer decides on.
type File struct {
	Case
	Blind bool `json:"blind" doc:"Names and ids are hidden, because the reader reviews blind."`
	// Findings is nil if the detector has not scored the player.
	Findings *detector.Evidence `json:"findings,omitempty"`
	Played   []Match            `json:"played" doc:"Oldest first."`
	Reports  []Report           `json:"reports"`
	Links    []Link             `json:"links"`
	Notes    []Note             `json:"notes"`
	Verdicts []Verdict          `json:"verdicts"`
	Others   []Case             `json:"other_cases"`
	// Sanctions would name the player, so a blind reader gets none.
	Sanctions []sanctions.Sanction `json:"sanctions,omitempty" doc:"Those that this case led to. Absent in blind review."`
	NeedsTwo  string               `json:"needs_two_reviewers,omitempty" doc:"Why any sanction of this player needs a second reviewer."`
	Caveats   []string             `json:"caveats" doc:"Where the evidence is thin or missing, or has an innocent explanation."`
}

// File returns a case with its evidence. Once that is preserved, it works while ClickHouse is down.
func (d *Desk) File(ctx context.Context, who actor.Actor, id string, now time.Time) (File, error) {
	blind, err := d.Blind(ctx, who)
	if err != nil {
		return File{}, err
	}
	d.freshen(ctx, id, now)
	f, err := d.file(ctx, id)
	if err != nil {
		return File{}, err
	}
	if blind {
		f.hideIdentities()
	} else if f.Sanctions, err = sanctions.Of(ctx, d.DB, who, f.Player); err != nil {
		return File{}, err
	}
	f.Sanctions = slices.DeleteFunc(f.Sanctions, func(s sanctions.Sanction) bool { return s.Case != f.ID })
	f.Case = f.shown(blind, now)
	for i, other := range f.Others {
		f.Others[i] = other.shown(blind, now)
	}
	return f, nil
}

func (d *Desk) file(ctx context.Context, id string) (f File, err error) {
	if f.Case, err = load(ctx, d.DB, id); err != nil {
		return f, err
	}
	var (
		failures [8]error
		findings []*detector.Evidence
	)
	findings, failures[0] = pg.Column[*detector.Evidence](ctx, d.DB, `SELECT findings FROM case_findings WHERE case_key = $1`, f.Key)
	f.Played, failures[1] = d.played(ctx, f.Case)
	f.Reports, failures[2] = reportsOf(ctx, d.DB, f.Case)
	f.Links, failures[3] = pg.Structs[Link](ctx, d.DB, `SELECT key, url, title, added_by, time FROM case_links WHERE case_key = $1 ORDER BY key`, f.Key)
	f.Notes, failures[4] = pg.Structs[Note](ctx, d.DB, `SELECT author, text, time FROM case_notes WHERE case_key = $1 ORDER BY key`, f.Key)
	f.Verdicts, failures[5] = verdictsOf(ctx, d.DB, f.Case)
	f.Others, failures[6] = pg.Structs[Case](ctx, d.DB, selectCases+` WHERE c.player_key = $1 AND c.key <> $2 ORDER BY c.key DESC`, f.PlayerKey, f.Key)
	f.NeedsTwo, failures[7] = f.needsTwo(ctx, d.DB)
	f.Findings = cmp.Or(findings...)
	f.Caveats = f.caveats()
	return f, errors.Join(failures[:]...)
}

// played reads the preserved matches. A replay, or a link to one, may have come since.
func (d *Desk) played(ctx context.Context, c Case) ([]Match, error) {
	played, err := pg.Column[Match](ctx, d.DB, `
		SELECT kept.summary || jsonb_strip_nulls(jsonb_build_object('number', kept.number, 'replay_url', nullif(m.replay_url, '')))
		FROM case_matches kept LEFT JOIN matches m ON m.id = kept.match WHERE kept.case_key = $1 ORDER BY kept.number`, c.Key)
	if err != nil {
		return nil, err
	}
	stored, err := d.Replays.Stored(ctx, d.DB, idsOf(played))
	for i, match := range played {
		played[i].Replay = slices.Contains(stored, match.ID)
		if LinkAt(match.ReplayURL, c.Player, 0) == "" {
			played[i].ReplayURL = ""
		}
	}
	return played, err
}

// Match returns the preserved match that the file calls by this id.
func (f File) Match(id string) (Match, bool) {
	if i := slices.IndexFunc(f.Played, func(m Match) bool { return m.ID == id }); i >= 0 {
		return f.Played[i], true
	}
	return Match{}, false
}

// Proposed returns the verdict that waits for a second reviewer, or nil.
func (f File) Proposed() *Verdict {
	if f.State != SecondReview {
		return nil
	}
	return standing(f.Verdicts)
}

// Agreed returns the sanction that the case ended with, or nil.
func (f File) Agreed() *Proposal {
	last := standing(f.Verdicts)
	if f.Outcome != Cheating || last == nil {
		return nil
	}
	if first := standing(f.Verdicts[:len(f.Verdicts)-1]); first != nil {
		agreed, _ := reconcile(first.Ruling, last.Ruling)
		return agreed.Sanction
	}
	return last.Sanction
}

// Unmasked returns the file with every id, for the console to find a replay by. It must not be shown in blind review.
func (d *Desk) Unmasked(ctx context.Context, who actor.Actor, id string) (File, error) {
	blind, err := d.Blind(ctx, who)
	if err != nil {
		return File{}, err
	}
	f, err := d.file(ctx, id)
	f.Blind = blind
	return f, err
}

// Shots returns a case's preserved shots as NDJSON, which "import shots" reads.
func (d *Desk) Shots(ctx context.Context, who actor.Actor, id string) ([]byte, error) {
	blind, err := d.Blind(ctx, who)
	if err != nil {
		return nil, err
	}
	if blind {
		return nil, fault.New(fault.Conflict, "the shots name the player and the matches; turn blind review off to download them")
	}
	c, err := load(ctx, d.DB, id)
	if err != nil {
		return nil, err
	}
	return d.shots(ctx, c)
}

func (d *Desk) shots(ctx context.Context, c Case) ([]byte, error) {
	packed, err := pg.Column[[]byte](ctx, d.DB, `SELECT rows FROM case_matches WHERE case_key = $1 AND rows <> '' ORDER BY number`, c.Key)
	if err != nil || len(packed) == 0 {
		return nil, err
	}
	lines, err := gzip.NewReader(bytes.NewReader(bytes.Join(packed, nil)))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(lines)
}
