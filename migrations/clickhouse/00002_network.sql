-- +goose NO TRANSACTION
-- +goose Up

-- A ratio's count and base take a row only if it gives both numbers.
--
-- A sketch counts distinct players without keeping them. It is a list of 256-bit
-- words, each of which hears of half as many players as the one before; a player
-- sets one bit in one word. Sketches merge by OR, so exactly and quickly.
--
-- The rollup keeps an ASN's buckets together in blocks of six, so that its chart
-- reads a sixth as many granules. A query should bound block as well as time.
--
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
    batch UInt64 CODEC(ZSTD(1)),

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
    rtt_base UInt64 ALIAS rtt_ms IS NOT NULL,
    rtt_sum Float64 ALIAS ifNull(rtt_ms, 0),
    rtt_hist Map(Int16, UInt64) ALIAS map(
        toInt16(if(ifNull(rtt_ms, 0) > 0, ceil(log(toFloat64(assumeNotNull(rtt_ms))) / log(1.02)), -32768)),
        toUInt64(rtt_ms IS NOT NULL)),
    rejected_base UInt64 ALIAS if(inputs_rejected IS NULL, 0, ifNull(inputs, 0)),
    rejected_count UInt64 ALIAS if(inputs IS NULL, 0, ifNull(inputs_rejected, 0)),
    starved_base UInt64 ALIAS if(buffer_starved IS NULL, 0, ifNull(inputs, 0)),
    starved_count UInt64 ALIAS if(inputs IS NULL, 0, ifNull(buffer_starved, 0)),
    row_count UInt64 ALIAS 1,
    lossy_row_base UInt64 ALIAS up_loss_base + down_loss_base > 0,
    lossy_row_count UInt64 ALIAS 50 * (up_loss_count + down_loss_count) > up_loss_base + down_loss_base,
    clamped_row_base UInt64 ALIAS shots IS NOT NULL AND shots_clamped IS NOT NULL,
    clamped_row_count UInt64 ALIAS clamp_count > 0,
    player_hash UInt64 ALIAS cityHash64(player),
    player_word UInt8 ALIAS bitCount(bitXor(toUInt32(player_hash), toUInt32(player_hash - 1))),
    player_sketch Array(UInt256) ALIAS arrayResize(
        [bitShiftLeft(toUInt256(1), bitShiftRight(player_hash, 56))], if(player = '', 0, -player_word)),
    lossy_sketch Array(UInt256) ALIAS arrayResize(player_sketch, lossy_row_count * length(player_sketch)),
    clamped_sketch Array(UInt256) ALIAS arrayResize(player_sketch, clamped_row_count * length(player_sketch)),

    INDEX by_match match TYPE bloom_filter(0.01) GRANULARITY 4,
    INDEX by_player player TYPE bloom_filter(0.01) GRANULARITY 4
)
ENGINE = MergeTree
PARTITION BY toDate(time)
ORDER BY (toStartOfMinute(time), match, player)
TTL stored_at + INTERVAL 14 DAY
SETTINGS non_replicated_deduplication_window = 10000, ttl_only_drop_parts = 1, index_granularity = 2048,
    enable_vertical_merge_algorithm = 0, merge_selector_base = 12;

CREATE TABLE IF NOT EXISTS network_rollup (
    family LowCardinality(String),
    span UInt32,
    time DateTime('UTC'),
    block DateTime('UTC') MATERIALIZED time - toUInt32(time) % if(span = 10, 1, 6 * span),
    asn UInt32,
    build LowCardinality(String),
    region LowCardinality(String),
    node LowCardinality(String),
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
    rtt_base SimpleAggregateFunction(sum, UInt64),
    rtt_sum SimpleAggregateFunction(sum, Float64),
    rtt_hist SimpleAggregateFunction(sumMap, Map(Int16, UInt64)),
    rejected_base SimpleAggregateFunction(sum, UInt64),
    rejected_count SimpleAggregateFunction(sum, UInt64),
    starved_base SimpleAggregateFunction(sum, UInt64),
    starved_count SimpleAggregateFunction(sum, UInt64),
    row_count SimpleAggregateFunction(sum, UInt64),
    lossy_row_base SimpleAggregateFunction(sum, UInt64),
    lossy_row_count SimpleAggregateFunction(sum, UInt64),
    clamped_row_base SimpleAggregateFunction(sum, UInt64),
    clamped_row_count SimpleAggregateFunction(sum, UInt64),
    player_state AggregateFunction(groupBitOrForEach, Array(UInt256)),
    player_sketch Array(UInt256) ALIAS finalizeAggregation(player_state),
    lossy_state AggregateFunction(groupBitOrForEach, Array(UInt256)),
    lossy_sketch Array(UInt256) ALIAS finalizeAggregation(lossy_state),
    clamped_state AggregateFunction(groupBitOrForEach, Array(UInt256)),
    clamped_sketch Array(UInt256) ALIAS finalizeAggregation(clamped_state),
    newest SimpleAggregateFunction(max, DateTime64(3, 'UTC')),
    stored_at SimpleAggregateFunction(max, DateTime('UTC')),
    batches SimpleAggregateFunction(groupArrayArray, Array(UInt64))
)
ENGINE = AggregatingMergeTree
PARTITION BY toDate(time)
ORDER BY (family, span, block, asn, time, build, region, node, map, mode, platform, input_device, client_version)
TTL toDate(stored_at) + toIntervalDay(1 + multiIf(span = 10, 2, span < 3600, 90, 400))
SETTINGS non_replicated_deduplication_window = 10000, index_granularity = 64, min_compress_block_size = 8192;

CREATE MATERIALIZED VIEW IF NOT EXISTS network_to_rollup TO network_rollup AS
SELECT span, toDateTime(intDiv(toUInt32(ten_seconds), span) * span, 'UTC') AS time, * EXCEPT (ten_seconds, batch, nth),
    if(nth = 1 AND span = 60 AND family = 'region,build', [batch], []) AS batches
FROM (
    SELECT
        multiIf(
            grouping(node) = 0, 'region,node,build',
            grouping(map) = 0, 'build,map,mode,platform,input_device,client_version',
            grouping(asn) = 0, 'region,asn',
            'region,build') AS family,
        toStartOfInterval(raw.time, INTERVAL 10 SECOND) AS ten_seconds,
        asn, build, region, node, map, mode, platform, input_device, client_version,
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
        sum(raw.rtt_base) AS rtt_base,
        sum(raw.rtt_sum) AS rtt_sum,
        sumMap(raw.rtt_hist) AS rtt_hist,
        sum(raw.rejected_base) AS rejected_base,
        sum(raw.rejected_count) AS rejected_count,
        sum(raw.starved_base) AS starved_base,
        sum(raw.starved_count) AS starved_count,
        sum(raw.row_count) AS row_count,
        sum(raw.lossy_row_base) AS lossy_row_base,
        sum(raw.lossy_row_count) AS lossy_row_count,
        sum(raw.clamped_row_base) AS clamped_row_base,
        sum(raw.clamped_row_count) AS clamped_row_count,
        groupBitOrForEachState(raw.player_sketch) AS player_state,
        groupBitOrForEachState(raw.lossy_sketch) AS lossy_state,
        groupBitOrForEachState(raw.clamped_sketch) AS clamped_state,
        max(raw.time) AS newest,
        max(raw.stored_at) AS stored_at,
        any(raw.batch) AS batch,
        row_number() OVER (PARTITION BY family, toStartOfMinute(ten_seconds)) AS nth
    FROM network AS raw
    WHERE NOT startsWith(getSetting('insert_deduplication_token'), 'raw-only:')
    GROUP BY GROUPING SETS (
        (ten_seconds, region, build),
        (ten_seconds, region, asn),
        (ten_seconds, build, map, mode, platform, input_device, client_version),
        (ten_seconds, region, node, build))
)
ARRAY JOIN if(family = 'region,node,build', [10, 60, 3600], [10, 60, 600, 3600, 86400]) AS span;
