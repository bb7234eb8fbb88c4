-- +goose NO TRANSACTION
-- +goose Up

-- Headshots are counted among hits.
-- The layout is explained in 00001_frames.sql.

CREATE TABLE IF NOT EXISTS shots (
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
    band LowCardinality(String),
    weapon LowCardinality(String),
    tick Nullable(UInt64),
    tick_rate Nullable(UInt32),
    hit Nullable(Bool),
    headshot Nullable(Bool),
    kill Nullable(Bool),
    occluded Nullable(Bool),
    victim String CODEC(ZSTD(1)),
    damage Nullable(Float32),
    distance_m Nullable(Float32),
    aim_yaw_deg Nullable(Float32),
    aim_pitch_deg Nullable(Float32),
    rewind_requested_ms Nullable(Float32),
    rewind_applied_ms Nullable(Float32),
    rewind_outcome LowCardinality(String),
    rtt_ms Nullable(Float32),
    stored_at DateTime('UTC') DEFAULT now(),
    batch UInt64 CODEC(ZSTD(1)),

    shot_count UInt64 ALIAS 1,
    hit_base UInt64 ALIAS hit IS NOT NULL,
    hit_count UInt64 ALIAS ifNull(hit, false),
    headshot_base UInt64 ALIAS headshot IS NOT NULL AND coalesce(hit, headshot, false),
    headshot_count UInt64 ALIAS ifNull(headshot, false) AND ifNull(hit, true),

    INDEX by_match match TYPE bloom_filter(0.01) GRANULARITY 4,
    INDEX by_player player TYPE bloom_filter(0.01) GRANULARITY 4
)
ENGINE = MergeTree
PARTITION BY toDate(time)
ORDER BY (toStartOfMinute(time), match, player)
TTL stored_at + INTERVAL 14 DAY
SETTINGS non_replicated_deduplication_window = 10000, ttl_only_drop_parts = 1, index_granularity = 2048,
    enable_vertical_merge_algorithm = 0, merge_selector_base = 12;

CREATE TABLE IF NOT EXISTS shots_rollup (
    family LowCardinality(String),
    span UInt32,
    time DateTime('UTC'),
    build LowCardinality(String),
    region LowCardinality(String),
    map LowCardinality(String),
    mode LowCardinality(String),
    band LowCardinality(String),
    weapon LowCardinality(String),
    rewind_outcome LowCardinality(String),
    platform LowCardinality(String),
    input_device LowCardinality(String),
    client_version LowCardinality(String),
    shot_count SimpleAggregateFunction(sum, UInt64),
    hit_base SimpleAggregateFunction(sum, UInt64),
    hit_count SimpleAggregateFunction(sum, UInt64),
    headshot_base SimpleAggregateFunction(sum, UInt64),
    headshot_count SimpleAggregateFunction(sum, UInt64),
    newest SimpleAggregateFunction(max, DateTime64(3, 'UTC')),
    stored_at SimpleAggregateFunction(max, DateTime('UTC')),
    batches SimpleAggregateFunction(groupArrayArray, Array(UInt64))
)
ENGINE = AggregatingMergeTree
PARTITION BY toDate(time)
ORDER BY (family, span, time, build, region, map, mode, band, weapon, rewind_outcome, platform, input_device, client_version)
TTL toDate(stored_at) + toIntervalDay(1 + multiIf(span = 10, 2, span < 3600, 90, 400))
SETTINGS non_replicated_deduplication_window = 10000, index_granularity = 256, min_compress_block_size = 16384;

CREATE MATERIALIZED VIEW IF NOT EXISTS shots_to_rollup TO shots_rollup AS
SELECT span, toDateTime(intDiv(toUInt32(ten_seconds), span) * span, 'UTC') AS time, * EXCEPT (ten_seconds, batch, nth),
    if(nth = 1 AND span = 60 AND family = 'build,band,platform,input_device,client_version', [batch], []) AS batches
FROM (
    SELECT
        multiIf(
            grouping(platform) = 0, 'build,band,platform,input_device,client_version',
            grouping(band) = 0, 'build,band,weapon,rewind_outcome',
            'region,build,map,mode') AS family,
        toStartOfInterval(raw.time, INTERVAL 10 SECOND) AS ten_seconds,
        build, region, map, mode, band, weapon, rewind_outcome, platform, input_device, client_version,
        sum(raw.shot_count) AS shot_count,
        sum(raw.hit_base) AS hit_base,
        sum(raw.hit_count) AS hit_count,
        sum(raw.headshot_base) AS headshot_base,
        sum(raw.headshot_count) AS headshot_count,
        max(raw.time) AS newest,
        max(raw.stored_at) AS stored_at,
        any(raw.batch) AS batch,
        row_number() OVER (PARTITION BY family, toStartOfMinute(ten_seconds)) AS nth
    FROM shots AS raw
    WHERE NOT startsWith(getSetting('insert_deduplication_token'), 'raw-only:')
    GROUP BY GROUPING SETS (
        (ten_seconds, region, build, map, mode),
        (ten_seconds, build, band, weapon, rewind_outcome),
        (ten_seconds, build, band, platform, input_device, client_version))
)
ARRAY JOIN [10, 60, 600, 3600, 86400] AS span;
