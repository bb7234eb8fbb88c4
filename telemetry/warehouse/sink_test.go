package warehouse

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"github.com/google/go-cmp/cmp"

	"github.com/tickwatch/tickwatch/internal/dbtest"
	"github.com/tickwatch/tickwatch/internal/fault"
	"github.com/tickwatch/tickwatch/telemetry"
	"github.com/tickwatch/tickwatch/telemetry/metrics"
)

var midnight = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)

func newSink(conn driver.Conn) *Sink {
	return NewSink(conn, Config{
		ASN:   []telemetry.ASNRange{{Prefix: netip.MustParsePrefix("127.9.0.0/16"), ASN: 64512}},
		Clock: func() time.Time { return midnight },
	})
}

func exec(t *testing.T, conn driver.Conn, sql string) {
	t.Helper()
	if err := conn.Exec(t.Context(), sql); err != nil {
		t.Fatal(err)
	}
}

func wantText(t *testing.T, conn driver.Conn, sql, want string) {
	t.Helper()
	var got string
	if err := conn.QueryRow(t.Context(), sql).Scan(&got); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s\n%s", sql, diff)
	}
}

func send[R telemetry.Row](t *testing.T, sink *Sink, stream telemetry.Stream, key string, rows ...R) {
	t.Helper()
	lines, err := telemetry.Encode(rows...)
	if err != nil {
		t.Fatal(err)
	}
	receipt, err := sink.Send(t.Context(), stream, key, lines)
	if want := (telemetry.Receipt{Accepted: len(rows), Rejected: []telemetry.Rejection{}}); err != nil || !cmp.Equal(want, receipt) {
		t.Fatalf("%+v: %v", receipt, err)
	}
}

func TestEveryFieldOfEveryRowReachesItsColumn(t *testing.T) {
	conn := dbtest.ClickHouse(t)
	sink := newSink(conn)
	origin := telemetry.Origin{Time: midnight.Add(1500 * time.Millisecond), Match: "m", Region: "r", Node: "n", Build: "b", Map: "a", Mode: "o"}
	frames := telemetry.FrameRow{Origin: origin, TickRate: 64, Players: 10, BudgetUS: 900, BytesSent: 1 << 40}
	frames.FrameTimes.Add(1000)
	frames.Lateness.Add(0)
	frames.Phases, frames.SlowestPhases = telemetry.Phases{{Name: "send", US: 2}, {Name: "ai", US: 3}}, telemetry.Phases{{Name: "send", US: 4}}
	send(t, sink, telemetry.Frames, "", frames)
	send(t, sink, telemetry.Network, "", telemetry.NetworkRow{
		Origin: origin, Player: "p", Platform: "pc", InputDevice: "pad", ClientVersion: "1.2", IP: netip.MustParseAddr("127.9.0.1"), ASN: 1,
		UpPackets: 20, UpLost: 1, DownPackets: 21, DownLost: 2, RTTMS: 3.5, JitterMS: 4.5, Shots: 22, ShotsClamped: 5,
		ShotsImplausible: 6, ShotsNoHistory: 7, Inputs: 23, InputsLate: 8, InputsRejected: 9, Corrections: new(10), BufferStarved: 11,
	})
	send(t, sink, telemetry.Shots, "", telemetry.ShotRow{
		Origin: origin, Player: "p", Platform: "pc", InputDevice: "pad", ClientVersion: "1.2", Band: "gold", Weapon: "rifle", Tick: 1, TickRate: 2,
		Hit: true, Kill: true, Victim: "v", Damage: 3, DistanceM: 4, AimYawDeg: -5, AimPitchDeg: 6,
		RewindRequestedMS: 7, RewindAppliedMS: 8, RewindOutcome: telemetry.RewindOK, RTTMS: 9,
		Aim: telemetry.Aim{
			FirstShot: telemetry.Some(true), ReactionMS: telemetry.Some(10.0), OnTargetMS: telemetry.Some(0.0), SnapDegS: telemetry.Some(11.0),
			AimErrorDeg: telemetry.Some(12.0), TrackingErrorDeg: telemetry.Some(13.0), InputDrift: telemetry.Some(-0.5),
		},
	})
	send(t, sink, telemetry.Tickets, "", telemetry.TicketRow{
		Origin: origin, Ticket: "t", CreatedAt: midnight, Players: 1, Rating: 2, PartySpread: 7, Band: "gold", RTTMS: map[string]float64{"eu": 3},
		Outcome: telemetry.TicketMatched, WaitS: 4, RatingSpread: 5, ScheduleVersion: 6,
	})
	send(t, sink, telemetry.Outcomes, "", telemetry.OutcomeRow{Origin: origin, Crashed: -1, Voided: 1})

	for stream, want := range map[string]string{
		"frames":   `64,10,900,1099511627776,[349],[1],[-32768],[1],1003.27,1,{'send':2,'ai':3},{'send':4}`,
		"network":  `'p','pc','pad','1.2',64512,20,1,21,2,3.5,4.5,22,5,6,7,23,8,9,10,11`,
		"shots":    `'p','pc','pad','1.2','gold','rifle',1,2,true,false,true,false,'v',3,4,-5,6,7,8,'ok',9,true,10,0,11,12,13,NULL,-0.5`,
		"tickets":  `'t','','','','gold','matched','6','2026-03-01 00:00:00.000',1,2,7,4,5,{'eu':3}`,
		"outcomes": `0,-1,1`,
	} {
		wantText(t, conn, "SELECT toString(tuple(* EXCEPT (stored_at, batch))) FROM "+stream, "('2026-03-01 00:00:01.500','m','r','n','b','a','o',"+want+")")
	}

	if _, err := sink.Send(t.Context(), telemetry.Tickets, "", []byte(`{"ticket":"bare"}`)); err != nil {
		t.Fatal(err)
	}
	wantText(t, conn, "SELECT toString(tuple(* EXCEPT (stored_at, batch))) FROM tickets WHERE ticket = 'bare'",
		"('2026-03-01 00:00:00.000','','','','','','','bare','','','','','','',NULL,NULL,NULL,NULL,NULL,NULL,{})")
}

func TestRawRowsAndRollupsCountEachBatchOnce(t *testing.T) {
	conn := dbtest.ClickHouse(t)
	sink := newSink(conn)
	wantShots := func(count int) {
		t.Helper()
		sources := []string{"shots"}
		for _, rollup := range metrics.Rollups(telemetry.Shots) {
			sources = append(sources, rollup.Source())
		}
		for _, name := range sources {
			wantText(t, conn, "SELECT toString(sum(shot_count)) FROM "+name, fmt.Sprint(count))
		}
	}
	acrossMidnight := []telemetry.ShotRow{
		{Origin: telemetry.Origin{Time: midnight.Add(-time.Millisecond), Match: "m"}},
		{Origin: telemetry.Origin{Time: midnight, Match: "m"}},
	}
	send(t, sink, telemetry.Shots, "first", acrossMidnight...)
	send(t, sink, telemetry.Shots, "first", acrossMidnight...)
	wantShots(2)

	t.Log("equal rows are new rows under another key, or none")
	for _, key := range []string{"second", "", ""} {
		send(t, sink, telemetry.Shots, key, acrossMidnight...)
	}
	wantShots(8)

	t.Log("a retry completes an insert whose view failed")
	exec(t, conn, "CREATE MATERIALIZED VIEW failing ENGINE = Null AS SELECT throwIf(shot_count > 0) AS thrown FROM shots_rollup")
	lines, _ := telemetry.Encode(acrossMidnight...)
	if _, err := sink.Send(t.Context(), telemetry.Shots, "third", lines); !fault.Is(err, fault.Invalid) {
		t.Fatalf("got %v", err)
	}
	exec(t, conn, "DROP VIEW failing")
	send(t, sink, telemetry.Shots, "third", acrossMidnight...)
	wantShots(10)

	t.Log("merges neither change the counts nor forget the keys")
	for _, name := range []string{"shots", "shots_rollup"} {
		exec(t, conn, "OPTIMIZE TABLE "+name+" FINAL")
	}
	send(t, sink, telemetry.Shots, "first", acrossMidnight...)
	wantShots(10)

	t.Log("a backfill may span more days than ClickHouse allows an insert by default")
	var backfill []telemetry.ShotRow
	for days := range 101 {
		backfill = append(backfill, telemetry.ShotRow{Origin: telemetry.Origin{Time: midnight.AddDate(0, 0, -days), Match: "m"}})
	}
	send(t, sink, telemetry.Shots, "backfill", backfill...)
	wantShots(111)
}

func TestAnUnmigratedDatabaseIsWorthARetry(t *testing.T) {
	conn := dbtest.ClickHouse(t)
	exec(t, conn, "DROP TABLE frames")
	_, err := newSink(conn).Send(t.Context(), telemetry.Frames, "key", []byte(`{"match":"m"}`))
	if !fault.Is(err, fault.Unavailable) || !strings.Contains(err.Error(), "frames") {
		t.Errorf("got %v", err)
	}
}
