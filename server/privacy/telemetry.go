package privacy

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/tickwatch/tickwatch/internal/database"
	"github.com/tickwatch/tickwatch/internal/fault"
)

// maxRows is the most rows of one table in an export.
const maxRows = 500_000

// measured is a ClickHouse table that names players. They are found by their columns, so a new one is never missed.
type measured struct {
	Table  string `ch:"table"`
	Player bool   `ch:"player"`
	Victim bool   `ch:"victim"`
	// Raw is true of a stream, as opposed to the detector's sums of it.
	Raw bool `ch:"raw"`
}

func (s Stores) measured(ctx context.Context) (tables []measured, err error) {
	err = s.clickhouse.Select(ctx, &tables, `
		SELECT table, toBool(max(name = 'player')) AS player, toBool(max(name = 'victim')) AS victim, toBool(max(name = 'node')) AS raw FROM system.columns
		WHERE database = currentDatabase() AND table IN (SELECT name FROM system.tables WHERE database = currentDatabase() AND (engine LIKE '%MergeTree' OR engine = 'Distributed'))
		GROUP BY table HAVING player OR victim ORDER BY table`)
	return tables, unreachable(err)
}

func unreachable(err error) error {
	if err == nil {
		return nil
	}
	return fault.Wrap(fault.Unavailable, err, "ClickHouse is not answering")
}

// selection is some of a player's rows, without the other player in them.
type selection struct{ name, columns, from string }

func (s Stores) selections(ctx context.Context) (all []selection, err error) {
	tables, err := s.measured(ctx)
	for _, t := range tables {
		if t.Raw && t.Player {
			all = append(all, selection{t.Table, `* EXCEPT (victim, batch)`, " FROM `" + t.Table + "` WHERE player = ?"})
		}
		if t.Raw && t.Victim {
			all = append(all, selection{t.Table + "_taken", `COLUMNS('^(time|match|tick|weapon|hit|headshot|kill|damage)$')`, " FROM `" + t.Table + "` WHERE victim = ?"})
		}
	}
	return all, err
}

func (s Stores) read(ctx context.Context, what selection, id string) (json.RawMessage, error) {
	var rows []struct {
		JSON string `ch:"json"`
	}
	err := s.clickhouse.Select(ctx, &rows, `SELECT formatRowNoNewline('JSONEachRow', `+what.columns+`) AS json`+what.from+` ORDER BY time LIMIT ?
		SETTINGS date_time_output_format = 'iso', output_format_json_quote_64bit_integers = 0`, id, maxRows+1)
	if len(rows) > maxRows {
		return nil, fault.New(fault.TooLarge, "the player has over %d rows of %s, which is the limit of an export", maxRows, what.name)
	}
	objects := make([]string, len(rows))
	for i, row := range rows {
		objects[i] = row.JSON
	}
	return json.RawMessage("[" + strings.Join(objects, ",") + "]"), unreachable(err)
}

// forget has ClickHouse rewrite every part that names the player, and says what
// is still to wait for. It keeps no state: a mutation carries its erasure's id.
func (s Stores) forget(ctx context.Context, e pending) (waitingFor string, err error) {
	tables, err := s.measured(ctx)
	if err != nil {
		return "", err
	}
	// ClickHouse remembers a mutation's text, so that has a hash in place of the id.
	var hash uint64
	if err := s.clickhouse.QueryRow(ctx, `SELECT sipHash64(?)`, e.Player).Scan(&hash); err != nil {
		return "", unreachable(err)
	}
	err = database.OnEachNode(ctx, s.clickhouse, func(node driver.Conn) error {
		for _, t := range tables {
			done, err := t.rewrite(ctx, node, hash, e.ID)
			if err != nil {
				return err
			}
			if !done {
				waitingFor = "ClickHouse is rewriting " + t.Table
			}
		}
		return nil
	})
	if err != nil && !fault.Is(err, fault.Unavailable) {
		err = unreachable(err)
	}
	return waitingFor, err
}

// rewrite orders a node's mutation, unless it has it already.
func (t measured) rewrite(ctx context.Context, node driver.Conn, hash uint64, erasure string) (done bool, err error) {
	var ordered, running uint64
	var failure string
	err = node.QueryRow(ctx, `
		SELECT count(), countIf(NOT is_done), anyIf(latest_fail_reason, NOT is_done) FROM system.mutations
		WHERE database = currentDatabase() AND table = ? AND position(command, ?) > 0`, t.Table, erasure).Scan(&ordered, &running, &failure)
	switch {
	case err != nil:
		return false, err
	case failure != "":
		return false, fault.New(fault.Unavailable, "ClickHouse cannot rewrite %s; system.mutations has the cause", t.Table)
	case ordered == 0:
		return false, node.Exec(ctx, t.mutation(hash, erasure))
	}
	return running == 0, nil
}

func (t measured) mutation(hash uint64, erasure string) string {
	where := func(column string) string {
		return fmt.Sprintf(" WHERE sipHash64(%s) = %d AND '%s' != ''", column, hash, erasure)
	}
	var commands []string
	if t.Player {
		commands = append(commands, "(DELETE"+where("player")+")")
	}
	if t.Victim {
		commands = append(commands, "(UPDATE victim = ''"+where("victim")+")")
	}
	return "ALTER TABLE `" + t.Table + "` " + strings.Join(commands, ", ")
}
