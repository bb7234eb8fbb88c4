package alerts

import (
	"fmt"
	"slices"
	"testing"
	"time"

	. "github.com/tickwatch/tickwatch/internal/scenario"
	"github.com/tickwatch/tickwatch/server/matches"
	"github.com/tickwatch/tickwatch/telemetry"
)

func TestQueriesThatFailWhilePingsSucceedAreAnAlert(t *testing.T) {
	f := newFleet(t, "frame_time", "clickhouse_down", "rules_blind").withTelemetry()
	Do(t, f.clickhouse.Exec(t.Context(), `RENAME TABLE frames_rollup TO elsewhere`))
	for range 4 {
		f.after(time.Minute)
	}
	Equal(t, f.sent(), []string{"Firing (critical): 1 alert rule cannot judge. For frame_time: ClickHouse did not answer the query."})
}

func TestOneRegionsSilenceResolvesNothingAndNoOtherRowExcusesIt(t *testing.T) {
	f := newFleet(t, "frame_time", "missing_data").withTelemetry()
	f.edit("frame_time", Edit{ForS: new(0)})
	f.play(1, "2.0", "dust", "")
	f.send(telemetry.Frames, 1, `{"match":"m1","region":"eu","build":"2.0","map":"dust","frame_histogram":[[20000,6000]]}`)
	for range 10 {
		f.send(telemetry.Frames, 1, `{"match":"test","build":"1.0","map":"dust","frame_histogram":[[900,6000]]}`)
		f.after(time.Minute)
	}
	Equal(t, f.states(), []string{"frame_time (build=2.0, map=dust) firing", "missing_data (region=eu, stream=frames) firing"})
}

func TestLossIsNamedFromLateRowsAndOutlastsTheirEnd(t *testing.T) {
	f := newFleet(t, "network_loss").withTelemetry()
	f.play(1, "2.0", "dust", "")
	for range 6 {
		var rows []byte
		for player := range 90 {
			rows = fmt.Appendf(rows, `{"match":"m1","region":"eu","player":"p%d","asn":%d,"up_packets":1280,"up_lost":%d,"time":%q}`+"\n",
				player, 64500+player%3, map[bool]int{true: 128}[player%3 == 0], f.now.Add(-70*time.Second).Format(time.RFC3339))
		}
		Must(f.sink.Send(t.Context(), telemetry.Network, "", rows))(t)
		f.after(20 * time.Second)
	}
	named := []string{"network_loss (asn=64500, cause=isp, region=eu) firing"}
	Equal(t, f.states(), named)
	for range 3 {
		f.after(3 * time.Minute)
	}
	Equal(t, f.states(), named)
}

func TestAnEmptyBufferIsNotMendedByItsNodesDying(t *testing.T) {
	f := newFleet(t, "ready_buffer")
	f.beat("n1", matches.Heartbeat{Region: "eu", Ready: map[string]int{"2.0": 1}, ReadyTarget: 100})
	for _, wait := range slices.Repeat([]time.Duration{4 * time.Minute}, 6) {
		f.after(wait)
	}
	Equal(t, f.states(), []string{"ready_buffer (region=eu) firing"})
	f.beat("n1", matches.Heartbeat{Region: "eu"})
	f.after(time.Minute)
	Equal(t, f.states(), nil)
}
