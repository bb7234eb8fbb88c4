-- +goose Up
-- Counts of matches, so that no page has to scan them. A trigger appends each
-- change to match_steps, where writers cannot block each other, and a controller
-- folds those into match_counts. The two together are always exact.

ALTER TABLE matches ADD COLUMN player_count integer NOT NULL DEFAULT 0;
UPDATE matches SET player_count = (SELECT count(*) FROM match_players WHERE match_key = key);
CREATE INDEX matches_by_end ON matches (greatest(started_at, ended_at)) WHERE ended_at IS NOT NULL;

CREATE TABLE match_steps (
    started      timestamptz NOT NULL, -- the minute
    ended        timestamptz NOT NULL, -- the minute; infinity until it has
    build        text NOT NULL,
    map          text NOT NULL,
    state        text NOT NULL,
    outcome      text NOT NULL,
    against_halt boolean NOT NULL,
    reported     boolean NOT NULL,
    matches      bigint NOT NULL,      -- negative for those that leave this class
    players      bigint NOT NULL
) WITH (vacuum_truncate = false); -- which would make writers wait

-- Each match is counted by its start and by its end, at each span.
CREATE TABLE match_counts (
    edge         text NOT NULL CHECK (edge IN ('start', 'end')),
    span         interval NOT NULL,
    bucket       timestamptz NOT NULL,
    build        text NOT NULL,
    map          text NOT NULL,
    state        text NOT NULL,
    outcome      text NOT NULL,
    against_halt boolean NOT NULL,
    reported     boolean NOT NULL,
    matches      bigint NOT NULL,
    players      bigint NOT NULL,
    PRIMARY KEY (edge, span, bucket, build, map, state, outcome, against_halt, reported)
) WITH (fillfactor = 70);

CREATE VIEW open_matches AS
SELECT build, state, matches, players FROM match_counts WHERE edge = 'end' AND span = '24 hours' AND bucket = 'infinity'
UNION ALL
SELECT build, state, matches, players FROM match_steps WHERE ended = 'infinity';

CREATE FUNCTION end_minute(started_at timestamptz, ended_at timestamptz) RETURNS timestamptz LANGUAGE sql IMMUTABLE
RETURN CASE WHEN ended_at IS NULL THEN 'infinity' ELSE date_bin('1 minute', greatest(started_at, ended_at), 'epoch') END;

-- +goose StatementBegin
CREATE FUNCTION step_match_counts() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP <> 'INSERT' THEN
        INSERT INTO match_steps
        SELECT date_bin('1 minute', started_at, 'epoch'), end_minute(started_at, ended_at),
            build, map, state, outcome, against_halt, origin = 'reported', -count(*), -sum(player_count)
        FROM old_rows GROUP BY 1, 2, 3, 4, 5, 6, 7, 8;
    END IF;
    IF TG_OP <> 'DELETE' THEN
        INSERT INTO match_steps
        SELECT date_bin('1 minute', started_at, 'epoch'), end_minute(started_at, ended_at),
            build, map, state, outcome, against_halt, origin = 'reported', count(*), sum(player_count)
        FROM new_rows GROUP BY 1, 2, 3, 4, 5, 6, 7, 8;
    END IF;
    RETURN NULL;
END $$;
-- +goose StatementEnd

CREATE TRIGGER count_inserts AFTER INSERT ON matches REFERENCING NEW TABLE AS new_rows
    FOR EACH STATEMENT EXECUTE FUNCTION step_match_counts();
CREATE TRIGGER count_updates AFTER UPDATE ON matches REFERENCING OLD TABLE AS old_rows NEW TABLE AS new_rows
    FOR EACH STATEMENT EXECUTE FUNCTION step_match_counts();
CREATE TRIGGER count_deletes AFTER DELETE ON matches REFERENCING OLD TABLE AS old_rows
    FOR EACH STATEMENT EXECUTE FUNCTION step_match_counts();

INSERT INTO match_steps
SELECT date_bin('1 minute', started_at, 'epoch'), end_minute(started_at, ended_at),
    build, map, state, outcome, against_halt, origin = 'reported', count(*), sum(player_count)
FROM matches GROUP BY 1, 2, 3, 4, 5, 6, 7, 8;
