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
    allocation_ms_hist Tuple(Array(Int16), Array(UInt64)) ALIAS if(kind = 'allocation' AND outcome = 'ok' AND duration_ms IS NOT NULL,
        ([toInt16(if(ifNull(duration_ms, 0) > 0, ceil(log(toFloat64(assumeNotNull(duration_ms))) / log(1.02)), -32768))], [toUInt64(1)]),
        ([], [])),
    ready_s_hist Tuple(Array(Int16), Array(UInt64)) ALIAS if(kind = 'start' AND outcome = 'ok' AND duration_ms IS NOT NULL,
        ([toInt16(if(ifNull(duration_ms, 0) > 0, ceil(log(toFloat64(assumeNotNull(duration_ms)) / 1000) / log(1.02)), -32768))], [toUInt64(1)]),
        ([], [])),
    result_s_hist Tuple(Array(Int16), Array(UInt64)) ALIAS if(kind = 'result' AND outcome = 'ok' AND duration_ms IS NOT NULL,
        ([toInt16(if(ifNull(duration_ms, 0) > 0, ceil(log(toFloat64(assumeNotNull(duration_ms)) / 1000) / log(1.02)), -32768))], [toUInt64(1)]),
        ([], [])),

    INDEX by_match match TYPE bloom_filter(0.01) GRANULARITY 1
)
ENGINE = MergeTree
PARTITION BY toDate(time)
ORDER BY (toStartOfMinute(time), match)
TTL stored_at + INTERVAL 14 DAY
SETTINGS non_replicated_deduplication_window = 10000, ttl_only_drop_parts = 1;
