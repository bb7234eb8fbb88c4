package console

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	. "github.com/tickwatch/tickwatch/internal/scenario"
	"github.com/tickwatch/tickwatch/telemetry"
	"github.com/tickwatch/tickwatch/telemetry/metrics"
)

const (
	rowWindow   = 10 * time.Second
	matchLasts  = 25 * time.Minute
	followEvery = 200 // One match in so many has raw rows for all its length.
)

// rowMaker is the SQL of a stream's rows. It sees the match m, the row's place in it, and noise.
type rowMaker struct {
	stream telemetry.Stream
	// perMatch is how many rows a match sends in a window; zero is one, from a few matches only.
	perMatch int
	columns  string
}

func rowMakers() []rowMaker {
	const (
		client = `['pc', 'ps5', 'xbox', 'switch'][1 + who % 4] AS platform, ['mouse', 'pad'][1 + intDiv(who, 4) % 2] AS input_device,
			['7.0', '7.1'][1 + intDiv(who, 8) % 2] AS client_version, `
		band   = `['low', 'mid', 'mid', 'high', 'top'][1 + intHash32(m) % 5] AS band, `
		player = `concat('player-', toString(100000000 + m * 10 + place % 10)) AS player, `
	)
	return []rowMaker{
		{telemetry.Frames, 1, `64 AS tick_rate, 10 AS players, 2500 AS budget_us, 1500000 + noise % 200000 AS bytes_sent, 1500 AS max_us, 0 AS overruns,
			range(toInt16(290 + noise % 40), toInt16(345 + noise % 40)) AS frame_histogram_buckets,
			range(toInt16(170 + noise % 60), toInt16(225 + noise % 60)) AS late_histogram_buckets,
			arrayMap(bucket -> 1 + rand(bucket) % 22, frame_histogram_buckets) AS frame_histogram_counts, frame_histogram_counts AS late_histogram_counts`},
		// Each of 2,000 ASNs plays in two regions, and their sizes follow Zipf's law.
		{telemetry.Network, 10, client + player + `64512 + (m % 12 * 167 + toUInt32(pow(335, intHash32(who) / 4294967296)) - 1) % 2000 AS asn,
			640 AS up_packets, 640 AS down_packets, if(who % 50 = 0, 30, noise % 3) AS up_lost, intDiv(noise, 3) % 3 AS down_lost,
			15 + who % 61 + noise % 100 / 10 AS rtt_ms, noise % 50 / 10 AS jitter_ms, noise % 4 AS shots, noise % 400 = 1 AS shots_clamped,
			640 AS inputs, noise % 5 AS inputs_late, 0 AS inputs_rejected, noise % 7 AS corrections, noise % 2 AS buffer_starved`},
		{telemetry.Shots, 12, client + player + band + `['rifle', 'smg', 'pistol', 'sniper', 'shotgun', 'lmg'][1 + noise % 6] AS weapon,
			noise % 96000 AS tick, 64 AS tick_rate, noise % 4 = 0 AS hit, noise % 20 = 0 AS headshot, noise % 16 = 0 AS kill,
			noise % 900 / 10 AS distance_m, noise % 3600 / 10 AS aim_yaw_deg, 'ok' AS rewind_outcome`},
		{telemetry.Tickets, 0, client + band + `if(noise % 20 = 0, 'cancelled', 'matched') AS outcome, '1' AS schedule_version,
			2 + noise % 600 / 10 AS wait_s, 60 + noise % 241 AS rating_spread`},
		{telemetry.Outcomes, 0, `1 AS ended, noise % 2000 = 0 AS crashed, crashed AS voided`},
		{telemetry.Events, 0, `['allocation', 'proposal', 'start', 'result', 'join', 'session'][1 + noise % 6] AS kind, 'ok' AS outcome,
			20 + noise % 997 AS duration_ms, ['pc', 'ps5', 'xbox', 'switch'][1 + who % 4] AS platform, '7.0' AS client_version`},
	}
}

func (f *fleet) clickhouseDo(format string, args ...any) {
	f.Helper()
	ctx := clickhouse.Context(f.Context(), clickhouse.WithSettings(clickhouse.Settings{"max_threads": 2, "max_insert_threads": 2, "optimize_on_insert": 0}))
	Do(f, f.clickhouse.Exec(ctx, fmt.Sprintf(format, args...)))
}

// addRows adds the raw rows of one match in so many, between two ages. It adds
// a minute at a time, in the order that merges would leave it in.
func (f *fleet) addRows(oldest, newest time.Duration, every int) {
	for from, end := f.now.Add(-oldest), f.now.Add(-newest); from.Before(end); {
		to := slices.MinFunc([]time.Time{from.Truncate(time.Minute).Add(time.Minute), end}, time.Time.Compare)
		windows := int(to.Sub(from) / rowWindow)
		for _, maker := range rowMakers() {
			stride, perMatch := every, maker.perMatch
			if perMatch == 0 {
				stride, perMatch = every*29, 1
			}
			rows := fmt.Sprintf(`WITH intDiv(number, %[1]d) * %[2]d AS m, intDiv(number %% %[1]d, %[3]d) AS place,
					intHash32(m * 10 + place %% 10) AS who, intHash32(number + %[4]d) AS noise
				SELECT fromUnixTimestamp64Milli(toInt64(%[4]d + number %% %[3]d * 10000 + m %% 10000), 'UTC') AS time,
					concat('match-', toString(100000000 + m)) AS match, concat('region-', toString(m %% 12)) AS region, concat('node-', toString(m %% 720)) AS node,
					multiIf(intDiv(m, 720) %% 20 < 15, '1.0', intDiv(m, 720) %% 20 < 19, '1.1', '0.9') AS build,
					concat('map-', toString(intDiv(m, 7) %% 8)) AS map, ['ranked', 'casual', 'royale'][1 + intDiv(m, 11) %% 3] AS mode, %[5]s
				FROM numbers(%[6]d)`, perMatch*windows, stride, windows, from.UnixMilli(), maker.columns, (f.live+stride-1)/stride*perMatch*windows)
			described := Must(f.clickhouse.Query(f.Context(), rows+" LIMIT 0"))(f)
			names := described.Columns()
			Do(f, described.Close())
			f.clickhouseDo("INSERT INTO %s (%s) %s", maker.stream, strings.Join(names, ", "), rows)
		}
		from = to
	}
}

// learnRollups sends one window through the real views, and keeps what they make
// as the pattern of every bucket. A week of rows would take them days.
func (f *fleet) learnRollups() {
	for _, maker := range rowMakers() {
		f.clickhouseDo("SYSTEM STOP MERGES %s", maker.stream) // They would compete with the pages for minutes.
	}
	f.addRows(rowWindow, 0, 1)
	for _, maker := range rowMakers() {
		f.clickhouseDo("DROP VIEW %s_to_rollup", maker.stream)
		f.clickhouseDo("CREATE TABLE %[1]s_pattern ENGINE = Memory AS SELECT * FROM %[1]s_rollup FINAL", maker.stream)
		f.clickhouseDo("TRUNCATE TABLE %s_rollup", maker.stream)
		f.clickhouseDo("SYSTEM STOP MERGES %s_rollup", maker.stream)
	}
}

// addBuckets fills the rollups between two ages. It leaves out the short buckets
// that are too old for any page's range to read, which would take an hour to write.
func (f *fleet) addBuckets(oldest, newest time.Duration) {
	depth := map[time.Duration]time.Duration{rowWindow: 16 * time.Minute, time.Minute: 370 * time.Minute, 10 * time.Minute: 25 * time.Hour}
	for _, maker := range rowMakers() {
		var spans []time.Duration
		for _, rollup := range metrics.Rollups(maker.stream) {
			spans = append(spans, rollup.Span)
		}
		for _, span := range slices.Compact(slices.Sorted(slices.Values(spans))) {
			reach := oldest
			if limit, short := depth[span]; short {
				reach = min(reach, time.Duration(f.scale*float64(limit)))
			}
			first, end := f.now.Add(-reach).Truncate(span), f.now.Add(-newest).Truncate(span)
			if newest == 0 {
				end = f.now.Add(span - 1).Truncate(span)
			}
			if !first.Before(end) {
				continue
			}
			f.clickhouseDo(`CREATE OR REPLACE TABLE bucket ENGINE = Memory AS SELECT * REPLACE (%s) FROM %s_pattern WHERE span = %d`,
				f.widened(maker.stream, span), maker.stream, span/time.Second)
			f.clickhouseDo(`INSERT INTO %s_rollup SELECT bucket.* REPLACE (toDateTime(%[2]d + number * span) AS time, toDateTime64(least(%[2]d + (number + 1) * span, %[3]d) - 1, 3) AS newest)
				FROM numbers(%[4]d) AS buckets CROSS JOIN bucket`, maker.stream, first.Unix(), f.now.Unix(), end.Sub(first)/span)
		}
	}
}

// widened turns a window's measures into those of a longer bucket: larger
// counts, wider histograms and longer sketches.
func (f *fleet) widened(stream telemetry.Stream, span time.Duration) string {
	var columns []struct {
		Name string `ch:"name"`
		Type string `ch:"type"`
	}
	Do(f, f.clickhouse.Select(f.Context(), &columns, "SELECT name, type FROM system.columns WHERE database = currentDatabase() AND table = ?", string(stream)+"_rollup"))
	windows := int(span / rowWindow)
	var changes []string
	for _, column := range columns {
		switch {
		case strings.HasPrefix(column.Type, "SimpleAggregateFunction(sum,"):
			changes = append(changes, fmt.Sprintf("%[1]s * %[2]d AS %[1]s", column.Name, windows))
		case strings.Contains(column.Type, "sumMap"):
			shift := int(math.Log2(float64(windows)))
			changes = append(changes, fmt.Sprintf(`arrayReduce('sumMap', arrayMap(shift -> mapApply((k, n) -> (toInt16(k + shift), n * %[2]d), mapFilter((k, n) -> n > 0, %[1]s)),
				range(%[3]d, %[4]d))) AS %[1]s`, column.Name, windows/(2*shift+1), -shift, shift+1))
		case strings.Contains(column.Type, "groupBitOrForEach"):
			changes = append(changes, fmt.Sprintf("arrayReduce('groupBitOrForEachState', [arrayResize(finalizeAggregation(%[1]s), length(finalizeAggregation(%[1]s)) + %[2]d)]) AS %[1]s",
				column.Name, int(math.Log2(float64(1+span/matchLasts)))))
		}
	}
	return strings.Join(changes, ", ")
}
