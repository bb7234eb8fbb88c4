-- +goose NO TRANSACTION
-- +goose Up

-- A ratio's count and base take a row only if it gives both numbers.
-- The layout is explained in 00001_frames.sql.

CREATE TABLE IF NOT EXISTS network (
    time DateTime64(3, 'UTC') CODEC(Delta, ZSTD(1)),
    match String CODEC(ZSTD(1)),
    region LowCardinality(String),
    node LowCardinality(String),
    build LowCardinality(String),
    map LowCardinality(String),
    mode LowCardinality(String),
    player String CODEC(ZSTD(1)),
    platform LowCardinality(String),
    input_device LowCardinality(String),
    client_version LowCardinality(String),
    asn UInt32,
    up_packets Nullable(UInt32),
    up_lost Nullable(UInt32),
    down_packets Nullable(UInt32),
    down_lost Nullable(UInt32),
    rtt_ms Nullable(Float32),
    jitter_ms Nullable(Float32),
    shots Nullable(UInt32),
    shots_clamped Nullable(UInt32),
    shots_implausible Nullable(UInt32),
    shots_no_history Nullable(UInt32),
    inputs Nullable(UInt32),
    inputs_late Nullable(UInt32),
    inputs_rejected Nullable(UInt32),
    corrections Nullable(UInt32),
    buffer_starved Nullable(UInt32),
    stored_at DateTime('UTC') DEFAULT now(),

    up_loss_base UInt64 ALIAS if(up_lost IS NULL, 0, ifNull(up_packets, 0)),
    up_loss_count UInt64 ALIAS if(up_packets IS NULL, 0, ifNull(up_lost, 0)),
    down_loss_base UInt64 ALIAS if(down_lost IS NULL, 0, ifNull(down_packets, 0)),
    down_loss_count UInt64 ALIAS if(down_packets IS NULL, 0, ifNull(down_lost, 0)),
    clamp_base UInt64 ALIAS if(shots_clamped IS NULL, 0, ifNull(shots, 0)),
    clamp_count UInt64 ALIAS if(shots IS NULL, 0, ifNull(shots_clamped, 0)),
    late_base UInt64 ALIAS if(inputs_late IS NULL, 0, ifNull(inputs, 0)),
    late_count UInt64 ALIAS if(inputs IS NULL, 0, ifNull(inputs_late, 0)),
    correction_base UInt64 ALIAS if(corrections IS NULL, 0, ifNull(inputs, 0)),
    correction_count UInt64 ALIAS if(inputs IS NULL, 0, ifNull(corrections, 0)),
    jitter_base UInt64 ALIAS jitter_ms IS NOT NULL,
    jitter_sum Float64 ALIAS ifNull(jitter_ms, 0),
    rtt_hist Tuple(Array(Int16), Array(UInt64)) ALIAS if(rtt_ms IS NOT NULL,
        ([toInt16(if(ifNull(rtt_ms, 0) > 0, ceil(log(toFloat64(assumeNotNull(rtt_ms))) / log(1.02)), -32768))], [toUInt64(1)]),
        ([], [])),

    INDEX by_match match TYPE bloom_filter(0.01) GRANULARITY 1,
    INDEX by_player player TYPE bloom_filter(0.01) GRANULARITY 1
)
ENGINE = MergeTree
PARTITION BY toDate(time)
ORDER BY (toStartOfMinute(time), match, player)
TTL stored_at + INTERVAL 14 DAY
SETTINGS non_replicated_deduplication_window = 10000, ttl_only_drop_parts = 1;

CREATE TABLE IF NOT EXISTS network_10s (
    time DateTime('UTC'),
    region LowCardinality(String),
    asn UInt32,
    build LowCardinality(String),
    map LowCardinality(String),
    mode LowCardinality(String),
    platform LowCardinality(String),
    input_device LowCardinality(String),
    client_version LowCardinality(String),
    up_loss_base SimpleAggregateFunction(sum, UInt64),
    up_loss_count SimpleAggregateFunction(sum, UInt64),
    down_loss_base SimpleAggregateFunction(sum, UInt64),
    down_loss_count SimpleAggregateFunction(sum, UInt64),
    clamp_base SimpleAggregateFunction(sum, UInt64),
    clamp_count SimpleAggregateFunction(sum, UInt64),
    late_base SimpleAggregateFunction(sum, UInt64),
    late_count SimpleAggregateFunction(sum, UInt64),
    correction_base SimpleAggregateFunction(sum, UInt64),
    correction_count SimpleAggregateFunction(sum, UInt64),
    jitter_base SimpleAggregateFunction(sum, UInt64),
    jitter_sum SimpleAggregateFunction(sum, Float64),
    rtt_hist SimpleAggregateFunction(sumMap, Tuple(Array(Int16), Array(UInt64))),
    stored_at SimpleAggregateFunction(max, DateTime('UTC'))
)
ENGINE = AggregatingMergeTree
PARTITION BY toDate(time)
ORDER BY (time, region, asn, build, map, mode, platform, input_device, client_version)
TTL stored_at + INTERVAL 14 DAY
SETTINGS non_replicated_deduplication_window = 10000, ttl_only_drop_parts = 1;

CREATE TABLE IF NOT EXISTS network_1h AS network_10s
ENGINE = AggregatingMergeTree
PARTITION BY toYYYYMM(time)
ORDER BY (time, region, asn, build, map, mode, platform, input_device, client_version)
TTL stored_at + INTERVAL 400 DAY
SETTINGS non_replicated_deduplication_window = 10000, ttl_only_drop_parts = 1;

CREATE MATERIALIZED VIEW IF NOT EXISTS network_to_1h TO network_1h AS
SELECT * REPLACE (toStartOfHour(time) AS time) FROM network_10s;

CREATE MATERIALIZED VIEW IF NOT EXISTS network_to_10s TO network_10s AS
SELECT
    toStartOfInterval(raw.time, INTERVAL 10 SECOND) AS time,
    region, asn, build, map, mode, platform, input_device, client_version,
    sum(raw.up_loss_base) AS up_loss_base,
    sum(raw.up_loss_count) AS up_loss_count,
    sum(raw.down_loss_base) AS down_loss_base,
    sum(raw.down_loss_count) AS down_loss_count,
    sum(raw.clamp_base) AS clamp_base,
    sum(raw.clamp_count) AS clamp_count,
    sum(raw.late_base) AS late_base,
    sum(raw.late_count) AS late_count,
    sum(raw.correction_base) AS correction_base,
    sum(raw.correction_count) AS correction_count,
    sum(raw.jitter_base) AS jitter_base,
    sum(raw.jitter_sum) AS jitter_sum,
    sumMap(raw.rtt_hist) AS rtt_hist,
    max(raw.stored_at) AS stored_at
FROM network AS raw
GROUP BY time, region, asn, build, map, mode, platform, input_device, client_version;
