-- +goose Up
CREATE TABLE collectors (
    id      text PRIMARY KEY,
    seen_at timestamptz NOT NULL,
    state   jsonb NOT NULL
) WITH (fillfactor = 50);

-- Each start of a collector counts from zero, so boot is part of these keys.
CREATE TABLE collector_minutes (
    collector text NOT NULL,
    start     timestamptz NOT NULL,
    boot      text NOT NULL,
    accepted  bigint NOT NULL,
    inserted  bigint NOT NULL,
    rejected  bigint NOT NULL,
    capped    bigint NOT NULL,
    dropped   bigint NOT NULL,
    lag_s     double precision NOT NULL,
    PRIMARY KEY (collector, start, boot)
);
CREATE INDEX ON collector_minutes (start);

CREATE TABLE collector_findings (
    collector text NOT NULL,
    start     timestamptz NOT NULL,
    boot      text NOT NULL,
    kind      text NOT NULL,
    stream    text NOT NULL,
    reason    text NOT NULL,
    count     bigint NOT NULL,
    message   text NOT NULL,
    sample    text NOT NULL,
    PRIMARY KEY (collector, start, boot, kind, stream, reason)
);
CREATE INDEX ON collector_findings (start);

CREATE TABLE as_names (
    asn  bigint PRIMARY KEY,
    name text NOT NULL
);

-- The id is a digest of the stream and the file's rows. These are kept for ever.
CREATE TABLE imports (
    id         text PRIMARY KEY,
    stream     text NOT NULL,
    file       text NOT NULL,
    actor      text NOT NULL,
    parts      integer NOT NULL,
    parts_done integer NOT NULL,
    accepted   bigint NOT NULL,
    rejected   bigint NOT NULL,
    started_at timestamptz NOT NULL,
    updated_at timestamptz NOT NULL
);
CREATE INDEX ON imports (updated_at);
