-- +goose NO TRANSACTION
-- +goose Up

-- Rows are signed steps, so that a late result can take a crash back.
-- The layout is explained in 00001_frames.sql.

CREATE TABLE IF NOT EXISTS outcomes (
    time DateTime64(3, 'UTC') CODEC(Delta, ZSTD(1)),
    match String CODEC(ZSTD(1)),
    region LowCardinality(String),
    node LowCardinality(String),
    build LowCardinality(String),
    map LowCardinality(String),
    mode LowCardinality(String),
    ended Int8,
    crashed Int8,
    voided Int8,
    stored_at DateTime('UTC') DEFAULT now(),
    batch UInt64 CODEC(ZSTD(1)),

    ended_count Int64 ALIAS ended,
    crashed_count Int64 ALIAS crashed,
    voided_count Int64 ALIAS voided,

    INDEX by_match match TYPE bloom_filter(0.01) GRANULARITY 1
)
ENGINE = MergeTree
PARTITION BY toDate(time)
ORDER BY (toStartOfMinute(time), match)
TTL stored_at + INTERVAL 90 DAY
SETTINGS non_replicated_deduplication_window = 10000, ttl_only_drop_parts = 1;

CREATE TABLE IF NOT EXISTS outcomes_rollup (
    family LowCardinality(String),
    span UInt32,
    time DateTime('UTC'),
    build LowCardinality(String),
    region LowCardinality(String),
    map LowCardinality(String),
    mode LowCardinality(String),
    node LowCardinality(String),
    ended_count SimpleAggregateFunction(sum, Int64),
    crashed_count SimpleAggregateFunction(sum, Int64),
    voided_count SimpleAggregateFunction(sum, Int64),
    newest SimpleAggregateFunction(max, DateTime64(3, 'UTC')),
    stored_at SimpleAggregateFunction(max, DateTime('UTC')),
    batches SimpleAggregateFunction(groupArrayArray, Array(UInt64))
)
ENGINE = AggregatingMergeTree
PARTITION BY toDate(time)
ORDER BY (family, span, time, build, region, map, mode, node)
TTL toDate(stored_at) + toIntervalDay(1 + multiIf(span = 10, 2, span < 3600, 90, 400))
SETTINGS non_replicated_deduplication_window = 10000, index_granularity = 256, min_compress_block_size = 16384;

CREATE MATERIALIZED VIEW IF NOT EXISTS outcomes_to_rollup TO outcomes_rollup AS
SELECT span, toDateTime(intDiv(toUInt32(ten_seconds), span) * span, 'UTC') AS time, * EXCEPT (ten_seconds, batch, nth),
    if(nth = 1 AND span = 60 AND family = 'build,map', [batch], []) AS batches
FROM (
    SELECT
        multiIf(
            grouping(node) = 0, 'region,node,build',
            grouping(region) = 0, 'region,build,map,mode',
            'build,map') AS family,
        toStartOfInterval(raw.time, INTERVAL 10 SECOND) AS ten_seconds,
        build, region, map, mode, node,
        sum(raw.ended_count) AS ended_count,
        sum(raw.crashed_count) AS crashed_count,
        sum(raw.voided_count) AS voided_count,
        max(raw.time) AS newest,
        max(raw.stored_at) AS stored_at,
        any(raw.batch) AS batch,
        row_number() OVER (PARTITION BY family, toStartOfMinute(ten_seconds)) AS nth
    FROM outcomes AS raw
    WHERE NOT startsWith(getSetting('insert_deduplication_token'), 'raw-only:')
    GROUP BY GROUPING SETS (
        (ten_seconds, build, map),
        (ten_seconds, region, build, map, mode),
        (ten_seconds, region, node, build))
)
ARRAY JOIN if(family = 'region,node,build', [10, 60, 3600], [10, 60, 600, 3600, 86400]) AS span;
