package metrics

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tickwatch/tickwatch/internal/fault"
	"github.com/tickwatch/tickwatch/telemetry"
)

func (s *store) exec(format string, args ...any) {
	s.t.Helper()
	if err := s.conn.Exec(s.t.Context(), fmt.Sprintf(format, args...)); err != nil {
		s.t.Fatal(err)
	}
}

func (s *store) texts(sql string) (found []string) {
	s.t.Helper()
	if err := s.conn.QueryRow(s.t.Context(), "SELECT arraySort(groupArray(toString(tuple(*)))) FROM ("+sql+")").Scan(&found); err != nil {
		s.t.Fatalf("%s\n%v", sql, err)
	}
	return found
}

func TestTheViewsFillExactlyTheRollupsThatThePlannerKnows(t *testing.T) {
	s := newStore(t)
	var streams []telemetry.Stream
	for _, metric := range Catalogue() {
		streams = append(streams, metric.Stream)
	}
	for _, stream := range slices.Compact(streams) {
		dimensions := dimensionsOf(stream)
		var values, want []string
		for _, name := range dimensions {
			values = append(values, fmt.Sprintf("1 + cityHash64(number, '%s') %% 2", name))
		}
		s.exec("INSERT INTO %s (time, %s) SELECT toDateTime('2026-02-28 23:00:00', 'UTC') + 37 * number, %s FROM numbers(200)",
			stream, strings.Join(dimensions, ", "), strings.Join(values, ", "))
		for _, rollup := range Rollups(stream) {
			by := strings.Join(rollup.Dimensions, ",")
			raw := s.texts(fmt.Sprintf("SELECT intDiv(toUInt32(time), %[1]d) * %[1]d, %[2]s, max(time) FROM %[3]s GROUP BY ALL", rollup.Span/time.Second, by, stream))
			if diff := cmp.Diff(raw, s.texts(fmt.Sprintf("SELECT toUInt32(time), %s, max(newest) FROM %s GROUP BY ALL", by, rollup.Source()))); diff != "" {
				t.Errorf("%v\n%s", rollup, diff)
			}
			want = append(want, fmt.Sprintf("('%s',%d)", by, rollup.Span/time.Second))
		}
		if diff := cmp.Diff(slices.Sorted(slices.Values(want)), s.texts("SELECT DISTINCT family, span FROM "+rollupTable(stream))); diff != "" {
			t.Errorf("%s\n%s", stream, diff)
		}
	}
}

func TestShortBucketsExpireFirstAndAnswersStayTheSame(t *testing.T) {
	s := newStore(t)
	s.exec("SYSTEM STOP TTL MERGES shots_rollup")
	for i, days := range []int{1, 4, 92, 402} {
		s.exec("INSERT INTO shots (time, build, stored_at) SELECT toDateTime('2026-03-01 00:00:15', 'UTC') + %d * 86400, '%d', now() - %[2]d * 86400", i, days)
	}
	s.exec("SYSTEM START TTL MERGES shots_rollup")
	s.exec("OPTIMIZE TABLE shots_rollup FINAL")
	want := []string{"('1',10)", "('4',60)", "('92',3600)"}
	if diff := cmp.Diff(want, s.texts("SELECT build, min(span) FROM shots_rollup GROUP BY build")); diff != "" {
		t.Error(diff)
	}
	s.now = midnight.Add(5 * day)
	s.wantJSON("metric=shots&from=2026-03-02T00:00:10Z&to=2026-03-02T00:00:20Z", `[{"samples":1,"value":1}]`)
}

func TestDistinctPlayersAreCloseAndTheSameFromEveryTable(t *testing.T) {
	s := newStore(t)
	sizes := []int{1, 5, 40, 300, 2000, 15_000, 60_000}
	for _, size := range sizes {
		// Each player sends two rows, a minute apart, and every fourth loses packets in one.
		s.exec(`INSERT INTO network (time, match, asn, player, up_packets, up_lost)
			SELECT toDateTime('2026-03-01', 'UTC') + 60 * (number %% 2), 'm', %[1]d, concat('p', intDiv(number, 2)), 100, if(number %% 8 = 0, 3, 2)
			FROM numbers(2 * %[1]d)`, size)
	}
	names := []string{"players", "players_lossy", "lossy_row_ratio"}
	request := Request{By: []string{"asn"}, From: midnight, To: midnight.Add(2 * time.Minute)}
	rolled, err := s.QueryMany(t.Context(), request, names, s.now)
	if err != nil {
		t.Fatal(err)
	}
	request.Matches = []string{"m"}
	for _, name := range names {
		request.Metric = name
		raw, err := s.Query(t.Context(), request, s.now)
		if diff := cmp.Diff(raw.Items, rolled[name].Items); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
	for i, size := range sizes {
		for name, want := range map[string]float64{"players": float64(size), "players_lossy": math.Ceil(float64(size) / 4)} {
			if got := rolled[name].Items[i].Value; math.Abs(got-want) > 0.12*want {
				t.Errorf("%s is %v, not %v", name, got, want)
			}
		}
	}
}

func TestTopAmongAndDashboardsChooseGroups(t *testing.T) {
	s := newStore(t)
	for asn, packets := range map[int][2]int{1: {1000, 10}, 2: {1000, 50}, 3: {10, 9}, 4: {1000, 30}} {
		s.put(telemetry.Network, fmt.Sprintf(`{"match":"m","region":"eu","asn":%d,"up_packets":%d,"up_lost":%d}`, asn, packets[0], packets[1]))
	}
	for want, request := range map[string]Request{
		"2 3 ": {Top: 2}, "2 4 ": {Top: 2, Enough: 100, Step: time.Minute}, "4 ": {Top: 1, Among: map[string][]string{"asn": {"1", "AS4"}}},
	} {
		request.Metric, request.By = "loss_ratio", []string{"region", "asn"}
		results, err := s.QueryMany(t.Context(), request, []string{"network_rows", "rtt_p50_ms"}, s.now)
		got := ""
		for _, item := range results["network_rows"].Items {
			got += item.Dims["asn"] + " "
		}
		if err != nil || got != want || len(results["rtt_p50_ms"].Items) > 0 {
			t.Errorf("%+v: got %q, want %q: %v", request, got, want, err)
		}
	}
	if _, err := s.QueryMany(t.Context(), Request{}, []string{"shots", "players"}, s.now); !fault.Is(err, fault.Invalid) {
		t.Errorf("two streams at once: %v", err)
	}

	macros := strings.NewReplacer("$__timeFilter(time)", "time >= toDateTime('2026-03-01', 'UTC')", "$__timeInterval(", "toStartOfHour(",
		"$__interval_s", "3600", "$__fromTime", "toDateTime('2026-03-01', 'UTC')", "$__toTime", "toDateTime('2026-03-02', 'UTC')")
	for want, panel := range map[string]Panel{
		"('2026-03-01 00:00:00','eu 3',0.9)": {Series: true, Top: 1},
		"('eu',2,0.05,1000)":                 {Top: 1, Where: map[string]string{"asn": "IN ('1', '2')"}},
	} {
		panel.Metric, panel.By = "loss_ratio", []string{"region", "asn"}
		sql, err := DashboardSQL(panel)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff([]string{want}, s.texts(macros.Replace(sql))); diff != "" {
			t.Error(diff)
		}
	}
	if _, err := DashboardSQL(Panel{Metric: "loss_ratio", By: []string{"asn", "node"}}); err == nil {
		t.Error("a dashboard was let read raw rows")
	}
}
