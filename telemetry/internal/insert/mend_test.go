package insert

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/tickwatch/tickwatch/internal/dbtest"
	. "github.com/tickwatch/tickwatch/internal/scenario"
	"github.com/tickwatch/tickwatch/telemetry"
	"github.com/tickwatch/tickwatch/telemetry/internal/table"
)

var midnight = time.Now().UTC().Truncate(24 * time.Hour)

// batchOf has a row on each of two nodes at each time, and one that names no node.
func batchOf(stream telemetry.Stream, token, build string, times ...time.Time) Batch {
	layout, _ := table.Of(stream)
	packer, row := layout.NewPacker(), layout.NewRow()
	for _, at := range times {
		for _, node := range []string{"a", "b", ""} {
			row[layout.Index("time")] = table.Value{Known: true, Int: at.UnixMilli()}
			for name, text := range map[string]string{"node": node, "match": "m", "build": build, "map": node} {
				row[layout.Index(name)] = table.Value{Known: true, Text: []byte(text)}
			}
			packer.Add(row)
		}
	}
	return Batch{layout, token, func() ([][]byte, int, error) { return [][]byte{packer.Packed}, packer.Rows, nil }}
}

func answer(t *testing.T, conn driver.Conn, sql string) (got string) {
	t.Helper()
	Do(t, conn.QueryRow(t.Context(), sql).Scan(&got))
	return got
}

func wantShots(t *testing.T, conn driver.Conn, want int) {
	t.Helper()
	Equal(t, answer(t, conn, `
		SELECT toString(((SELECT count() FROM shots WHERE build = 'real'), groupUniqArray(shots), count()))
		FROM (SELECT sum(shot_count) AS shots FROM shots_rollup WHERE build = 'real' GROUP BY family, span)`), fmt.Sprintf("(%d,[%[1]d],15)", want))
}

func TestARetryCountsOnceWhereverACrashLeftEitherTable(t *testing.T) {
	t.Parallel()
	conn := dbtest.ClickHouse(t)
	states := []string{"untouched", "done", "token only", "rows only"}
	for _, raw := range states {
		for _, rollup := range states {
			t.Run(raw+", "+rollup, func(t *testing.T) {
				unless := func(statement string, spared ...string) {
					for name, state := range map[string]string{"shots": raw, "shots_rollup": rollup} {
						if !strings.Contains(strings.Join(spared, ","), state) {
							Do(t, conn.Exec(t.Context(), fmt.Sprintf(statement, name)))
						}
					}
				}
				const truncate, window = "TRUNCATE TABLE %s", "ALTER TABLE %s MODIFY SETTING non_replicated_deduplication_window = "
				batch := batchOf(telemetry.Shots, t.Name(), "real", midnight.Add(-time.Millisecond), midnight)
				// Rows of other minutes and places spend the token.
				unless(truncate)
				Do(t, batchOf(telemetry.Shots, t.Name(), "decoy", midnight.Add(-time.Hour), midnight.Add(time.Hour)).Insert(t.Context(), conn))
				unless(truncate, "token only")
				unless(window+"0", "untouched", "done", "token only")
				Do(t, batch.Insert(t.Context(), conn))
				unless(window+"10000", "untouched", "done", "token only")
				unless(truncate, "done", "token only", "rows only")

				for range 2 {
					Do(t, batch.Ensure(t.Context(), conn))
					wantShots(t, conn, 6)
				}
			})
		}
	}
}

func TestEveryStreamsRollupIsMendedAsItsViewWouldFillIt(t *testing.T) {
	t.Parallel()
	conn := dbtest.ClickHouse(t)
	for _, layout := range table.All() {
		rollup := string(layout.Stream) + "_rollup"
		content := "SELECT toString(arraySort(groupArray(toString(tuple(* EXCEPT batches))))) FROM " + rollup
		batch := batchOf(layout.Stream, "token", "real", midnight.Add(-time.Millisecond), midnight)
		Do(t, batchOf(layout.Stream, "other", "real", midnight).Insert(t.Context(), conn))
		Do(t, conn.Exec(t.Context(), "SYSTEM STOP MERGES "+rollup))
		Do(t, conn.Exec(t.Context(), "TRUNCATE TABLE "+rollup))
		Do(t, batch.Insert(t.Context(), conn))
		want := answer(t, conn, content)
		Do(t, conn.Exec(t.Context(), "TRUNCATE TABLE "+rollup))
		Do(t, batch.Ensure(t.Context(), conn))
		Equal(t, answer(t, conn, content), want)
		Equal(t, answer(t, conn, "SELECT toString(sum(length(batches))) FROM "+rollup), "2")
	}
}

func TestABatchOfManyMinutesIsMendedAfterASecondCrash(t *testing.T) {
	t.Parallel()
	conn := dbtest.ClickHouse(t)
	var times []time.Time
	for i := range 200 {
		times = append(times, midnight.Add(-time.Duration(i*i)*time.Minute/4))
	}
	batch := batchOf(telemetry.Shots, "token", "real", times...)
	decoy := batchOf(telemetry.Shots, "decoy", "decoy", midnight)
	for _, spent := range []string{"token", rawOnly + "token/0"} {
		Do(t, decoy.send(t.Context(), conn, spent))
	}
	Do(t, batch.Ensure(t.Context(), conn))
	wantShots(t, conn, 600)
}

func TestRowsAtTheEdgesOfAMinuteAreFoundAgain(t *testing.T) {
	t.Parallel()
	conn := dbtest.ClickHouse(t)
	Do(t, conn.Exec(t.Context(), "SYSTEM STOP MERGES shots"))
	offsets := []int{0, 1, 999, 58_999, 59_000, 59_001, 59_999}
	for _, ms := range offsets {
		Do(t, batchOf(telemetry.Shots, fmt.Sprint(ms), "real", midnight.Add(time.Duration(ms)*time.Millisecond)).Ensure(t.Context(), conn))
	}
	wantShots(t, conn, 3*len(offsets))
}

func TestARetryAfterAnErasureRepeatsNobodysRows(t *testing.T) {
	t.Parallel()
	conn := dbtest.ClickHouse(t)
	batch := batchOf(telemetry.Shots, "token", "real", midnight, midnight.Add(time.Minute))
	Do(t, batch.Insert(t.Context(), conn))
	Do(t, conn.Exec(t.Context(), "ALTER TABLE shots DELETE WHERE toMinute(time) = 0 SETTINGS mutations_sync = 1"))
	Do(t, batch.Ensure(t.Context(), conn))
	Equal(t, answer(t, conn, "SELECT toString(count()) FROM shots"), "3")
}

func TestAnAttemptThatIsStillRunningIsNotMendedBeside(t *testing.T) {
	t.Parallel()
	conn := dbtest.ClickHouse(t)
	batch := batchOf(telemetry.Shots, t.Name(), "real", midnight)
	Do(t, batch.send(t.Context(), conn, rawOnly+"half"))
	running := Must(conn.PrepareBatch(clickhouse.Context(t.Context(), clickhouse.WithSettings(once(batch.Token))), "INSERT INTO shots (match)"))(t)
	if err := batch.Ensure(t.Context(), conn); err == nil || !strings.Contains(err.Error(), "still running") || Poisoned(err) {
		t.Errorf("got %v", err)
	}
	Do(t, running.Close())
	Do(t, batch.Ensure(t.Context(), conn))
	wantShots(t, conn, 3)
}

func TestRowsThatNeverShowAreSetAside(t *testing.T) {
	t.Parallel()
	conn := dbtest.ClickHouse(t)
	batch := batchOf(telemetry.Shots, "token", "real", midnight)
	decoy := batchOf(telemetry.Shots, "decoy", "decoy", midnight)
	Do(t, decoy.send(t.Context(), conn, "token"))
	for round := range mendRounds {
		Do(t, decoy.send(t.Context(), conn, fmt.Sprint(rawOnly, "token/", round)))
	}
	Equal(t, Poisoned(batch.Ensure(t.Context(), conn)), true)
}
