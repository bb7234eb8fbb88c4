package pipeline

import (
	"testing"
	"time"

	"github.com/tickwatch/tickwatch/internal/actor"
	"github.com/tickwatch/tickwatch/internal/dbtest"
	"github.com/tickwatch/tickwatch/internal/fault"
	. "github.com/tickwatch/tickwatch/internal/scenario"
	"github.com/tickwatch/tickwatch/telemetry/status"
)

func TestARepeatedReportCountsOnceAndARestartAddsUp(t *testing.T) {
	db, ctx := dbtest.Postgres(t), t.Context()
	state := status.State{Version: "1", SpoolBytes: 10, SpoolLimitBytes: 100, LagS: 2}
	missing := func(count int64) status.Finding {
		return status.Finding{Kind: status.Rejected, Stream: "shots", Reason: "match: missing", Count: count, Sample: "{}"}
	}
	hear := func(id, boot string, at time.Duration, accepted, rejected int64) {
		minute := status.Minute{Start: At(at), Accepted: accepted, LagS: 2, Findings: []status.Finding{missing(rejected)}}
		report := status.Report{Boot: boot, State: state, Minutes: []status.Minute{minute}, ASNames: map[uint32]string{4200000000: "Net " + id}}
		Do(t, Hear(ctx, db, Who(actor.Node), id, report, At(at)))
	}
	hear("b", "1", -10*time.Minute, 1000, 100)
	hear("a", "1", 0, 5, 1)
	hear("a", "1", 0, 7, 2)
	hear("a", "1", 0, 7, 2)
	hear("a", "2", 0, 3, 1)
	Refused(t, Hear(ctx, db, Who(actor.Viewer), "c", status.Report{}, At(0)), fault.Forbidden, "needs the role")

	collectors := Must(Collectors(ctx, db, At(time.Second)))(t)
	Equal(t, collectors, []Collector{{"a", At(0), state, Counts{Accepted: 10, Rejected: 3}}, {"b", At(-10 * time.Minute), state, Counts{}}})
	Equal(t, []string{collectors[0].Problem(At(time.Second)), collectors[1].Problem(At(time.Second))}, []string{"", "has stopped reporting"})
	hour := Scope{From: At(-time.Hour), To: At(time.Minute)}
	Equal(t, Must(Findings(ctx, db, hour))(t), []Finding{{missing(103), 2, "a", At(0)}})
	hour.Collector = "b"
	Equal(t, Must(Minutes(ctx, db, hour))(t), []Minute{{At(-10 * time.Minute), Counts{Accepted: 1000, Rejected: 100}, 2}})

	Do(t, Prune(ctx, db, At(Kept-time.Minute)))
	Equal(t, len(Must(Collectors(ctx, db, At(0)))(t))+len(Must(Findings(ctx, db, hour))(t)), 1)
	Equal(t, Must(ASNames(ctx, db, []uint32{1, 4200000000}))(t), map[uint32]string{4200000000: "Net a"})
}

func TestAnImportsProgressNeverGoesBack(t *testing.T) {
	db := dbtest.Postgres(t)
	record := func(file string, done int, accepted int64) status.Progress {
		progress := status.Progress{Stream: "shots", File: file, Parts: 3, PartsDone: done, Accepted: accepted}
		return Must(RecordImport(t.Context(), db, Who(actor.Backend), "digest", progress, At(0)))(t).Progress
	}
	record("first.csv", 3, 0)
	Equal(t, record("first.csv", 0, 0).PartsDone, 0)
	record("first.csv", 2, 20)
	Equal(t, record("renamed.csv", 0, 0), status.Progress{Stream: "shots", File: "first.csv", Parts: 3, PartsDone: 2, Accepted: 20})
}
