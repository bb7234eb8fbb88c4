package dashboards

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/tickwatch/tickwatch/internal/dbtest"
	. "github.com/tickwatch/tickwatch/internal/scenario"
	"github.com/tickwatch/tickwatch/telemetry"
	"github.com/tickwatch/tickwatch/telemetry/warehouse"
)

// side is half of a fleet. The two halves share no value, so a filter that is not applied shows.
type side struct {
	name      string
	asn, load int
}

// chosen has a quote in its names, as a studio's may.
var chosen, other = side{"o'a", 64500, 1}, side{"b", 64501, 3}

func (s side) value(dimension string) string {
	if dimension == "asn" {
		return fmt.Sprint(s.asn)
	}
	return s.name + "-" + dimension
}

// seed stores rows of every stream for both sides, at two moments an hour apart.
func seed(t *testing.T, from time.Time) driver.Conn {
	conn := dbtest.ClickHouse(t)
	fields := map[telemetry.Stream][]string{
		telemetry.Frames: {`"tick_rate":10,"players":10,"bytes_sent":N000,"frame_us":[900,N000],"late_histogram":[[N00,2]]`},
		telemetry.Network: {`"player":"pN","up_packets":100,"up_lost":N0,"down_packets":100,"down_lost":N,"rtt_ms":N0,"jitter_ms":N,` +
			`"shots":10,"shots_clamped":N,"inputs":100,"inputs_late":N,"corrections":N`},
		telemetry.Shots:    {`"hit":true,"headshot":true`, `"hit":false,"headshot":false`},
		telemetry.Tickets:  {`"outcome":"matched","wait_s":N0,"rating_spread":N00`, `"outcome":"expired","wait_s":N`},
		telemetry.Outcomes: {`"ended":1,"crashed":1,"voided":1`, `"ended":1,"crashed":0,"voided":0`},
	}
	for _, kind := range []string{"allocation", "proposal", "start", "result", "join", "session"} {
		fields[telemetry.Events] = append(fields[telemetry.Events], `"kind":"`+kind+`","outcome":"ok","duration_ms":N000`, `"kind":"`+kind+`","outcome":"failed"`)
	}
	for stream, rows := range fields {
		var lines strings.Builder
		for _, s := range []side{chosen, other} {
			labels := fmt.Sprintf(`"asn":%d`, s.asn)
			for _, name := range strings.Fields("match region node build map mode band platform client_version schedule_version") {
				labels += fmt.Sprintf(`,%q:%q`, name, s.value(name))
			}
			for _, row := range rows {
				for _, at := range []time.Duration{5 * time.Minute, 65 * time.Minute} {
					fmt.Fprintf(&lines, "{\"time\":%q,%s,%s}\n", from.Add(at).Format(time.RFC3339), labels, strings.ReplaceAll(row, "N", fmt.Sprint(s.load)))
				}
			}
		}
		if receipt := Must(warehouse.NewSink(conn, warehouse.Config{}).Send(t.Context(), stream, "", []byte(lines.String())))(t); len(receipt.Rejected) > 0 {
			t.Fatalf("%s: %+v", stream, receipt.Rejected)
		}
	}
	return conn
}
