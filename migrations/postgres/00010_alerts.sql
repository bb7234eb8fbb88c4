-- +goose Up
-- A rule with no row here has its defaults, as version 0.
CREATE TABLE alert_settings (
    rule     text PRIMARY KEY,
    version  integer NOT NULL,
    settings jsonb NOT NULL
);

CREATE TABLE alert_checks (
    rule       text PRIMARY KEY,
    checked_at timestamptz NOT NULL,
    error      text NOT NULL
);

CREATE TABLE alerts (
    id              bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    rule            text NOT NULL,
    labels          jsonb NOT NULL,
    state           text NOT NULL CHECK (state IN ('pending', 'firing', 'resolved')),
    severity        text NOT NULL,
    value           double precision NOT NULL,
    limit_value     double precision NOT NULL,
    players         integer NOT NULL,
    summary         text NOT NULL,
    link            text NOT NULL,
    started_at      timestamptz NOT NULL,
    seen_at         timestamptz NOT NULL, -- when it was last past its limit
    fired_at        timestamptz,
    resolved_at     timestamptz,
    notified_at     timestamptz,
    refreshed_at    timestamptz,
    acknowledgement jsonb,
    CHECK ((state = 'pending') = (fired_at IS NULL)),
    CHECK ((state = 'resolved') = (resolved_at IS NOT NULL))
);
CREATE UNIQUE INDEX one_open_alert ON alerts (rule, labels) WHERE state <> 'resolved';
CREATE INDEX alerts_by_end ON alerts (resolved_at) WHERE resolved_at IS NOT NULL;

CREATE TABLE silences (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    rule       text NOT NULL, -- empty: any
    labels     jsonb NOT NULL,
    created_at timestamptz NOT NULL,
    until      timestamptz NOT NULL,
    actor      text NOT NULL,
    reason     text NOT NULL
);
CREATE INDEX silences_by_end ON silences (until);

ALTER TABLE nodes ADD COLUMN ready_target integer NOT NULL DEFAULT 0;
