package matches

import (
	"context"
	"time"

	"github.com/tickwatch/tickwatch/internal/pg"
)

// Tally counts the matches of one build on one map.
type Tally struct {
	Build, Map string
	Started    int
	Live       int
	Completed  int
	Crashed    int
	Voided     int
	// Lost is the voided matches of which no server said that it completed or crashed.
	Lost        int
	AgainstHalt int
	// Reported is how many someone else allocated, where a halt is only advice.
	Reported int
}

// Ended is how many matches are known to have completed or crashed. A lost one says nothing of its build.
func (t Tally) Ended() int { return t.Completed + t.Voided - t.Lost }

// Plus adds another tally's counts.
func (t Tally) Plus(other Tally) Tally {
	t.Started += other.Started
	t.Live += other.Live
	t.Completed += other.Completed
	t.Crashed += other.Crashed
	t.Voided += other.Voided
	t.Lost += other.Lost
	t.AgainstHalt += other.AgainstHalt
	t.Reported += other.Reported
	return t
}

// Tallies counts by build and map the matches that were in play between from
// and to. It needs only PostgreSQL, so crashes show while ClickHouse is down.
func Tallies(ctx context.Context, db pg.DB, from, to time.Time) ([]Tally, error) {
	// They are those that had not ended by from, less those that started too late.
	return pg.Structs[Tally](ctx, db, `
		SELECT build, map, sum(n) AS started,
			sum(n * (state IN ('allocated', 'running'))::int) AS live,
			sum(n * (state = 'completed')::int) AS completed,
			sum(n * (outcome = 'crashed')::int) AS crashed,
			sum(n * (state = 'voided')::int) AS voided,
			sum(n * (state = 'voided' AND outcome NOT IN ('completed', 'crashed'))::int) AS lost,
			sum(n * against_halt::int) AS against_halt,
			sum(n * reported::int) AS reported
		FROM (
			SELECT build, map, state, outcome, against_halt, reported, sum(n) AS n
			FROM (`+countedSince("end", "+", 1)+` UNION ALL `+countedSince("start", "-", 5)+`) signed GROUP BY 1, 2, 3, 4, 5, 6) classes
		GROUP BY build, map HAVING sum(n) > 0 ORDER BY build, map`, append(roundedUp(from), roundedUp(to)...)...)
}

// inPlay bounds the start too, so that the index on it applies.
const inPlay = `started_at < $2 AND coalesce(ended_at, $2) >= $1
	AND started_at >= $1::timestamptz - make_interval(secs => (SELECT max(longest_s) FROM modes))`

// Census is what is going on at this moment.
type Census struct {
	Live, Players, AwaitingResult int
}

// Count takes the census.
func Count(ctx context.Context, db pg.DB) (census Census, err error) {
	err = db.QueryRow(ctx, `
		SELECT coalesce(sum(matches) FILTER (WHERE state <> 'awaiting_result'), 0),
			coalesce(sum(players) FILTER (WHERE state <> 'awaiting_result'), 0),
			coalesce(sum(matches) FILTER (WHERE state = 'awaiting_result'), 0)
		FROM open_matches`).Scan(&census.Live, &census.Players, &census.AwaitingResult)
	return census, err
}

// LiveByBuild counts the matches that players may still be in.
func LiveByBuild(ctx context.Context, db pg.DB) (map[string]int, error) {
	var live map[string]int
	err := db.QueryRow(ctx, `
		SELECT jsonb_object_agg(build, n) FROM (
			SELECT build, sum(matches) AS n FROM open_matches WHERE state <> 'awaiting_result' GROUP BY build HAVING sum(matches) > 0) counted`).Scan(&live)
	return live, err
}

// CrashGroup is the crashes of a build that have one signature.
type CrashGroup struct {
	Build     string
	Maps      []string
	Count     int
	Last      time.Time
	LastMatch string
	// Crash is that of the last match.
	Crash Crash
}

// CrashGroups groups the crashes of a period, the most frequent first. They are
// those of one build or of one rollout; the other is left empty.
func CrashGroups(ctx context.Context, db pg.DB, build, rollout string, from, to time.Time) ([]CrashGroup, error) {
	return pg.Structs[CrashGroup](ctx, db, `
		SELECT g.*, coalesce((SELECT crash FROM matches WHERE id = last_match), '{}') AS crash FROM (
			SELECT build, array_agg(DISTINCT map) AS maps, count(*), max(ended_at) AS last, (array_agg(id ORDER BY ended_at DESC))[1] AS last_match
			FROM matches WHERE $3 IN ('', build) AND $4 IN ('', rollout) AND state = 'voided' AND outcome = 'crashed' AND `+inPlay+`
			GROUP BY build, coalesce(crash->>'signature', '') ORDER BY 3 DESC, 4 DESC LIMIT 100) g
		ORDER BY count DESC, last DESC`, from, to, build, rollout)
}
