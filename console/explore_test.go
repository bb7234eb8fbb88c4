package console

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	. "github.com/tickwatch/tickwatch/internal/scenario"
	"github.com/tickwatch/tickwatch/telemetry"
	"github.com/tickwatch/tickwatch/telemetry/metrics"
)

func TestExploreAnswersWithAChartATableItsSQLAndFiles(t *testing.T) {
	s := newSite(t)
	Contains(t, s.get("/explore").text(), "Frame time p99 by build", "No frames telemetry fits", "/v1/telemetry/frames")
	for asn := 1; asn <= 9; asn++ {
		row := `{"match":"m","region":"=<b>o'eu","asn":%d,"up_packets":%d,"up_lost":%d}`
		s.send(telemetry.Network, 0, fmt.Sprintf(row, asn, 1000, asn))
		s.send(telemetry.Network, -70*time.Minute, fmt.Sprintf(row, asn, 1000, 100-asn))
	}
	s.send(telemetry.Network, 0, `{"match":"m","region":"us","asn":77,"up_packets":10,"up_lost":9}`)

	page := s.get("/explore?metric=loss_ratio&by=region&by2=asn&by3=&step=&filter=&compare=1")
	Equal(t, page.path, "/explore?by=region%2Casn&compare=1&metric=loss_ratio")
	Contains(t, page.text(), "Packet loss by region × ASN The highest 6", "AS9 0.9% 1,000 =<b>o'eu AS8", "AS1 0.1% 1,000 us AS77 90% 10",
		"FROM network_rollup", "/v1/query?by=region,asn&from=2030-03-01T17:01:00Z&metric=loss_ratio&step=60s&to=2030-03-01T18:01:00Z")
	Equal(t, strings.Contains(page.html, "<b>"), false)
	line := s.chartOf(page, "chart").Series[5]
	Equal(t, []any{line.Label, *line.Values[59], *line.Previous[49]}, []any{"=<b>o'eu · AS9", 0.009, 0.091})

	narrowed := s.click(page, "=<b>o'eu")
	Contains(t, narrowed.text(), `SET param_region = '=<b>o\'eu';`, "Region is")
	Equal(t, strings.Contains(narrowed.text(), "AS77"), false)
	Contains(t, s.click(narrowed, "CSV").html, "Region,ASN,Packet loss (ratio),Packets seen\n'=<b>o'eu,AS9,0.009,1000\n")
	Contains(t, s.get("/explore?metric=loss_ratio&asn=77&step=7m&csv=series").html, "\n2030-03-01T18:00:00Z,0.9,10\n")

	Contains(t, s.get("/explore?metric=loss_ratio&by=match&filter=node").text(), "reads raw rows", "Node is")
	Contains(t, s.get("/explore?metric=shots&by=asn,weapon&asn=1").text(), "Shots has no ASN, so that was left out.", "Shots by weapon")
	for query, words := range map[string]string{
		"metric=lag": `no metric "lag"`, "by=colour": `no dimension "colour"`, "metric=players&asn=x": "such as 64512",
		"range=7d&step=10s": "to 1,500 points", "step=soon": "must be a duration",
	} {
		refused := s.get("/explore?" + query)
		Equal(t, refused.status, http.StatusUnprocessableEntity)
		Contains(t, refused.text(), words, "Add a filter on")
	}
	for _, metric := range metrics.Catalogue() {
		Equal(t, strings.Contains(s.get("/explore?by=region&metric="+metric.Name).text(), "ClickHouse did not answer"), false)
	}
}
