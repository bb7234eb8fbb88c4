package insert

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/tickwatch/tickwatch/internal/database"
	"github.com/tickwatch/tickwatch/telemetry"
)

// A table commits a part and notes its token in two steps, in an order that
// depends on the version. So after a crash the same token may drop rows that were
// never stored, or let in rows that were. Only the tables' own marks tell which.

// rawOnly begins a token whose rows the views leave alone.
const rawOnly = "raw-only:"

// mendRounds is how many tokens there are to mend with. Each further crash may spoil one.
const mendRounds = 8

// listingFamily is the family in which each stream's view lists its batches.
var listingFamily = map[telemetry.Stream]string{
	telemetry.Frames: "build,map", telemetry.Network: "region,build", telemetry.Shots: "build,band,platform,input_device,client_version",
	telemetry.Tickets: "mode,band,outcome,schedule_version", telemetry.Outcomes: "build,map", telemetry.Events: "region,build,mode,kind,outcome",
}

var errVanishing = errors.New("ClickHouse takes the rows and then does not show them; check the table's TTL and row policies")

// seeingEveryRow replaces the context's settings, and turns the condition cache off.
// That has hidden rows in some versions, and rows that are missed are stored twice.
func seeingEveryRow(ctx context.Context, settings clickhouse.Settings) context.Context {
	settings["use_query_condition_cache"] = 0
	return clickhouse.Context(ctx, clickhouse.WithSettings(settings))
}

// Ensure stores whatever earlier attempts have not, and may be repeated.
func (b Batch) Ensure(ctx context.Context, conn driver.Conn) error {
	spread, err := b.outline()
	if err != nil || len(spread.pieces) == 0 {
		return err
	}
	ctx = seeingEveryRow(ctx, clickhouse.Settings{})
	// A shard that is down must not hold up the batches of the others, nor pass for an empty one.
	if err := database.ReachShards(ctx, conn, string(b.Layout.Stream), spread.places()); err != nil {
		return fmt.Errorf("insert into %s: %w", b.Layout.Stream, err)
	}
	reachable := seeingEveryRow(ctx, clickhouse.Settings{"skip_unavailable_shards": 1})
	lacks, err := b.look(reachable, conn, spread)
	if err == nil && lacks.everything {
		// The token still serves against an attempt that is running now.
		if err = b.Insert(ctx, conn); err == nil {
			lacks, err = b.look(reachable, conn, spread)
		}
	}
	if err != nil || lacks.nothing() {
		return err
	}
	switch replicated, err := database.Replicated(ctx, conn, string(b.Layout.Stream)); {
	case err != nil:
		return err
	case replicated: // These commit a part and its token as one, and a replica may merely be behind.
		return b.Insert(ctx, conn)
	}
	// An erasure may have emptied the minute that stands for a piece.
	spread.probes = spread.all
	if err := b.mend(ctx, conn, spread); err != nil {
		return fmt.Errorf("complete an insert into %s: %w", b.Layout.Stream, err)
	}
	return nil
}

// gaps is what the tables lack of a batch.
type gaps struct {
	raw map[piece]bool
	// rollup has the days whose raw rows are stored on some shard, and not summed there.
	rollup     []int64
	everything bool
}

func (g gaps) nothing() bool { return len(g.raw)+len(g.rollup) == 0 }

func (b Batch) look(ctx context.Context, conn driver.Conn, spread outline) (gaps, error) {
	var found []struct {
		Summed bool   `ch:"summed"`
		Shard  uint32 `ch:"shard"`
		Day    int64  `ch:"day"`
		Place  string `ch:"place"`
	}
	rollupRange := spread.probes.condition()
	if b.Layout.Stream == telemetry.Network { // Its rollup is sorted by blocks of six buckets.
		rollupRange += " AND block > " + minuteSQL(slices.Min(slices.Collect(maps.Keys(spread.probes)))-6)
	}
	err := conn.Select(ctx, &found, fmt.Sprintf(`
		SELECT DISTINCT false AS summed, shardNum() AS shard, toInt64(toDate(time)) AS day, %[4]s AS place FROM %[1]s WHERE %[2]s AND batch = %[3]d
		UNION ALL
		SELECT DISTINCT true, shardNum(), toInt64(toDate(time)), '' FROM %[1]s_rollup
		WHERE family = '%[5]s' AND span = 60 AND %[6]s AND has(batches, %[3]d)`,
		b.Layout.Stream, spread.probes.condition(), b.mark(), placeSQL, listingFamily[b.Layout.Stream], rollupRange))
	if err != nil {
		return gaps{}, fmt.Errorf("insert into %s: %w", b.Layout.Stream, err)
	}
	type partition struct {
		shard uint32
		day   int64
	}
	lacks, summed := gaps{raw: maps.Clone(spread.pieces), everything: len(found) == 0}, map[partition]bool{}
	for _, row := range found {
		at := partition{row.Shard, row.Day}
		if summed[at] = summed[at] || row.Summed; !row.Summed {
			delete(lacks.raw, piece{row.Day, row.Place})
		}
	}
	for at, done := range summed {
		if !done {
			lacks.rollup = append(lacks.rollup, at.day)
		}
	}
	return lacks, nil
}

// mend fills the raw table from the batch, and then each rollup from its raw table.
// Its tokens are the same for every writer, so two that mend one batch store it once, short of a second crash.
func (b Batch) mend(ctx context.Context, conn driver.Conn, spread outline) error {
	if err := database.OnEachNode(ctx, conn, func(node driver.Conn) error { return b.awaitAttempts(ctx, node) }); err != nil {
		return err
	}
	for round := 0; ; round++ {
		lacks, err := b.look(ctx, conn, spread)
		if err != nil || lacks.nothing() {
			return err
		}
		if round == mendRounds {
			return errVanishing
		}
		token := fmt.Sprintf("%s/%d", b.Token, round)
		if len(lacks.raw) > 0 {
			if err := b.only(lacks.raw).send(ctx, conn, rawOnly+token); err != nil {
				return err
			}
		}
		if err := database.OnEachNode(ctx, conn, func(node driver.Conn) error { return b.rollUp(ctx, node, spread, token) }); err != nil {
			return err
		}
	}
}

// awaitAttempts lets an insert whose answer was lost finish, as it may yet fill a gap.
func (b Batch) awaitAttempts(ctx context.Context, node driver.Conn) error {
	const looks, pause = 50, 100 * time.Millisecond
	for range looks {
		var running uint64
		err := node.QueryRow(ctx, "SELECT count() FROM system.processes WHERE position(Settings['insert_deduplication_token'], ?) > 0", b.Token).Scan(&running)
		if err != nil || running == 0 {
			return err
		}
		time.Sleep(pause)
	}
	return errors.New("an earlier attempt is still running")
}

// rollUp runs the stream's own view over the batch's days that one server has not summed.
func (b Batch) rollUp(ctx context.Context, node driver.Conn, spread outline, token string) error {
	lacks, err := b.look(ctx, node, spread)
	if err != nil || len(lacks.rollup) == 0 {
		return err
	}
	view := string(b.Layout.Stream) + "_to_rollup"
	var query, columns string
	err = node.QueryRow(ctx, `
		SELECT as_select, (
			SELECT arrayStringConcat(arraySort((name, at) -> at, groupArray(name), groupArray(position)), ', ')
			FROM system.columns WHERE database = currentDatabase() AND table = $1) || ''
		FROM system.tables WHERE database = currentDatabase() AND name = $1`, view).Scan(&query, &columns)
	if err != nil {
		return fmt.Errorf("read the view %s: %w", view, err)
	}
	const source = " AS raw WHERE "
	if strings.Count(query, source) != 1 {
		return fmt.Errorf("the view %s is not the one that tickwatch migrate makes", view)
	}
	days := strings.Join(strings.Fields(fmt.Sprint(lacks.rollup)), ", ")
	query = strings.Replace(query, source, fmt.Sprintf("%sraw.batch = %d AND %s AND toInt64(toDate(time)) IN %s AND ", source, b.mark(), spread.all.condition(), days), 1)
	settings := once(token)
	// One block, so that each day is one part.
	settings["max_insert_threads"], settings["min_insert_block_size_rows"], settings["min_insert_block_size_bytes"] = 1, 1<<40, 1<<40
	return node.Exec(seeingEveryRow(ctx, settings), fmt.Sprintf("INSERT INTO %s_rollup (%s) %s", b.Layout.Stream, columns, query))
}
