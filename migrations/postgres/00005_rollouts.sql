-- +goose Up
CREATE TABLE rollouts (
    key            bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id             text NOT NULL UNIQUE,
    build          text NOT NULL REFERENCES builds,
    baseline       text NOT NULL REFERENCES builds,
    regions        text[] NOT NULL, -- empty: every region
    preset         text NOT NULL,
    plan           jsonb NOT NULL,
    approval       boolean NOT NULL,
    deadline_s     integer NOT NULL,
    state          text NOT NULL CHECK (state IN ('running', 'paused', 'awaiting_approval', 'completed', 'halted', 'failed', 'aborted', 'rolled_back')),
    position       jsonb NOT NULL,
    share          double precision NOT NULL CHECK (share BETWEEN 0 AND 1),
    approved       boolean NOT NULL DEFAULT false, -- to leave this position
    stalled        boolean NOT NULL DEFAULT false, -- at this position, and already announced
    halted_maps    text[] NOT NULL DEFAULT '{}',
    waived_maps    text[] NOT NULL DEFAULT '{}',
    resumed_maps   jsonb NOT NULL DEFAULT '{}',    -- map: when its evidence starts again
    outcome        text NOT NULL DEFAULT '',
    revision       integer NOT NULL DEFAULT 0,     -- a verdict on an older revision is dropped
    actor          text NOT NULL,
    reason         text NOT NULL,
    started_at     timestamptz NOT NULL,
    ended_at       timestamptz,
    judged_at      timestamptz,
    tallied_key    bigint NOT NULL DEFAULT 0,
    seen_key       bigint NOT NULL DEFAULT 0,
    measured_until timestamptz NOT NULL,
    measure_error  text NOT NULL DEFAULT '',
    CHECK ((ended_at IS NULL) = (state IN ('running', 'paused', 'awaiting_approval')))
);
CREATE INDEX rollouts_active ON rollouts (build) WHERE ended_at IS NULL;

CREATE TABLE rollout_stages (
    rollout text NOT NULL REFERENCES rollouts (id) ON DELETE CASCADE,
    stage   integer NOT NULL,
    pilot   boolean NOT NULL,
    share   double precision NOT NULL,
    since   timestamptz NOT NULL,
    PRIMARY KEY (rollout, stage, pilot)
);

CREATE TABLE rollout_verdicts (
    id       bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    rollout  text NOT NULL REFERENCES rollouts (id) ON DELETE CASCADE,
    time     timestamptz NOT NULL,
    position jsonb NOT NULL,
    verdict  jsonb NOT NULL,
    evidence jsonb NOT NULL
);
CREATE INDEX rollout_verdicts_by_rollout ON rollout_verdicts (rollout, id);

CREATE TABLE rollout_exclusions (
    id      bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    rollout text NOT NULL REFERENCES rollouts (id) ON DELETE CASCADE,
    since   timestamptz NOT NULL,
    until   timestamptz NOT NULL,
    actor   text NOT NULL,
    reason  text NOT NULL,
    UNIQUE (rollout, since, until)
);

-- Starts never change, so they are summed once. Ends are read from matches at every step.
CREATE TABLE rollout_starts (
    rollout        text NOT NULL REFERENCES rollouts (id) ON DELETE CASCADE,
    map            text NOT NULL,
    region         text NOT NULL,
    mode           text NOT NULL,
    client_version text NOT NULL,
    bucket         timestamptz NOT NULL,
    canary         boolean NOT NULL,
    started        integer NOT NULL,
    certain        integer NOT NULL, -- those that carry the share 1
    fell_back      integer NOT NULL,
    drawn          integer NOT NULL, -- those that carry a share
    expected       double precision NOT NULL,
    variance       double precision NOT NULL,
    PRIMARY KEY (rollout, map, region, mode, client_version, bucket, canary)
);

-- How much fuller the baseline's processes were than the canary's, in each bucket that saw a crash.
CREATE TABLE rollout_packing (
    rollout text NOT NULL REFERENCES rollouts (id) ON DELETE CASCADE,
    bucket  timestamptz NOT NULL,
    crashes integer NOT NULL,
    ratio   double precision NOT NULL,
    PRIMARY KEY (rollout, bucket)
);

CREATE TABLE rollout_measures (
    rollout   text NOT NULL REFERENCES rollouts (id) ON DELETE CASCADE,
    bucket    timestamptz NOT NULL, -- of the matches' start
    gate      text NOT NULL,        -- empty: every match that was read, with or without data
    map       text NOT NULL,
    canary    boolean NOT NULL,
    past      boolean NOT NULL,
    alone     boolean NOT NULL,
    share     double precision NOT NULL, -- 0 unless past
    matches   integer NOT NULL,
    newest_at timestamptz NOT NULL,
    PRIMARY KEY (rollout, bucket, gate, map, canary, past, alone, share)
);

CREATE INDEX matches_in_rollout ON matches (rollout, started_at) WHERE rollout <> '';
CREATE INDEX matches_to_measure ON matches (rollout, completed_at) WHERE rollout <> '' AND completed_at IS NOT NULL;
CREATE INDEX matches_unsettled ON matches (rollout, started_at) WHERE rollout <> '' AND state <> 'completed';

-- What a regional rollout leaves behind.
CREATE TABLE regional_baselines (
    region text PRIMARY KEY,
    build  text NOT NULL REFERENCES builds
);

CREATE TABLE pins (
    mode  text PRIMARY KEY REFERENCES modes,
    build text NOT NULL REFERENCES builds
);
