-- +goose Up
CREATE TABLE builds (
    id              text PRIMARY KEY,
    binary_name     text NOT NULL DEFAULT '',
    settings        jsonb NOT NULL DEFAULT '{}',
    client_versions text[] NOT NULL DEFAULT '{}', -- empty: any
    registered      boolean NOT NULL,             -- false: only named by a report
    baseline        boolean NOT NULL DEFAULT false,
    share           double precision NOT NULL DEFAULT 0 CHECK (share BETWEEN 0 AND 1),
    created_at      timestamptz NOT NULL
);
CREATE UNIQUE INDEX one_baseline ON builds (baseline) WHERE baseline;

CREATE TABLE halts (
    build  text NOT NULL REFERENCES builds,
    map    text NOT NULL, -- empty: every map
    actor  text NOT NULL,
    reason text NOT NULL,
    time   timestamptz NOT NULL,
    PRIMARY KEY (build, map)
);

CREATE TABLE modes (
    name          text PRIMARY KEY,
    teams         integer NOT NULL,
    team_size     integer NOT NULL,
    duration_s    integer NOT NULL,
    longest_s     integer NOT NULL,
    maps          text[] NOT NULL DEFAULT '{}',
    rating_source text NOT NULL DEFAULT 'tickwatch' CHECK (rating_source IN ('tickwatch', 'studio', 'none'))
);
INSERT INTO modes (name, teams, team_size, duration_s, longest_s)
VALUES ('ranked', 2, 5, 1500, 2700), ('casual', 2, 5, 600, 2700);

CREATE TABLE maps (name text PRIMARY KEY);
CREATE TABLE regions (name text PRIMARY KEY);

CREATE TABLE bands (
    name       text PRIMARY KEY,
    min_rating double precision NOT NULL UNIQUE
);
INSERT INTO bands VALUES ('low', 0), ('mid', 1300), ('high', 1700), ('top', 2100);

CREATE TABLE switches (
    kind   text NOT NULL CHECK (kind IN ('map', 'mode', 'region')),
    name   text NOT NULL,
    until  timestamptz NOT NULL,
    actor  text NOT NULL,
    reason text NOT NULL,
    PRIMARY KEY (kind, name)
);
