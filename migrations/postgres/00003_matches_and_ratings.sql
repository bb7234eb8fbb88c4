-- +goose Up
CREATE TABLE players (
    key          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id           text COLLATE "C" NOT NULL UNIQUE, -- so that its index serves prefix searches
    name         text NOT NULL DEFAULT '',
    platform_ids jsonb NOT NULL DEFAULT '{}',
    simulated    boolean NOT NULL DEFAULT false
);
CREATE INDEX players_by_name ON players (lower(name) text_pattern_ops) WHERE name <> '';

-- mu and sigma are in units of 1e-12, so sums are exact in any order. Each
-- equals its checkpoint plus the player's rows in rating_ledger.
CREATE TABLE ratings (
    player_key       bigint NOT NULL REFERENCES players,
    mode             text NOT NULL,
    mu               bigint NOT NULL,
    sigma            bigint NOT NULL,
    games            integer NOT NULL,
    checkpoint_mu    bigint NOT NULL,
    checkpoint_sigma bigint NOT NULL,
    checkpoint_games integer NOT NULL,
    PRIMARY KEY (player_key, mode)
);

-- Not partitioned: a match id must be unique across all time for a result to
-- apply once. Rows are pruned oldest first through matches_by_start.
CREATE TABLE matches (
    key               bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id                text NOT NULL UNIQUE,
    origin            text NOT NULL CHECK (origin IN ('allocated', 'routed', 'reported')),
    state             text NOT NULL CHECK (state IN ('allocated', 'running', 'awaiting_result', 'completed', 'voided')),
    void_cause        text NOT NULL DEFAULT '',
    void_pending      boolean NOT NULL DEFAULT false,
    mode              text NOT NULL,
    map               text NOT NULL,
    region            text NOT NULL,
    build             text NOT NULL,
    intended_build    text NOT NULL,
    build_probability double precision,
    canary_share      double precision,
    rollout           text NOT NULL DEFAULT '',
    against_halt      boolean NOT NULL,
    node              text NOT NULL,
    server            text NOT NULL,
    address           text NOT NULL, -- empty unless our fleet hosts it
    client_version    text NOT NULL,
    schedule_version  integer NOT NULL,
    replay_url        text NOT NULL,
    rating_source     text NOT NULL,
    result_key        bytea NOT NULL,
    started_at        timestamptz NOT NULL,
    ended_at          timestamptz,
    completed_at      timestamptz, -- when a completed result reached us
    lost_at           timestamptz, -- when it is presumed lost; null while a node vouches for it
    outcome           text NOT NULL DEFAULT '',
    ranks             integer[],
    crash             jsonb,
    stopped           boolean NOT NULL DEFAULT false, -- ended by a void while it ran
    requeue_due       boolean NOT NULL DEFAULT false,
    CHECK ((state = 'voided') = (void_cause <> '')),
    CHECK ((state IN ('completed', 'voided')) = (ended_at IS NOT NULL)),
    CHECK (state = 'voided' OR NOT requeue_due)
);
CREATE INDEX matches_by_start ON matches (started_at, key);
CREATE INDEX matches_by_build ON matches (build, started_at, key);
CREATE INDEX matches_open ON matches (node) WHERE state IN ('allocated', 'running', 'awaiting_result');
CREATE INDEX matches_overdue ON matches (lost_at) WHERE lost_at IS NOT NULL;
CREATE INDEX matches_voided ON matches (started_at, key) WHERE state = 'voided';
CREATE INDEX matches_to_requeue ON matches (key) WHERE requeue_due;

CREATE TABLE match_players (
    match_key  bigint NOT NULL REFERENCES matches ON DELETE CASCADE,
    player_key bigint NOT NULL,
    team       smallint NOT NULL,
    slot       smallint NOT NULL,
    rating     double precision, -- as matched, or as the studio sent it
    asn        bigint NOT NULL DEFAULT 0,
    score      double precision,
    abandoned  boolean NOT NULL DEFAULT false,
    PRIMARY KEY (match_key, player_key)
);
CREATE INDEX match_players_by_player ON match_players (player_key, match_key);

-- Append-only until its match is pruned, when its rows fold into the checkpoint.
CREATE TABLE rating_ledger (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    match_key   bigint NOT NULL REFERENCES matches,
    player_key  bigint NOT NULL,
    mode        text NOT NULL,
    kind        text NOT NULL CHECK (kind IN ('result', 'void', 'restore')),
    mu_delta    bigint NOT NULL,
    sigma_delta bigint NOT NULL,
    mu_after    bigint NOT NULL,
    time        timestamptz NOT NULL
);
CREATE UNIQUE INDEX rated_once ON rating_ledger (match_key, player_key) WHERE kind = 'result';
CREATE INDEX rating_ledger_by_match ON rating_ledger (match_key);
CREATE INDEX rating_ledger_by_player ON rating_ledger (player_key, id);

CREATE TABLE nodes (
    id              text PRIMARY KEY,
    region          text NOT NULL,
    last_seen       timestamptz NOT NULL,
    live            integer NOT NULL,
    pending_results integer NOT NULL,
    ready           jsonb NOT NULL,
    start_errors    jsonb NOT NULL
);

-- Since when the control plane has been able to hear nodes without a break.
CREATE TABLE listening (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    since    timestamptz NOT NULL,
    last     timestamptz NOT NULL
);

-- Telemetry rows that commit with the decision they describe.
CREATE TABLE telemetry_outbox (
    id     bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    stream text NOT NULL,
    line   text NOT NULL,
    batch  text -- set once, before the first attempt
);
CREATE INDEX telemetry_outbox_by_batch ON telemetry_outbox (stream, batch, id);
