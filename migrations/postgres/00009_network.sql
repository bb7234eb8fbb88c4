-- +goose Up
-- A steer ends by its until passing, or being set to now.
CREATE TABLE steers (
    asn       bigint NOT NULL,
    region    text NOT NULL,
    to_region text NOT NULL, -- empty for each party's nearest
    until     timestamptz NOT NULL,
    actor     text NOT NULL,
    reason    text NOT NULL,
    PRIMARY KEY (asn, region)
);

-- A mode with no row here does not forgive.
CREATE TABLE forgiveness_policies (
    mode       text PRIMARY KEY REFERENCES modes,
    enabled    boolean NOT NULL,
    loss_ratio double precision NOT NULL,
    lossy_s    integer NOT NULL,
    per_week   integer NOT NULL,
    since      timestamptz NOT NULL -- when it was last switched on
);

-- Completed matches whose telemetry has yet to be looked at.
CREATE TABLE forgiveness_queue (
    match_key bigint PRIMARY KEY REFERENCES matches ON DELETE CASCADE,
    queued_at timestamptz NOT NULL,
    due_at    timestamptz NOT NULL
);
CREATE INDEX forgiveness_queue_by_due ON forgiveness_queue (due_at);

CREATE TABLE forgiven (
    match_key  bigint NOT NULL REFERENCES matches ON DELETE CASCADE,
    player_key bigint NOT NULL,
    lossy_s    integer NOT NULL,
    time       timestamptz NOT NULL,
    PRIMARY KEY (match_key, player_key)
);
CREATE INDEX forgiven_by_player ON forgiven (player_key);
CREATE INDEX forgiven_by_time ON forgiven (time);

ALTER TABLE rating_ledger DROP CONSTRAINT rating_ledger_kind_check,
    ADD CONSTRAINT rating_ledger_kind_check CHECK (kind IN ('result', 'void', 'restore', 'forgive'));
CREATE UNIQUE INDEX forgiven_once ON rating_ledger (match_key, player_key) WHERE kind = 'forgive';
