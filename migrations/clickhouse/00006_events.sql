-- +goose NO TRANSACTION
-- +goose Up

-- Each kind of event has measures of its own. Only a success has its duration counted.
-- The layout is explained in 00001_frames.sql.

CREATE TABLE IF NOT EXISTS events (
    time DateTime64(3, 'UTC') CODEC(Delta, ZSTD(1)),
    match String CODEC(ZSTD(1)),
    region LowCardinality(String),
    node LowCardinality(String),
    build LowCardinality(String),
    map LowCardinality(String),
    mode LowCardinality(String),
    kind LowCardinality(String),
    outcome LowCardinality(String),
    duration_ms Nullable(Float32),
    platform LowCardinality(String),
    client_version LowCardinality(String),
    stored_at DateTime('UTC') DEFAULT now(),
    batch UInt64 CODEC(ZSTD(1)),

    allocation_failed_base UInt64 ALIAS kind = 'allocation',
    allocation_failed_count UInt64 ALIAS kind = 'allocation' AND outcome != 'ok',
    proposal_rejected_base UInt64 ALIAS kind = 'proposal',
    proposal_rejected_count UInt64 ALIAS kind = 'proposal' AND outcome != 'ok',
    start_failed_base UInt64 ALIAS kind = 'start',
    start_failed_count UInt64 ALIAS kind = 'start' AND outcome != 'ok',
    join_failed_base UInt64 ALIAS kind = 'join',
    join_failed_count UInt64 ALIAS kind = 'join' AND outcome != 'ok',
    disconnect_base UInt64 ALIAS kind = 'session',
    disconnect_count UInt64 ALIAS kind = 'session' AND outcome != 'ok',
    allocation_ms_hist Map(Int16, UInt64) ALIAS map(
        toInt16(if(ifNull(duration_ms, 0) > 0, ceil(log(toFloat64(assumeNotNull(duration_ms))) / log(1.02)), -32768)),
        toUInt64(kind = 'allocation' AND outcome = 'ok' AND duration_ms IS NOT NULL)),
    ready_s_hist Map(Int16, UInt64) ALIAS map(
        toInt16(if(ifNull(duration_ms, 0) > 0, ceil(log(toFloat64(assumeNotNull(duration_ms)) / 1000) / log(1.02)), -32768)),
        toUInt64(kind = 'start' AND outcome = 'ok' AND duration_ms IS NOT NULL)),
    result_s_hist Map(Int16, UInt64) ALIAS map(
        toInt16(if(ifNull(duration_ms, 0) > 0, ceil(log(toFloat64(assumeNotNull(duration_ms)) / 1000) / log(1.02)), -32768)),
        toUInt64(kind = 'result' AND outcome = 'ok' AND duration_ms IS NOT NULL)),

    INDEX by_match match TYPE bloom_filter(0.01) GRANULARITY 1
)
ENGINE = MergeTree
PARTITION BY toDate(time)
ORDER BY (toStartOfMinute(time), match)
TTL stored_at + INTERVAL 14 DAY
SETTINGS non_replicated_deduplication_window = 10000, ttl_only_drop_parts = 1;

CREATE TABLE IF NOT EXISTS events_rollup (
    family LowCardinality(String),
    span UInt32,
    time DateTime('UTC'),
    region LowCardinality(String),
    build LowCardinality(String),
    mode LowCardinality(String),
    kind LowCardinality(String),
    outcome LowCardinality(String),
    platform LowCardinality(String),
    client_version LowCardinality(String),
    allocation_failed_base SimpleAggregateFunction(sum, UInt64),
    allocation_failed_count SimpleAggregateFunction(sum, UInt64),
    proposal_rejected_base SimpleAggregateFunction(sum, UInt64),
    proposal_rejected_count SimpleAggregateFunction(sum, UInt64),
    start_failed_base SimpleAggregateFunction(sum, UInt64),
    start_failed_count SimpleAggregateFunction(sum, UInt64),
    join_failed_base SimpleAggregateFunction(sum, UInt64),
    join_failed_count SimpleAggregateFunction(sum, UInt64),
    disconnect_base SimpleAggregateFunction(sum, UInt64),
    disconnect_count SimpleAggregateFunction(sum, UInt64),
    allocation_ms_hist SimpleAggregateFunction(sumMap, Map(Int16, UInt64)),
    ready_s_hist SimpleAggregateFunction(sumMap, Map(Int16, UInt64)),
    result_s_hist SimpleAggregateFunction(sumMap, Map(Int16, UInt64)),
    newest SimpleAggregateFunction(max, DateTime64(3, 'UTC')),
    stored_at SimpleAggregateFunction(max, DateTime('UTC')),
    batches SimpleAggregateFunction(groupArrayArray, Array(UInt64))
)
ENGINE = AggregatingMergeTree
PARTITION BY toDate(time)
ORDER BY (family, span, time, region, build, mode, kind, outcome, platform, client_version)
TTL toDate(stored_at) + toIntervalDay(1 + multiIf(span = 10, 2, span < 3600, 90, 400))
SETTINGS non_replicated_deduplication_window = 10000, index_granularity = 256, min_compress_block_size = 16384;

CREATE MATERIALIZED VIEW IF NOT EXISTS events_to_rollup TO events_rollup AS
SELECT span, toDateTime(intDiv(toUInt32(ten_seconds), span) * span, 'UTC') AS time, * EXCEPT (ten_seconds, batch, nth),
    if(nth = 1 AND span = 60 AND family = 'region,build,mode,kind,outcome', [batch], []) AS batches
FROM (
    SELECT
        if(grouping(platform) = 0, 'region,build,platform,client_version', 'region,build,mode,kind,outcome') AS family,
        toStartOfInterval(raw.time, INTERVAL 10 SECOND) AS ten_seconds,
        region, build, mode, kind, outcome, platform, client_version,
        sum(raw.allocation_failed_base) AS allocation_failed_base,
        sum(raw.allocation_failed_count) AS allocation_failed_count,
        sum(raw.proposal_rejected_base) AS proposal_rejected_base,
        sum(raw.proposal_rejected_count) AS proposal_rejected_count,
        sum(raw.start_failed_base) AS start_failed_base,
        sum(raw.start_failed_count) AS start_failed_count,
        sum(raw.join_failed_base) AS join_failed_base,
        sum(raw.join_failed_count) AS join_failed_count,
        sum(raw.disconnect_base) AS disconnect_base,
        sum(raw.disconnect_count) AS disconnect_count,
        sumMap(raw.allocation_ms_hist) AS allocation_ms_hist,
        sumMap(raw.ready_s_hist) AS ready_s_hist,
        sumMap(raw.result_s_hist) AS result_s_hist,
        max(raw.time) AS newest,
        max(raw.stored_at) AS stored_at,
        any(raw.batch) AS batch,
        row_number() OVER (PARTITION BY family, toStartOfMinute(ten_seconds)) AS nth
    FROM events AS raw
    WHERE NOT startsWith(getSetting('insert_deduplication_token'), 'raw-only:')
    GROUP BY GROUPING SETS (
        (ten_seconds, region, build, mode, kind, outcome),
        (ten_seconds, region, build, platform, client_version))
)
ARRAY JOIN [10, 60, 600, 3600, 86400] AS span;
