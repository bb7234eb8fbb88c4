package cases

import (
	"bytes"
	"compress/gzip"
	"context"
	"io"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/tickwatch/tickwatch/internal/fault"
	"github.com/tickwatch/tickwatch/internal/pg"
)

const (
	// latestMatches are preserved, beside those that the score or a report rests on.
	latestMatches    = 50
	maxShotsPerMatch = 5000
)

// Match is the player's part in one match. A number that is nil was not sent.
type Match struct {
	// Number stands for the match within its case.
	Number      int       `json:"number" db:"-"`
	ID          string    `json:"id" ch:"match"`
	Time        time.Time `json:"time" ch:"began"`
	Mode        string    `json:"mode,omitempty" ch:"its_mode"`
	Map         string    `json:"map,omitempty" ch:"its_map"`
	Band        string    `json:"band,omitempty" ch:"its_band"`
	InputDevice string    `json:"input_device,omitempty" ch:"device"`
	Shots       uint64    `json:"shots" ch:"fired"`
	Hits        *uint64   `json:"hits,omitempty" ch:"hits"`
	Headshots   *uint64   `json:"headshots,omitempty" ch:"headshots"`
	Kills       *uint64   `json:"kills,omitempty" ch:"kills"`
	Victims     uint64    `json:"victims" ch:"victims"`
	Network     *Network  `json:"network,omitempty"`
	// ReplayURL is the game's own link, and Replay says that our viewer has the match.
	ReplayURL string `json:"replay_url,omitempty"`
	Replay    bool   `json:"replay"`
}

// Network is the player's connection in a match, beside that of the others in it.
type Network struct {
	Match      string   `json:"-" ch:"match"`
	Region     string   `json:"region,omitempty" ch:"its_region"`
	ASN        uint32   `json:"asn,omitempty" ch:"its_asn"`
	RTTMs      *float64 `json:"rtt_ms,omitempty" ch:"rtt"`
	JitterMs   *float64 `json:"jitter_ms,omitempty" ch:"jitter"`
	Loss       *float64 `json:"loss_ratio,omitempty" ch:"loss"`
	Clamped    *float64 `json:"rewind_clamped_ratio,omitempty" ch:"clamped"`
	Late       *float64 `json:"late_input_ratio,omitempty" ch:"late"`
	OthersRTT  *float64 `json:"others_rtt_ms,omitempty" ch:"others_rtt"`
	OthersLoss *float64 `json:"others_loss_ratio,omitempty" ch:"others_loss"`
}

func idsOf(matches []Match) []string {
	ids := make([]string, len(matches))
	for i, match := range matches {
		ids[i] = match.ID
	}
	return ids
}

func unreadable(err error) error {
	if err == nil {
		return nil
	}
	return fault.Wrap(fault.Unavailable, err, "ClickHouse did not answer, so the player's shots could not be read")
}

// recordedMatches returns the player's latest matches on record, and those that the case's reports name.
func recordedMatches(ctx context.Context, db pg.DB, c Case) ([]Match, error) {
	return pg.Structs[Match](ctx, db, `
		SELECT id, started_at AS time, mode, map, replay_url FROM matches WHERE key IN (
			(SELECT match_key FROM match_players WHERE player_key = $1 ORDER BY match_key DESC LIMIT $3)
			UNION (SELECT m.key FROM reports r JOIN matches m ON m.id = r.match
				JOIN match_players p ON p.match_key = m.key AND p.player_key = $1 WHERE r.case_key = $2 ORDER BY r.key LIMIT $3))`,
		c.PlayerKey, c.Key, latestMatches)
}

// shotMatches sums the player's shots in their latest matches, and in those that are wanted.
func shotMatches(ctx context.Context, ch driver.Conn, player string, wanted []string) (matches []Match, err error) {
	err = ch.Select(ctx, &matches, `
		SELECT match, min(time) AS began, toString(max(mode)) AS its_mode, toString(max(map)) AS its_map,
			toString(argMaxIf(band, time, band != '')) AS its_band,
			arrayStringConcat(arraySort(groupUniqArrayIf(4)(toString(input_device), input_device != '')), ', ') AS device,
			count() AS fired, sum(toUInt64(hit)) AS hits, sum(toUInt64(headshot AND ifNull(hit, true))) AS headshots, sum(toUInt64(kill)) AS kills,
			uniqExactIf(victim, victim != '' AND ifNull(hit, true)) AS victims
		FROM shots WHERE player = ? GROUP BY match
		QUALIFY row_number() OVER (ORDER BY began DESC, match) <= ? OR has(?, match)`, player, latestMatches, wanted)
	return matches, unreadable(err)
}

func connections(ctx context.Context, ch driver.Conn, player string, matches []string) (found []Network, err error) {
	err = ch.Select(ctx, &found, `
		WITH player = ? AS own
		SELECT match, toString(maxIf(region, own)) AS its_region, argMaxIf(asn, time, own) AS its_asn,
			avgIf(rtt_ms, own) AS rtt, avgIf(jitter_ms, own) AS jitter, toFloat64(medianIf(rtt_ms, NOT own)) AS others_rtt,
			sumIf(up_loss_count + down_loss_count, own) / nullIf(sumIf(up_loss_base + down_loss_base, own), 0) AS loss,
			sumIf(up_loss_count + down_loss_count, NOT own) / nullIf(sumIf(up_loss_base + down_loss_base, NOT own), 0) AS others_loss,
			sumIf(clamp_count, own) / nullIf(sumIf(clamp_base, own), 0) AS clamped,
			sumIf(late_count, own) / nullIf(sumIf(late_base, own), 0) AS late
		FROM network WHERE match IN (?) GROUP BY match HAVING countIf(own) > 0`, player, matches)
	return found, unreadable(err)
}

// copyShots returns the player's shots in each match as gzipped NDJSON, in the stream's own fields.
// Victims are left out, so that erasing one never has to touch another player's case.
func copyShots(ctx context.Context, ch driver.Conn, player string, matches []string) (map[string][]byte, error) {
	var found []struct {
		Match string `ch:"match"`
		Lines string `ch:"lines"`
	}
	err := ch.Select(ctx, &found, `
		SELECT match, arrayStringConcat(groupArray(line)) AS lines FROM (
			SELECT match, formatRow('JSONEachRow', * EXCEPT (victim, stored_at, batch)) AS line
			FROM shots WHERE player = ? AND match IN (?) ORDER BY match, time, tick LIMIT ? BY match
		) GROUP BY match
		SETTINGS date_time_output_format = 'iso', output_format_json_quote_64bit_integers = 0`, player, matches, maxShotsPerMatch)
	copies := map[string][]byte{}
	for _, match := range found {
		var packed bytes.Buffer
		zipper := gzip.NewWriter(&packed)
		_, _ = io.WriteString(zipper, match.Lines) // A buffer takes everything.
		_ = zipper.Close()
		copies[match.Match] = packed.Bytes()
	}
	return copies, unreadable(err)
}
