-- +goose NO TRANSACTION
-- +goose Up

-- Every finished ticket has a wait; only a matched one has a spread.
-- The layout is explained in 00001_frames.sql.

CREATE TABLE IF NOT EXISTS tickets (
    time DateTime64(3, 'UTC') CODEC(Delta, ZSTD(1)),
    match String CODEC(ZSTD(1)),
    region LowCardinality(String),
    node LowCardinality(String),
    build LowCardinality(String),
    map LowCardinality(String),
    mode LowCardinality(String),
    ticket String CODEC(ZSTD(1)),
    platform LowCardinality(String),
    input_device LowCardinality(String),
    client_version LowCardinality(String),
    band LowCardinality(String),
    outcome LowCardinality(String),
    schedule_version LowCardinality(String),
    created_at Nullable(DateTime64(3, 'UTC')),
    players Nullable(UInt32),
    rating Nullable(Float32),
    party_spread Nullable(Float32),
    wait_s Nullable(Float32),
    rating_spread Nullable(Float32),
    rtt_ms Map(String, Float32) CODEC(ZSTD(1)),
    stored_at DateTime('UTC') DEFAULT now(),
    batch UInt64 CODEC(ZSTD(1)),

    ticket_count UInt64 ALIAS 1,
    abandon_base UInt64 ALIAS outcome != '',
    abandon_count UInt64 ALIAS outcome IN ('cancelled', 'expired'),
    wait_hist Map(Int16, UInt64) ALIAS map(
        toInt16(if(ifNull(wait_s, 0) > 0, ceil(log(toFloat64(assumeNotNull(wait_s))) / log(1.02)), -32768)),
        toUInt64(wait_s IS NOT NULL)),
    spread_hist Map(Int16, UInt64) ALIAS map(
        toInt16(if(ifNull(rating_spread, 0) > 0, ceil(log(toFloat64(assumeNotNull(rating_spread))) / log(1.02)), -32768)),
        toUInt64(rating_spread IS NOT NULL AND match != '' AND outcome IN ('matched', ''))),

    INDEX by_match match TYPE bloom_filter(0.01) GRANULARITY 1,
    -- An imported ticket may have been created long before its time, and a preview asks by creation.
    INDEX by_arrival ifNull(created_at, time) TYPE minmax GRANULARITY 1
)
ENGINE = MergeTree
PARTITION BY toDate(time)
ORDER BY (toStartOfMinute(time), match)
TTL stored_at + INTERVAL 90 DAY
SETTINGS non_replicated_deduplication_window = 10000, ttl_only_drop_parts = 1;

CREATE TABLE IF NOT EXISTS tickets_rollup (
    family LowCardinality(String),
    span UInt32,
    time DateTime('UTC'),
    mode LowCardinality(String),
    band LowCardinality(String),
    outcome LowCardinality(String),
    schedule_version LowCardinality(String),
    region LowCardinality(String),
    build LowCardinality(String),
    map LowCardinality(String),
    platform LowCardinality(String),
    input_device LowCardinality(String),
    client_version LowCardinality(String),
    ticket_count SimpleAggregateFunction(sum, UInt64),
    abandon_base SimpleAggregateFunction(sum, UInt64),
    abandon_count SimpleAggregateFunction(sum, UInt64),
    wait_hist SimpleAggregateFunction(sumMap, Map(Int16, UInt64)),
    spread_hist SimpleAggregateFunction(sumMap, Map(Int16, UInt64)),
    newest SimpleAggregateFunction(max, DateTime64(3, 'UTC')),
    stored_at SimpleAggregateFunction(max, DateTime('UTC')),
    batches SimpleAggregateFunction(groupArrayArray, Array(UInt64))
)
ENGINE = AggregatingMergeTree
PARTITION BY toDate(time)
ORDER BY (family, span, time, mode, band, outcome, schedule_version, region, build, map, platform, input_device, client_version)
TTL toDate(stored_at) + toIntervalDay(1 + multiIf(span = 10, 2, span < 3600, 90, 400))
SETTINGS non_replicated_deduplication_window = 10000, index_granularity = 256, min_compress_block_size = 16384;

CREATE MATERIALIZED VIEW IF NOT EXISTS tickets_to_rollup TO tickets_rollup AS
SELECT span, toDateTime(intDiv(toUInt32(ten_seconds), span) * span, 'UTC') AS time, * EXCEPT (ten_seconds, batch, nth),
    if(nth = 1 AND span = 60 AND family = 'mode,band,outcome,schedule_version', [batch], []) AS batches
FROM (
    SELECT
        multiIf(
            grouping(build) = 0, 'mode,outcome,build,map,platform,input_device,client_version',
            grouping(region) = 0, 'region,mode,band,outcome',
            'mode,band,outcome,schedule_version') AS family,
        toStartOfInterval(raw.time, INTERVAL 10 SECOND) AS ten_seconds,
        mode, band, outcome, schedule_version, region, build, map, platform, input_device, client_version,
        sum(raw.ticket_count) AS ticket_count,
        sum(raw.abandon_base) AS abandon_base,
        sum(raw.abandon_count) AS abandon_count,
        sumMap(raw.wait_hist) AS wait_hist,
        sumMap(raw.spread_hist) AS spread_hist,
        max(raw.time) AS newest,
        max(raw.stored_at) AS stored_at,
        any(raw.batch) AS batch,
        row_number() OVER (PARTITION BY family, toStartOfMinute(ten_seconds)) AS nth
    FROM tickets AS raw
    WHERE NOT startsWith(getSetting('insert_deduplication_token'), 'raw-only:')
    GROUP BY GROUPING SETS (
        (ten_seconds, mode, band, outcome, schedule_version),
        (ten_seconds, region, mode, band, outcome),
        (ten_seconds, mode, outcome, build, map, platform, input_device, client_version))
)
ARRAY JOIN [10, 60, 600, 3600, 86400] AS span;
