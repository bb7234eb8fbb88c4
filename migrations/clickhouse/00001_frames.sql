-- +goose NO TRANSACTION
-- +goose Up

-- Every stream has the same layout; this file explains it for all of them.
--
-- The raw table holds one row for each reported row. NULL, the empty string and
-- ASN 0 mean unknown. Its ALIAS columns are the stream's measures: what one row
-- adds to a count or a histogram. The rollups store the same measures under the
-- same names, so one expression reads any of the three tables.
--
-- The sorting key must not hold time itself: ClickHouse would match a range of
-- times against that column, and no longer narrow it down by the minute.
--
-- A histogram is (buckets, counts). Bucket i holds (1.02^(i-1), 1.02^i], and
-- bucket -32768 holds zero.
--
-- Retention counts from stored_at, so rows that arrive late are not dropped on
-- arrival. Each table needs its own deduplication window, or a retried insert
-- would count twice there.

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

    frame_count UInt64 ALIAS arraySum(frame_histogram_counts),
    frame_hist Tuple(Array(Int16), Array(UInt64)) ALIAS (frame_histogram_buckets, frame_histogram_counts),
    lateness_hist Tuple(Array(Int16), Array(UInt64)) ALIAS (late_histogram_buckets, late_histogram_counts),
    longest_us Float32 ALIAS ifNull(max_us, 0),
    largest_budget_us UInt32 ALIAS ifNull(budget_us, 0),
    overrun_base UInt64 ALIAS if(overruns IS NULL, 0, arraySum(frame_histogram_counts)),
    overrun_count UInt64 ALIAS ifNull(overruns, 0),
    player_s Float64 ALIAS ifNull(players * arraySum(frame_histogram_counts) / nullIf(tick_rate, 0), 0),
    work_s Float64 ALIAS if(players IS NULL OR ifNull(tick_rate, 0) = 0, 0,
        arraySum((bucket, n) -> n * pow(1.02, bucket) / 1.01e6, frame_histogram_buckets, frame_histogram_counts)),
    egress_base Float64 ALIAS if(bytes_sent IS NULL, 0, ifNull(players * arraySum(frame_histogram_counts) / nullIf(tick_rate, 0), 0)),
    egress_count UInt64 ALIAS if(players IS NULL OR ifNull(tick_rate, 0) = 0 OR empty(frame_histogram_counts), 0, ifNull(bytes_sent, 0)),

    INDEX by_match match TYPE bloom_filter(0.01) GRANULARITY 1
)
ENGINE = MergeTree
PARTITION BY toDate(time)
ORDER BY (toStartOfMinute(time), match)
TTL stored_at + INTERVAL 14 DAY
SETTINGS non_replicated_deduplication_window = 10000, ttl_only_drop_parts = 1;

CREATE TABLE IF NOT EXISTS frames_10s (
    time DateTime('UTC'),
    region LowCardinality(String),
    build LowCardinality(String),
    map LowCardinality(String),
    mode LowCardinality(String),
    node LowCardinality(String),
    frame_count SimpleAggregateFunction(sum, UInt64),
    frame_hist SimpleAggregateFunction(sumMap, Tuple(Array(Int16), Array(UInt64))),
    lateness_hist SimpleAggregateFunction(sumMap, Tuple(Array(Int16), Array(UInt64))),
    longest_us SimpleAggregateFunction(max, Float32),
    largest_budget_us SimpleAggregateFunction(max, UInt32),
    overrun_base SimpleAggregateFunction(sum, UInt64),
    overrun_count SimpleAggregateFunction(sum, UInt64),
    player_s SimpleAggregateFunction(sum, Float64),
    work_s SimpleAggregateFunction(sum, Float64),
    egress_base SimpleAggregateFunction(sum, Float64),
    egress_count SimpleAggregateFunction(sum, UInt64),
    stored_at SimpleAggregateFunction(max, DateTime('UTC'))
)
ENGINE = AggregatingMergeTree
PARTITION BY toDate(time)
ORDER BY (time, region, build, map, mode, node)
TTL stored_at + INTERVAL 14 DAY
SETTINGS non_replicated_deduplication_window = 10000, ttl_only_drop_parts = 1;

CREATE TABLE IF NOT EXISTS frames_1h AS frames_10s
ENGINE = AggregatingMergeTree
PARTITION BY toYYYYMM(time)
ORDER BY (time, region, build, map, mode, node)
TTL stored_at + INTERVAL 400 DAY
SETTINGS non_replicated_deduplication_window = 10000, ttl_only_drop_parts = 1;

CREATE MATERIALIZED VIEW IF NOT EXISTS frames_to_1h TO frames_1h AS
SELECT * REPLACE (toStartOfHour(time) AS time) FROM frames_10s;

CREATE MATERIALIZED VIEW IF NOT EXISTS frames_to_10s TO frames_10s AS
SELECT
    toStartOfInterval(raw.time, INTERVAL 10 SECOND) AS time,
    region, build, map, mode, node,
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
    max(raw.stored_at) AS stored_at
FROM frames AS raw
GROUP BY time, region, build, map, mode, node;
