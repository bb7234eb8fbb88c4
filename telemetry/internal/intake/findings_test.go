package intake

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	. "github.com/tickwatch/tickwatch/internal/scenario"
	"github.com/tickwatch/tickwatch/telemetry"
	"github.com/tickwatch/tickwatch/telemetry/internal/labels"
	"github.com/tickwatch/tickwatch/telemetry/internal/table"
	"github.com/tickwatch/tickwatch/telemetry/status"
)

func TestRejectsAreCountedByReasonWithTheFirstAsSample(t *testing.T) {
	parser, _ := parserFor(telemetry.Network)
	body := `{"match":"m","up_lost":-1,"time":"2026-03-01T12:00:00+01:00"}` + "\n" + `{"match":"n","up_lost":-2}` + "\n" + `{"player":"p"}`
	Equal(t, Must(parser.Parse(strings.NewReader(body), noon, nil))(t).Findings, []status.Finding{
		{
			Kind: status.Rejected, Stream: "network", Reason: "up_lost: out of range", Count: 2,
			Message: "up_lost: must not be negative, but is -1", Sample: `{"match":"m","up_lost":-1,"time":"2026-03-01T12:00:00+01:00"}`,
		},
		{Kind: status.Rejected, Stream: "network", Reason: "match: missing", Count: 1, Message: "match: is required", Sample: `{"player":"p"}`},
	})
}

func TestNoFormOfAnAddressReachesASampleOrAReceipt(t *testing.T) {
	parser, _ := parserFor(telemetry.Network)
	for _, body := range []string{
		`{"ip":"203.0.113.77"}`, `{"IP":"203.0.113.777"}`, `{"ip":3405803853}`, `{"ip":["203.0.113.77"]}`, `{"ip":203.0.113.77}`, `{"ip":"203.0.113.77`,
		`{"addr":"host-203-0-113-77.example"}`, `{"203.0.113.77":1}`, `{"player":"203.0.113.77:7777"}`, `{"player":"\u003203\u002e0.113.77"}`,
		`{"player":"[2001:db8:113::77]:7777"}`, `{"player":"ip:2001:db8:113:0:0:0:0:77"}`, `{"player":{"ip":3405803853}}`, `m,203.0.113.77`,
		`{"player":"` + strings.Repeat("x", maxSampleValue-9) + `203.0.113.77"}`,
		string(telemetry.EncodeBinary(telemetry.NetworkRow{IP: netip.MustParseAddr("203.0.113.77"), Player: "203.0.113.77"})),
	} {
		batch := Must(parser.Parse(strings.NewReader(body), noon, nil))(t)
		if told := fmt.Sprint(batch); len(batch.Findings) != 1 || strings.Contains(told, "113") || strings.Contains(told, "3405803853") {
			t.Errorf("%q gave %s", body, told)
		}
	}
}

func TestRowsPastACapAreKeptUnderTheOverflowLabel(t *testing.T) {
	layout, _ := table.Of(telemetry.Network)
	var rows []telemetry.NetworkRow
	for i, build := range []string{"a", "b", "c", "c", "a", ""} {
		rows = append(rows, telemetry.NetworkRow{Origin: telemetry.Origin{Match: "m", Build: build}, ASN: uint32(i / 2)})
	}
	for _, body := range [][]byte{Must(telemetry.Encode(rows...))(t), telemetry.EncodeBinary(rows...)} {
		parser := NewParser(layout, Config{Labels: map[string]*labels.Set{"build": labels.NewSet(2), "asn": labels.NewSet(1)}})
		batch := Must(parser.Parse(strings.NewReader(string(body)), noon, nil))(t)
		var got []string
		for _, row := range unpack(t, layout, batch) {
			got = append(got, row[len("time=0s match=m "):strings.Index(row, " up_packets")])
		}
		Equal(t, got, []string{"build=a", "build=b", "build=(other) asn=1", "build=(other) asn=1", "build=a asn=4294967295", "asn=4294967295"})
		Equal(t, batch.Receipt.Capped, map[string]int{"build": 2, "asn": 2})
		Equal(t, batch.Findings[0], status.Finding{Kind: status.Capped, Stream: "network", Reason: "build", Count: 2, Message: "more than 2 values are in use", Sample: "c"})
	}
}
