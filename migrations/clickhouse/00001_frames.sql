-- +goose NO TRANSACTION
-- +goose Up

-- Every stream has the same layout; this file explains it for all of them.
--
-- The raw table holds one row for each reported row. NULL, the empty string and
-- ASN 0 mean unknown. Its ALIAS columns are the stream's measures: what one row
-- adds to a count or a histogram. The rollup stores the same measures under the
-- same names, so one expression reads either table.
--
-- A raw table's sorting key must not hold time itself: ClickHouse would match a
-- range of times against that column, and no longer narrow it down by the minute.
-- Frames are sorted within ten minutes, so that a rollout finds each ended
-- match in three or four places. Merging a raw row costs several times what
-- inserting it does, so the busy tables merge many parts at once, all columns together.
--
-- The rollup holds every row many times over: once for each family, which is a
-- few dimensions that are asked for together, and each span, which is a bucket's
-- length in seconds. Always read one family at one span. They share a table and
-- a view because each further one would cost a part and its merges every second.
-- telemetry/metrics/families.go lists them for the planner. Small granules let a
-- filter on one ASN or build skip most of each bucket.
--
-- A histogram maps buckets to counts. Bucket i holds (1.02^(i-1), 1.02^i], and
-- bucket -32768 holds zero. sumMap adds a Map ten times as fast as a pair of arrays.
--
-- Retention counts from stored_at, so rows that arrive late are not dropped on
-- arrival; a rollup's day expires at once, so that it is rewritten once. Each
-- table needs its own deduplication window, or a retried insert would count
-- twice there.
--
-- A crash can leave that window wrong, so both tables also say what they hold: a
-- raw row has its insert's batch, and each minute of the smallest family lists its
-- batches, once each. A retry reads them, and fills either table alone; see
-- telemetry/internal/insert/mend.go.

CREATE TABLE IF NOT EXISTS frames (
    time DateTime64(3, 'UTC') CODEC(Delta, ZSTD(1)),
    match String CODEC(ZSTD(1)),
    region LowCardinality(String),
    node LowCardinality(String),
    build LowCardinality(String),
    map LowCardinality(String),
    mode LowCardinality(String),
    tick_rate Nullable(UInt32),
    players Nullable(UInt32),
    budget_us Nullable(UInt32),
    bytes_sent Nullable(UInt64),
    frame_histogram_buckets Array(Int16) CODEC(ZSTD(1)),
    frame_histogram_counts Array(UInt64) CODEC(ZSTD(1)),
    late_histogram_buckets Array(Int16) CODEC(ZSTD(1)),
    late_histogram_counts Array(UInt64) CODEC(ZSTD(1)),
    max_us Nullable(Float32),
    overruns Nullable(UInt64),
    stored_at DateTime('UTC') DEFAULT now(),
    batch UInt64 CODEC(ZSTD(1)),

    frame_count UInt64 ALIAS arraySum(frame_histogram_counts),
    frame_hist Map(Int16, UInt64) ALIAS mapFromArrays(frame_histogram_buckets, frame_histogram_counts),
    lateness_hist Map(Int16, UInt64) ALIAS mapFromArrays(late_histogram_buckets, late_histogram_counts),
    longest_us Float32 ALIAS ifNull(max_us, 0),
    largest_budget_us UInt32 ALIAS ifNull(budget_us, 0),
    overrun_base UInt64 ALIAS if(overruns IS NULL, 0, arraySum(frame_histogram_counts)),
    overrun_count UInt64 ALIAS ifNull(overruns, 0),
    player_s Float64 ALIAS ifNull(players * arraySum(frame_histogram_counts) / nullIf(tick_rate, 0), 0),
    work_s Float64 ALIAS if(players IS NULL OR ifNull(tick_rate, 0) = 0, 0,
        arraySum((bucket, n) -> n * pow(1.02, bucket) / 1.01e6, frame_histogram_buckets, frame_histogram_counts)),
    egress_base Float64 ALIAS if(bytes_sent IS NULL, 0, ifNull(players * arraySum(frame_histogram_counts) / nullIf(tick_rate, 0), 0)),
    egress_count UInt64 ALIAS if(players IS NULL OR ifNull(tick_rate, 0) = 0 OR empty(frame_histogram_counts), 0, ifNull(bytes_sent, 0)),

    INDEX by_match match TYPE bloom_filter(0.01) GRANULARITY 32
)
ENGINE = MergeTree
PARTITION BY toDate(time)
ORDER BY (toStartOfTenMinutes(time), match)
TTL stored_at + INTERVAL 14 DAY
SETTINGS non_replicated_deduplication_window = 10000, ttl_only_drop_parts = 1, index_granularity = 256,
    enable_vertical_merge_algorithm = 0, merge_selector_base = 12;

CREATE TABLE IF NOT EXISTS frames_rollup (
    family LowCardinality(String),
    span UInt32,
    time DateTime('UTC'),
    build LowCardinality(String),
    region LowCardinality(String),
    map LowCardinality(String),
    mode LowCardinality(String),
    node LowCardinality(String),
    frame_count SimpleAggregateFunction(sum, UInt64),
    frame_hist SimpleAggregateFunction(sumMap, Map(Int16, UInt64)),
    lateness_hist SimpleAggregateFunction(sumMap, Map(Int16, UInt64)),
    longest_us SimpleAggregateFunction(max, Float32),
    largest_budget_us SimpleAggregateFunction(max, UInt32),
    overrun_base SimpleAggregateFunction(sum, UInt64),
    overrun_count SimpleAggregateFunction(sum, UInt64),
    player_s SimpleAggregateFunction(sum, Float64),
    work_s SimpleAggregateFunction(sum, Float64),
    egress_base SimpleAggregateFunction(sum, Float64),
    egress_count SimpleAggregateFunction(sum, UInt64),
    newest SimpleAggregateFunction(max, DateTime64(3, 'UTC')),
    stored_at SimpleAggregateFunction(max, DateTime('UTC')),
    batches SimpleAggregateFunction(groupArrayArray, Array(UInt64))
)
ENGINE = AggregatingMergeTree
PARTITION BY toDate(time)
ORDER BY (family, span, time, build, region, map, mode, node)
TTL toDate(stored_at) + toIntervalDay(1 + multiIf(span = 10, 2, span < 3600, 90, 400))
SETTINGS non_replicated_deduplication_window = 10000, index_granularity = 256, min_compress_block_size = 16384;

CREATE MATERIALIZED VIEW IF NOT EXISTS frames_to_rollup TO frames_rollup AS
SELECT span, toDateTime(intDiv(toUInt32(ten_seconds), span) * span, 'UTC') AS time, * EXCEPT (ten_seconds, batch, nth),
    if(nth = 1 AND span = 60 AND family = 'build,map', [batch], []) AS batches
FROM (
    SELECT
        multiIf(
            grouping(node) = 0, 'region,node',
            grouping(region) = 0, 'region,build,map,mode',
            'build,map') AS family,
        toStartOfInterval(raw.time, INTERVAL 10 SECOND) AS ten_seconds,
        build, region, map, mode, node,
        sum(raw.frame_count) AS frame_count,
        sumMap(raw.frame_hist) AS frame_hist,
        sumMap(raw.lateness_hist) AS lateness_hist,
        max(raw.longest_us) AS longest_us,
        max(raw.largest_budget_us) AS largest_budget_us,
        sum(raw.overrun_base) AS overrun_base,
        sum(raw.overrun_count) AS overrun_count,
        sum(raw.player_s) AS player_s,
        sum(raw.work_s) AS work_s,
        sum(raw.egress_base) AS egress_base,
        sum(raw.egress_count) AS egress_count,
        max(raw.time) AS newest,
        max(raw.stored_at) AS stored_at,
        any(raw.batch) AS batch,
        row_number() OVER (PARTITION BY family, toStartOfMinute(ten_seconds)) AS nth
    FROM frames AS raw
    WHERE NOT startsWith(getSetting('insert_deduplication_token'), 'raw-only:')
    GROUP BY GROUPING SETS (
        (ten_seconds, build, map),
        (ten_seconds, region, build, map, mode),
        (ten_seconds, region, node))
)
ARRAY JOIN if(family = 'region,node', [10, 60, 3600], [10, 60, 600, 3600, 86400]) AS span;
