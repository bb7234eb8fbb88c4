package cluster

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tickwatch/tickwatch/anticheat/cases"
	"github.com/tickwatch/tickwatch/anticheat/detector"
	"github.com/tickwatch/tickwatch/internal/actor"
	"github.com/tickwatch/tickwatch/internal/database"
	"github.com/tickwatch/tickwatch/internal/dbtest"
	"github.com/tickwatch/tickwatch/internal/fault"
	. "github.com/tickwatch/tickwatch/internal/scenario"
	"github.com/tickwatch/tickwatch/server/privacy"
	"github.com/tickwatch/tickwatch/server/replays"
	"github.com/tickwatch/tickwatch/telemetry"
	"github.com/tickwatch/tickwatch/telemetry/metrics"
	"github.com/tickwatch/tickwatch/telemetry/warehouse"
)

// Sums of floats depend on their order.
var rounding = cmpopts.EquateApprox(1e-5, 1e-6)

var midnight, morning = At(0).Truncate(24 * time.Hour), At(0).Truncate(24 * time.Hour).Add(3 * time.Hour)

func send(t *testing.T, conn driver.Conn, b batch) error {
	receipt, err := warehouse.NewSink(conn, warehouse.Config{Clock: func() time.Time { return morning }}).Send(t.Context(), b.stream, b.key, b.rows)
	if len(receipt.Rejected) > 0 {
		t.Fatal(b.stream, receipt.Rejected[0])
	}
	return err
}

func sendAll(t *testing.T, conn driver.Conn, batches []batch) {
	for _, b := range batches {
		Do(t, send(t, conn, b))
	}
}

// answers asks for every metric in each way that makes another kind of query.
func answers(t *testing.T, conn driver.Conn) map[string]any {
	reader, found := metrics.NewReader(conn), map[string]any{}
	names := map[string][]string{}
	for _, metric := range metrics.Catalogue() {
		names[string(metric.Stream)] = append(names[string(metric.Stream)], metric.Name)
	}
	from, to := midnight.Add(-2*time.Hour), midnight.Add(2*time.Hour)
	for kind, request := range map[string]metrics.Request{
		"rollups":       {By: []string{"region"}, From: from, To: to, Step: time.Hour},
		"rollups, raw":  {Filter: map[string]string{"build": "1"}, From: midnight.Add(-1234567 * time.Millisecond), To: midnight.Add(2345678 * time.Millisecond)},
		"top":           {By: []string{"region", "build"}, From: from, Top: 3},
		"given matches": {By: []string{"match"}, From: from, To: to, Matches: []string{"m1-1", "m1-2", "m2-3", "m2-5", "m3-4"}},
	} {
		for stream, many := range names {
			for name, result := range Must(reader.QueryMany(t.Context(), request, many, morning))(t) {
				if found[kind+" "+name] = result.Items; kind == "rollups" && len(result.Items) == 0 {
					t.Errorf("no row of %s measures %s", stream, name)
				}
			}
		}
	}
	found["histogram"] = Must(reader.FrameTimes(t.Context(), map[string]string{"build": "2"}, from, to, morning))(t)
	found["phases"] = Must(reader.FramePhases(t.Context(), "m2-1", from, to, morning))(t)
	return found
}

// safety scores everyone, opens a case, and exports and erases its player.
func safety(t *testing.T, conn driver.Conn, later []batch) map[string]any {
	ctx, db, found := t.Context(), dbtest.Postgres(t), map[string]any{}
	desk := &cases.Desk{DB: db, ClickHouse: conn, Replays: replays.Keeper{}}
	scorer := detector.New(detector.Config{DB: db, ClickHouse: conn, Desk: desk})
	desk.Detector = scorer
	Must(scorer.Run(ctx, morning))(t)
	sendAll(t, conn, later)
	Must(scorer.Run(ctx, morning.Add(time.Hour)))(t)
	Do(t, scorer.Scores(ctx, func(score detector.Score) error {
		found["score of "+score.Player] = []float64{score.Score, float64(score.Matches), float64(score.Shots)}
		return nil
	}))
	Equal(t, len(found), 120)
	found["evidence"] = Must(scorer.Evidence(ctx, "p29"))(t)
	opened := Must(desk.Open(ctx, As(actor.Safety), "p29"))(t)
	Do(t, desk.Step(ctx, morning))
	found["case"] = Must(desk.File(ctx, Who(actor.Safety), opened.ID, morning))(t).Played
	found["preserved"] = len(Must(desk.Shots(ctx, Who(actor.Safety), opened.ID))(t)) > 0

	stores := privacy.New(desk)
	export := Must(stores.Export(ctx, As(actor.Admin), "p7", false))(t)
	found["exported"] = strings.Count(string(Must(json.Marshal(export))(t)), `"weapon"`)
	_, _, err := stores.Erase(ctx, As(actor.Admin), "p7", "p7")
	Do(t, err)
	Eventually(t, "the erasure has finished", func() (finished bool) {
		Do(t, stores.Step(ctx, At(0)))
		Do(t, db.QueryRow(ctx, `SELECT bool_and(finished_at IS NOT NULL) FROM erasures`).Scan(&finished))
		return finished
	})
	for _, from := range []string{"shots WHERE 'p7' IN (player, victim)", "network WHERE player = 'p7'", "detector_features WHERE player = 'p7'", "detector_scores WHERE player = 'p7'"} {
		Equal(t, count(t, conn, from), 0)
	}
	found["shots left"] = count(t, conn, "shots")
	return found
}

func TestANodeGrowsIntoTwoShardsThatAnswerAsOneNodeDoes(t *testing.T) {
	var wantAnswers, wantSafety map[string]any
	var reference sync.WaitGroup
	defer reference.Wait()
	reference.Go(func() {
		t.Run("one node", func(t *testing.T) {
			single := dbtest.ClickHouse(t)
			sendAll(t, single, slices.Concat(evening(1), evening(2), evening(3)))
			wantAnswers, wantSafety = answers(t, single), safety(t, single, evening(4))
		})
	})

	ctx, a, b := t.Context(), newNode(t), newNode(t)
	join(false, []*node{a}, []*node{b})
	a.start()
	Do(t, database.MigrateClickHouse(ctx, a.url("tickwatch", "")))
	sendAll(t, open(t, a.url("tickwatch", "")), evening(1))

	viaA, viaB := a.url("tickwatch", "?cluster=main"), b.url("tickwatch", "?cluster=main")
	Contains(t, database.MigrateClickHouse(ctx, viaA).Error(), b.Address)
	Contains(t, database.MigrateClickHouse(ctx, a.url("tickwatch", "?cluster=typo")).Error(), `no cluster is named "typo"`)
	b.start()
	Do(t, database.MigrateClickHouse(ctx, viaA))
	Do(t, database.MigrateClickHouse(ctx, viaB))
	Do(t, database.CheckClickHouse(ctx, viaA))
	Contains(t, database.CheckClickHouse(ctx, b.url("tickwatch", "")).Error(), "add cluster=main")
	sharded, other := open(t, viaA), open(t, viaB)

	// The second shard stores each batch, and its answer is lost. Resends come by both nodes.
	for _, rows := range evening(2) {
		b.ToLose.Store(1)
		Refused(t, send(t, sharded, rows), fault.Unavailable, "")
		Do(t, send(t, other, rows))
		Do(t, send(t, sharded, rows))
	}
	// As after a crash between two commits, it is left with raw rows of one stream and sums of another.
	for _, emptied := range []string{"shots", "network_rollup"} {
		Do(t, open(t, b.url("tickwatch", "")).Exec(ctx, "TRUNCATE TABLE "+emptied))
	}
	// With a shard down, the other may take its part of a batch, and no query passes that off as the whole.
	b.stop()
	for _, rows := range evening(3) {
		Refused(t, send(t, sharded, rows), fault.Unavailable, "")
	}
	for _, node := range strings.Fields("a b c d e f it's") {
		var up bool
		Do(t, sharded.QueryRow(ctx, "SELECT toBool(cityHash64(?) % 2 = 0)", node).Scan(&up))
		row := fmt.Sprintf(`{"time": %q, "node": %q, "kind": "join", "outcome": "ok"}`, morning.Format(time.RFC3339), node)
		Equal(t, database.ReachShards(ctx, sharded, "events", []string{node, node}) == nil, up)
		Equal(t, send(t, sharded, batch{stream: telemetry.Events, key: node, rows: []byte(row)}) == nil, up)
	}
	Refused(t, Err(metrics.NewReader(sharded).Query(ctx, metrics.Request{Metric: "loss_ratio"}, morning)), fault.Unavailable, "")
	b.start()
	sendAll(t, sharded, slices.Concat(evening(3), evening(2)))
	if rows := count(t, open(t, b.url("tickwatch", "")), "shots"); rows < 6000 || rows > 18000 {
		t.Errorf("the new shard has %d of the 24,000 shots since it joined", rows)
	}

	reader := open(t, b.url("reader", "?cluster=main"))
	Contains(t, reader.Exec(ctx, "INSERT INTO shots (match) VALUES ('m')").Error(), "Not enough privileges")
	gotAnswers, gotSafety := answers(t, reader), safety(t, other, evening(4))
	reference.Wait()
	Equal(t, gotAnswers, wantAnswers, rounding)
	Equal(t, gotSafety, wantSafety, rounding)
}
