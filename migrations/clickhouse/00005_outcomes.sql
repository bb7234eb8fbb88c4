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

CREATE TABLE IF NOT EXISTS outcomes_10s (
    time DateTime('UTC'),
    region LowCardinality(String),
    build LowCardinality(String),
    map LowCardinality(String),
    mode LowCardinality(String),
    node LowCardinality(String),
    ended_count SimpleAggregateFunction(sum, Int64),
    crashed_count SimpleAggregateFunction(sum, Int64),
    voided_count SimpleAggregateFunction(sum, Int64),
    stored_at SimpleAggregateFunction(max, DateTime('UTC'))
)
ENGINE = AggregatingMergeTree
PARTITION BY toDate(time)
ORDER BY (time, region, build, map, mode, node)
TTL stored_at + INTERVAL 90 DAY
SETTINGS non_replicated_deduplication_window = 10000, ttl_only_drop_parts = 1;

CREATE TABLE IF NOT EXISTS outcomes_1h AS outcomes_10s
ENGINE = AggregatingMergeTree
PARTITION BY toYYYYMM(time)
ORDER BY (time, region, build, map, mode, node)
TTL stored_at + INTERVAL 400 DAY
SETTINGS non_replicated_deduplication_window = 10000, ttl_only_drop_parts = 1;

CREATE MATERIALIZED VIEW IF NOT EXISTS outcomes_to_1h TO outcomes_1h AS
SELECT * REPLACE (toStartOfHour(time) AS time) FROM outcomes_10s;

CREATE MATERIALIZED VIEW IF NOT EXISTS outcomes_to_10s TO outcomes_10s AS
SELECT
    toStartOfInterval(raw.time, INTERVAL 10 SECOND) AS time,
    region, build, map, mode, node,
    sum(raw.ended_count) AS ended_count,
    sum(raw.crashed_count) AS crashed_count,
    sum(raw.voided_count) AS voided_count,
    max(raw.stored_at) AS stored_at
FROM outcomes AS raw
GROUP BY time, region, build, map, mode, node;
