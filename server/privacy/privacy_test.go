package privacy

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tickwatch/tickwatch/anticheat/cases"
	"github.com/tickwatch/tickwatch/anticheat/detector"
	"github.com/tickwatch/tickwatch/anticheat/sanctions"
	"github.com/tickwatch/tickwatch/anticheat/standings"
	"github.com/tickwatch/tickwatch/gamesrv/replay"
	"github.com/tickwatch/tickwatch/gamesrv/replay/replaytest"
	"github.com/tickwatch/tickwatch/gamesrv/replay/upload"
	"github.com/tickwatch/tickwatch/internal/actor"
	"github.com/tickwatch/tickwatch/internal/audit"
	"github.com/tickwatch/tickwatch/internal/dbtest"
	"github.com/tickwatch/tickwatch/internal/fault"
	. "github.com/tickwatch/tickwatch/internal/scenario"
	"github.com/tickwatch/tickwatch/server/capacity/gate"
	"github.com/tickwatch/tickwatch/server/matches"
	"github.com/tickwatch/tickwatch/server/matchmaking"
	"github.com/tickwatch/tickwatch/server/players"
	"github.com/tickwatch/tickwatch/server/replays"
	"github.com/tickwatch/tickwatch/server/webhooks"
	"github.com/tickwatch/tickwatch/telemetry"
	"github.com/tickwatch/tickwatch/telemetry/warehouse"
)

// The id is awkward for SQL and for regular expressions.
const her, herName, herSteamID, other = "zoe.(o'hara)?", "Zoë Quill", "76561190000000042", "bo-other"

var admin, backend = As(actor.Admin), Who(actor.Backend)

type studio struct {
	*testing.T
	Stores
	db         *pgxpool.Pool
	clickhouse driver.Conn
	ban        string
}

func newStudio(t *testing.T) *studio {
	t.Parallel()
	s := &studio{T: t, db: dbtest.Postgres(t), clickhouse: dbtest.ClickHouse(t)}
	s.connect(s.clickhouse)
	return s
}

func (s *studio) connect(clickhouse driver.Conn) {
	desk := &cases.Desk{DB: s.db, ClickHouse: clickhouse, Replays: replays.Keeper{}}
	desk.Detector = detector.New(detector.Config{DB: s.db, ClickHouse: clickhouse, Desk: desk})
	s.Stores = New(desk)
}

func (s *studio) send(stream telemetry.Stream, rows string) {
	sink := warehouse.NewSink(s.clickhouse, warehouse.Config{Clock: func() time.Time { return At(-time.Minute) }})
	Equal(s, len(Must(sink.Send(s.Context(), stream, "", []byte(rows)))(s).Rejected), 0)
}

func (s *studio) play(id string, result matches.Result) {
	report := matches.Report{Build: "1", Map: "dust", Mode: "ranked", Region: "eu", Teams: [][]string{{her}, {other}}}
	Must(matches.Record(s.Context(), s.db, backend, id, report, At(-time.Hour)))(s)
	if result.Outcome != "" {
		Must(matches.ApplyResult(s.Context(), s.db, backend, id, result, matches.Proof{}, At(-time.Minute)))(s)
	}
}

func (s *studio) queue(party string, player string) error {
	return Err(matchmaking.Queue(s.Context(), s.db, backend, party, matchmaking.Request{Mode: "ranked", Members: []matchmaking.Member{{ID: player}}}, At(0)))
}

// live has her do everything that leaves a trace, and end up banned.
func (s *studio) live() (key int64) {
	ctx, naming := s.Context(), audit.Intent{Actor: Who(actor.Safety), Reason: "it was " + her + ", " + her + ".", Now: At(0)}
	Must(webhooks.Add(ctx, s.db, admin, webhooks.Destination{ID: "backend", URL: "http://127.0.0.1:1/", Events: []string{"*"}}))(s)
	Do(s, players.Save(ctx, s.db, admin, her, players.Profile{Name: herName, PlatformIDs: map[string]string{"steam": herSteamID}}))
	key = Must(players.Get(ctx, s.db, her))(s).Key
	s.play("m1", matches.Result{Outcome: matches.OutcomeCompleted, Ranks: []int{1, 2}})
	s.play("m2", matches.Result{Outcome: matches.OutcomeCrashed, Crash: &matches.Crash{Signature: "panic", Output: her + " joined"}})
	Must(matches.Void(ctx, s.db, audit.Intent{Actor: Who(actor.LiveOps), Reason: naming.Reason, Now: At(0)}, "m2"))(s)
	Must(s.db.Exec(ctx, `INSERT INTO forgiven SELECT key, $1, 130, $2 FROM matches WHERE id = 'm1'`, key, At(0)))(s)
	s.send(telemetry.Shots, fmt.Sprintf(`{"match":"m1","player":%[1]q,"victim":%[2]q,"hit":true,"weapon":"rifle"}
		{"match":"m1","player":%[2]q,"victim":%[1]q,"hit":true,"damage":31,"weapon":"rifle"}`, her, other))
	s.send(telemetry.Network, fmt.Sprintf(`{"match":"m1","player":%q,"asn":64500,"rtt_ms":41}`, her))
	Must(s.detector.Run(ctx, At(0)))(s)
	for seq, chunk := range replaytest.Record("ranked", 1, 1) {
		Do(s, replays.Put(ctx, s.db, backend, upload.Chunk{Match: replaytest.Match, Seq: seq, Data: Must(replay.Rename(chunk, "p1", her))(s)}, At(0)))
	}
	Must(s.db.Exec(ctx, `INSERT INTO collector_findings VALUES ('c', $1, 'b', 'rejected', 'shots', 'value', 1, 'tick is negative', $2)`, At(0), fmt.Sprintf(`{"player":%q,"tick":-1}`, her)))(s)
	Do(s, s.queue(her, her))
	Must(gate.NewDoor(s.db).Ask(ctx, backend, "eu", []string{her}, At(0)))(s)
	for _, pair := range [][2]string{{her, other}, {other, her}} {
		Must(s.desk.Report(ctx, backend, cases.Complaint{Reporter: pair[0], Player: pair[1], Match: "m1", Comment: "says " + pair[0]}, At(0)))(s)
	}
	theirs, hers := Must(s.desk.Open(ctx, naming, other))(s), Must(s.desk.Open(ctx, naming, her))(s)
	Must(s.desk.AddNote(ctx, naming.Actor, theirs.ID, "always queues with "+her, At(0)))(s)
	Must(s.desk.Attach(ctx, naming.Actor, hers.ID, "https://clips.example/"+herSteamID, herName, At(0)))(s)
	Do(s, s.desk.Step(ctx, At(0)))
	Must(s.desk.Claim(ctx, naming.Actor, hers.ID, At(0)))(s)
	ban := cases.Proposal{Measure: sanctions.TimedBan, DurationS: 3600, AtOnce: true, Facts: herName + " aimed through walls"}
	Must(s.desk.Decide(ctx, naming, hers.ID, cases.Ruling{Outcome: cases.Cheating, Sanction: &ban}))(s)
	s.ban = Must(sanctions.Of(ctx, s.db, naming.Actor, her))(s)[0].ID
	_, _, err := sanctions.File(ctx, s.db, audit.Intent{Actor: backend, Now: At(0)}, sanctions.Plea{Player: her, Message: "I am " + herName})
	Do(s, err)
	return key
}

func (s *studio) erase() error {
	_, _, err := s.Erase(s.Context(), audit.Intent{Actor: admin.Actor, Reason: her + " asked", Now: At(0)}, her, her)
	return err
}

func (s *studio) finish() {
	Eventually(s, "the erasure has finished", func() bool {
		Do(s, s.Step(s.Context(), At(0)))
		var finished bool
		Do(s, s.db.QueryRow(s.Context(), `SELECT bool_and(finished_at IS NOT NULL) FROM erasures`).Scan(&finished))
		return finished
	})
}

func TestErasureOutlastsAClickHouseOutageAndLeavesNoTraceButTheBan(t *testing.T) {
	s, ctx := newStudio(t), t.Context()
	key := s.live()
	rating := Must(players.Get(ctx, s.db, other))(t).Ratings
	Contains(t, strings.Join(s.search(her), " "), "audit", "case_notes", "collector_findings", "detector_features", "detector_labels", "detector_scores",
		"logins", "matches", "network", "players", "queued_players", "replay_players", "shots", "tickets", "webhook_deliveries")
	Contains(t, strings.Join(s.keyed(key), " "), "cases", "forgiven", "freezes", "rating_ledger", "ratings", "reports", "sanctions")

	s.connect(dbtest.DownClickHouse(t))
	Contains(t, strings.Join(Must(s.Preview(ctx, admin.Actor, her))(t).Warnings, " "), "cannot be undone", "ClickHouse did not count", "A ban or restriction is in force", "An appeal is open")
	Refused(t, Err(s.Export(ctx, admin, her, false)), fault.Unavailable, "ClickHouse")
	Do(t, s.erase())
	Do(t, s.erase())
	Refused(t, s.Step(ctx, At(0)), fault.Unavailable, "ClickHouse")
	Refused(t, Err(players.Get(ctx, s.db, her)), fault.NotFound, "no player")
	s.connect(s.clickhouse)
	Must(s.detector.Run(ctx, At(time.Minute)))(t) // It finds her shots still there.
	s.finish()

	for _, trace := range []string{her, herName, herSteamID} {
		Equal(t, s.search(trace), nil)
	}
	var header []byte
	Do(t, s.db.QueryRow(ctx, `SELECT data FROM replay_chunks WHERE seq = 0`).Scan(&header))
	Equal(t, Must(replay.ReadHeader(header))(t).Players[0].ID, replays.Erased)
	Equal(t, s.keyed(key), []string{"erasures", "match_players"})
	Refused(t, s.erase(), fault.NotFound, "nothing is stored")
	Refused(t, s.queue("new", her), fault.Forbidden, s.ban)
	Equal(t, Must(players.Get(ctx, s.db, other))(t).Ratings, rating)
	Contains(t, string(Must(json.Marshal(Must(s.Export(ctx, admin, other, false))(t)))(t)), `"damage":31`)
	Must(matches.Void(ctx, s.db, admin, "m1"))(t)
	Must(matches.Restore(ctx, s.db, admin, "m1"))(t)
	Equal(t, len(Must(standings.Read(ctx, s.db, standings.Request{Mode: "ranked"}, At(0)))(t).Items), 1)

	Do(t, sanctions.Step(ctx, s.db, At(time.Hour))) // With the ban goes the last that could recognise her.
	Equal(t, len(Must(sanctions.Of(ctx, s.db, admin.Actor, her))(t)), 0)
}

func TestAnExportNamesNobodyElseAndRevealsNoCaseUnlessAsked(t *testing.T) {
	s, ctx := newStudio(t), t.Context()
	s.live()
	Do(t, replays.Hold(ctx, s.db, "case:x", []string{replaytest.Match}))
	Do(t, replays.Expire(ctx, s.db, At(30*24*time.Hour)))
	export := func(internal bool) string {
		return string(Must(json.Marshal(Must(s.Export(ctx, admin, her, internal))(t)))(t))
	}
	plain, whole := export(false), export(true)
	Contains(t, plain, herSteamID, `"rtt_ms":41`, `"damage":31`, `"lossy_s":130`, "aimed through walls", "I am "+herName, `"kind":"result"`, `"state":"waiting"`)
	Contains(t, plain, `"replays":[]`)
	Contains(t, whole, `"replays_held":[{`, "preserved_shots", "clips.example", `"label":"cheater"`)
	Equal(t, []bool{strings.Contains(whole, other), strings.Contains(plain, "clips.example"), strings.Contains(plain, "cheater"), strings.Contains(whole, `"batch"`)}, []bool{false, false, false, false})
	Refused(t, Err(s.Export(ctx, As(actor.Safety), her, false)), fault.Forbidden, "admin")
	Refused(t, Err(s.Export(ctx, admin, "nobody", false)), fault.NotFound, "nothing is stored")
}

func TestAHoldAMatchInPlayOrATypoStopsAnErasure(t *testing.T) {
	s, ctx := newStudio(t), t.Context()
	s.play("m1", matches.Result{})
	Refused(t, s.erase(), fault.Conflict, `in match "m1"`)
	Must(matches.Void(ctx, s.db, admin, "m1"))(t)
	Refused(t, Err(PlaceHold(ctx, s.db, As(actor.LiveOps), her)), fault.Forbidden, "safety")
	Must(PlaceHold(ctx, s.db, As(actor.Safety), her))(t)
	Refused(t, s.erase(), fault.Conflict, "legal hold")
	Contains(t, strings.Join(s.search(her), " "), "replay_holds")
	Must(LiftHold(ctx, s.db, As(actor.Safety), her))(t)
	_, _, err := s.Erase(ctx, admin, her, other)
	Refused(t, err, fault.Invalid, "confirm")
	Do(t, s.erase())

	// Telemetry that was still in a spool arrives afterwards, and a second erasure takes it.
	s.finish()
	s.send(telemetry.Network, fmt.Sprintf(`{"match":"m1","player":%q}`, her))
	Do(t, s.erase())
	s.finish()
	Equal(t, s.search(her), nil)
}

func TestAHoldPausesAnErasureThatHasYetToReachClickHouse(t *testing.T) {
	s, ctx := newStudio(t), t.Context()
	s.send(telemetry.Network, fmt.Sprintf(`{"match":"m1","player":%q}`, her))
	Do(t, s.erase())
	Do(t, players.Save(ctx, s.db, admin, her, players.Profile{}))
	Must(PlaceHold(ctx, s.db, As(actor.Safety), her))(t)
	Do(t, s.Step(ctx, At(0)))
	var waitingFor string
	Do(t, s.db.QueryRow(ctx, `SELECT waiting_for FROM erasures`).Scan(&waitingFor))
	Contains(t, waitingFor, "legal hold")
	Contains(t, strings.Join(s.search(her), " "), "network")
	Must(LiftHold(ctx, s.db, As(actor.Safety), her))(t)
	s.finish()
	Equal(t, s.search(her), nil)
}
