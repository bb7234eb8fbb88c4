-- +goose Up
CREATE TABLE webhooks (
    key           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id            text NOT NULL UNIQUE,
    kind          text NOT NULL,
    url           text NOT NULL,
    events        text[] NOT NULL,
    secret        bytea NOT NULL,
    former_secret bytea,
    former_until  timestamptz,
    paused        boolean NOT NULL DEFAULT false,
    created_at    timestamptz NOT NULL,
    retry_at      timestamptz,
    claim         text, -- names the one sender that may deliver, until claimed_until
    claimed_until timestamptz
);

-- No foreign key, so that a halt never waits for, or fails on, a webhook that is being removed.
CREATE TABLE webhook_deliveries (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    webhook_key  bigint NOT NULL,
    event        jsonb NOT NULL,
    once         text,
    queued_at    timestamptz NOT NULL,
    state        text NOT NULL DEFAULT 'pending',
    attempts     integer NOT NULL DEFAULT 0,
    attempted_at timestamptz,
    status       integer NOT NULL DEFAULT 0, -- of the last answer; 0 if there was none
    error        text NOT NULL DEFAULT ''
);
CREATE INDEX webhook_deliveries_by_webhook ON webhook_deliveries (webhook_key, id);
CREATE INDEX webhook_deliveries_unsent ON webhook_deliveries (webhook_key, state, id) WHERE state <> 'delivered';
CREATE INDEX webhook_deliveries_by_time ON webhook_deliveries (queued_at);
CREATE UNIQUE INDEX webhook_deliveries_once ON webhook_deliveries (webhook_key, once) WHERE once IS NOT NULL;
