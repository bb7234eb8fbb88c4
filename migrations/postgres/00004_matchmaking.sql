-- +goose Up
-- A mode with no row here uses the default schedule, as version 1.
CREATE TABLE schedules (
    mode     text NOT NULL REFERENCES modes,
    version  integer NOT NULL CHECK (version > 1),
    schedule jsonb NOT NULL,
    actor    text NOT NULL,
    reason   text NOT NULL,
    time     timestamptz NOT NULL,
    PRIMARY KEY (mode, version)
);

CREATE TABLE tickets (
    key              bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id               text NOT NULL UNIQUE,
    party            text NOT NULL,
    mode             text NOT NULL,
    client_version   text NOT NULL,
    members          jsonb NOT NULL,
    rtt_ms           jsonb NOT NULL,
    band             text NOT NULL,
    priority         boolean NOT NULL,
    state            text NOT NULL CHECK (state IN ('waiting', 'matched', 'cancelled', 'expired')),
    waiting_for      text NOT NULL DEFAULT '',
    match            text NOT NULL DEFAULT '',
    schedule_version integer NOT NULL DEFAULT 0,
    requeued_as      text NOT NULL DEFAULT '',
    created_at       timestamptz NOT NULL,
    finished_at      timestamptz
);
CREATE UNIQUE INDEX one_waiting_ticket ON tickets (party) WHERE state = 'waiting';
CREATE INDEX tickets_by_party ON tickets (party, key);
CREATE INDEX tickets_by_match ON tickets (match) WHERE match <> '';
CREATE INDEX tickets_by_finish ON tickets (finished_at) WHERE finished_at IS NOT NULL;

-- Keeps a player out of two waiting tickets.
CREATE TABLE queued_players (
    player     text PRIMARY KEY,
    ticket_key bigint NOT NULL REFERENCES tickets ON DELETE CASCADE
);
CREATE INDEX queued_players_by_ticket ON queued_players (ticket_key);
