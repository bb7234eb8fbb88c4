package intake

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"math"
	"net/netip"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tickwatch/tickwatch/internal/fault"
	. "github.com/tickwatch/tickwatch/internal/scenario"
	"github.com/tickwatch/tickwatch/telemetry"
	"github.com/tickwatch/tickwatch/telemetry/internal/table"
	"github.com/tickwatch/tickwatch/telemetry/internal/wire"
	"github.com/tickwatch/tickwatch/telemetry/status"
)

func oneOf[T any](t *rapid.T, good []T, bad ...T) T {
	if len(bad) > 0 && rapid.IntRange(0, 19).Draw(t, "spoil") == 7 {
		return rapid.SampledFrom(bad).Draw(t, "bad")
	}
	return rapid.SampledFrom(good).Draw(t, "good")
}

func wantSameInBothFormats[R telemetry.Row](t *rapid.T, stream telemetry.Stream, draw func(telemetry.Origin) R) {
	rows := make([]R, rapid.IntRange(0, 12).Draw(t, "rows"))
	for i := range rows {
		rows[i] = draw(telemetry.Origin{
			Time:  oneOf(t, []time.Time{{}, noon, noon.Add(-1500 * time.Millisecond)}, noon.AddDate(-2, 0, 0), noon.Add(2*time.Hour)),
			Match: oneOf(t, []string{"m", "é n"}, "", "m\n"), Region: oneOf(t, []string{"", "eu"}, strings.Repeat("x", 129), ".."),
		})
	}
	lines, _ := telemetry.Encode(rows...)
	wantRows, want := parse(t, stream, string(lines))
	gotRows, got := parse(t, stream, string(telemetry.EncodeBinary(rows...)))
	// In JSON a bucket is written just under its bound.
	longest := regexp.MustCompile(`(max_us=\d{3})[\d.]*`)
	tidy := func(rows []string) string { return longest.ReplaceAllString(strings.Join(rows, "\n"), "$1") }
	if tidy(gotRows) != tidy(wantRows) || !slices.Equal(got.Rejected, want.Rejected) || got.IgnoredFields != nil {
		t.Fatalf("binary:\n%s\n%v\nNDJSON:\n%s\n%v", tidy(gotRows), got, tidy(wantRows), want)
	}
}

func TestABinaryBatchMeansWhatItsNDJSONDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		count := func() int { return oneOf(t, []int{0, 1, 640}, -1, 1<<32) }
		amount := func() float64 { return oneOf(t, []float64{0, 0.5, 41}, -2) }
		text := func() string { return oneOf(t, []string{"", "a", "b"}, " a") }
		flag := func() bool { return oneOf(t, []bool{true, false}) }
		wantSameInBothFormats(t, telemetry.Network, func(origin telemetry.Origin) telemetry.NetworkRow {
			addresses := []netip.Addr{{}, netip.MustParseAddr("127.9.0.1"), netip.MustParseAddr("::ffff:127.0.0.1"), netip.MustParseAddr("2001:db8::1")}
			return telemetry.NetworkRow{
				Origin: origin, Player: text(), Platform: text(), IP: oneOf(t, addresses), ASN: oneOf(t, []uint32{0, 7}),
				UpPackets: count(), UpLost: oneOf(t, []int{0, 1}), RTTMS: amount(), JitterMS: amount(), Corrections: oneOf(t, []*int{nil, new(0), new(3)}),
			}
		})
		wantSameInBothFormats(t, telemetry.Shots, func(origin telemetry.Origin) telemetry.ShotRow {
			return telemetry.ShotRow{Origin: origin, Band: text(), TickRate: count(), Hit: flag(), Kill: flag(), Victim: text(), DistanceM: amount(), AimYawDeg: amount()}
		})
		wantSameInBothFormats(t, telemetry.Tickets, func(origin telemetry.Origin) telemetry.TicketRow {
			return telemetry.TicketRow{
				Origin: origin, CreatedAt: oneOf(t, []time.Time{{}, noon}), Outcome: oneOf(t, []string{"", "Canceled", "matched"}, "gone"),
				RTTMS: oneOf(t, []map[string]float64{nil, {"eu": 24, "us": 90}}, map[string]float64{"": 1}), ScheduleVersion: oneOf(t, []int{0, 3, 12}, -1),
			}
		})
		wantSameInBothFormats(t, telemetry.Frames, func(origin telemetry.Origin) (row telemetry.FrameRow) {
			row.Origin, row.TickRate, row.BudgetUS = origin, oneOf(t, []int{0, 64, 128}), count()
			for range oneOf(t, []int{0, 1, 5}) {
				row.FrameTimes.Add(oneOf(t, []float64{0, 1000, 3000}))
				row.Lateness.Add(oneOf(t, []float64{0, 40}))
			}
			return row
		})
	})
}

// documented returns the example of the format's specification.
func documented(t testing.TB) []byte {
	_, example, _ := strings.Cut(string(Must(os.ReadFile("../../../docs/binary-batches.md"))(t)), "```hex\n")
	example, _, _ = strings.Cut(example, "```")
	return Must(hex.DecodeString(regexp.MustCompile(`#.*|\s`).ReplaceAllString(example, "")))(t)
}

func TestTheDocumentedExampleIsWhatItSays(t *testing.T) {
	parser, layout := parserFor(telemetry.Network)
	batch := Must(parser.Parse(bytes.NewReader(documented(t)), noon, nil))(t)
	Equal(t, unpack(t, layout, batch), []string{
		"time=0s match=m-1 player=ada up_packets=640 rtt_ms=41.5",
		"time=10s match=m-1 player=bo up_packets=640",
	})
	Equal(t, batch.Findings, []status.Finding{{Kind: status.Dropped, Reason: "queue_full", Count: 3}})
}

func TestABatchThatIsCutAnywhereIsRefusedWhole(t *testing.T) {
	parser, _ := parserFor(telemetry.Network)
	whole := documented(t)
	withoutDrops := bytes.LastIndex(whole, []byte("queue_full")) - 2
	for length := len(wire.Magic); length < len(whole); length++ {
		if _, err := parser.Parse(bytes.NewReader(whole[:length]), noon, nil); length != withoutDrops {
			Refused(t, err, fault.Malformed, "none of it was kept")
		}
	}
}

func TestABadFrameIsExplained(t *testing.T) {
	parser, _ := parserFor(telemetry.Network)
	for body, want := range map[string]string{
		"\x02":                                  "is of version 2, and this collector reads version 1",
		"\x01\x41":                              "has 65 fields",
		"\x01\x01\x09\x01x":                     "gives field 1 the unknown type 9",
		"\x01\x01\x01\x05match\x00":             "declares match as int, where it must be text",
		"\x01\x02\x03\x05match\x03\x05MATCH":    "declares match twice",
		"\x01\x01\x03\x05match\x01\x02\x00":     "has masks in row 1",
		"\x01\x01\x03\x05match\x01\x01\x01\x00": "has masks in row 1",
		"\x01\x00\x00\x00\x00":                  "does not end after its 0 rows",
	} {
		Refused(t, Err(parser.Parse(strings.NewReader(wire.Magic+body), noon, nil)), fault.Malformed, want)
	}
	tooMany := binary.AppendUvarint([]byte(wire.Magic+"\x01\x00"), MaxRows+1)
	Refused(t, Err(parser.Parse(bytes.NewReader(tooMany), noon, nil)), fault.TooLarge, "more than 250000 rows")
}

func TestValuesThatOnlyBinaryCanHoldCostOnlyTheirRows(t *testing.T) {
	list := func(values ...float32) (floats []byte) {
		floats = []byte{byte(len(values))}
		for _, value := range values {
			floats = wire.AppendFloat(floats, value)
		}
		return floats
	}
	body := slices.Concat([]byte(wire.Magic+"\x01\x04\x03\x05match\x06\x08frame_us\x07\x0fframe_histogram\x08\x04ammo\x06"),
		[]byte("\x03\x00\x01m"), list(1000, float32(math.NaN()), 5),
		[]byte("\x02\x00"), list(1000),
		[]byte("\x06\x00"), list(1000), []byte("\x01\x02\x01"),
		[]byte("\x04\x00\x01\xd0\x0f\x01"), // Bucket 1,000.
		[]byte("\x04\x00\x01\xa0\x1f\x01"), // Bucket 2,000.
		[]byte("\x08\x00\x00"))
	rows, receipt := parse(t, telemetry.Frames, string(body))
	Equal(t, rows, []string{
		"time=0s match=m frame_histogram=[{349 1}] max_us=1000", "time=0s match=m frame_histogram=[{1000 1}] max_us=3.9826464e+08", "time=0s match=m",
	})
	Equal(t, receipt, telemetry.Receipt{Accepted: 3, IgnoredFields: []string{"ammo"}, Rejected: []telemetry.Rejection{
		{Line: 1, Error: "frame_us: entry 2: must be from 0 to 1000000000, but is NaN"},
		{Line: 3, Error: "frame_histogram: give frame_us or frame_histogram, not both"},
		{Line: 5, Error: "frame_histogram: entry 1: must be a bucket from -32768 to 1046 with a count below 2^32"},
	}})
}

// FuzzParse checks that whatever is accepted, in either format, obeys the rules.
func FuzzParse(f *testing.F) {
	origin := telemetry.Origin{Time: noon, Match: "m"}
	frames := telemetry.FrameRow{Origin: origin, TickRate: 64}
	frames.FrameTimes.Add(1000)
	for stream, body := range [][]byte{
		telemetry.EncodeBinary(frames, frames), documented(f), telemetry.EncodeBinary(telemetry.ShotRow{Origin: origin, Hit: true, Damage: 3}),
		telemetry.EncodeBinary(telemetry.TicketRow{Origin: origin, Outcome: "matched", RTTMS: map[string]float64{"eu": 1}}),
	} {
		f.Add(uint8(stream), body)
		f.Add(uint8(stream), []byte(`{"match":"m","ip":"127.9.0.1","frame_us":[1],"rtt_ms":{"eu":1},"hit":1}`))
	}
	var parsers []*Parser
	layouts := table.All()
	for _, layout := range layouts {
		parser, _ := parserFor(layout.Stream)
		parsers = append(parsers, parser)
	}
	f.Fuzz(func(t *testing.T, stream uint8, body []byte) {
		layout := layouts[int(stream)%len(layouts)]
		batch, err := parsers[int(stream)%len(layouts)].Parse(bytes.NewReader(body), noon, nil)
		if fault.Is(err, fault.Internal) {
			t.Fatal(err)
		}
		rows := 0
		for row, in := layout.NewRow(), (wire.Cursor{Data: batch.Packed}); in.Left() > 0; rows++ {
			Must(layout.Unpack(&in, row))(t)
			for i, value := range row {
				wantValid(t, layout.Columns[i], value, slices.Contains(layout.Required, layout.Columns[i].Name))
			}
		}
		Equal(t, rows, batch.Receipt.Accepted)
	})
}

func wantValid(t *testing.T, column table.Column, value table.Value, required bool) {
	lowest, highest := bounds(column.Kind)
	valid := float64(value.Int) >= lowest && float64(value.Int) <= highest && float64(value.Float) >= lowest && float64(value.Float) <= highest
	switch column.Kind {
	case table.Time, table.OptionalTime:
		age := noon.Sub(time.UnixMilli(value.Int))
		valid = age <= table.MaxAge && age >= -table.MaxLead
	case table.Text, table.Label:
		valid = checkID(value.Text) == nil
	default:
	}
	if (value.Known && !valid) || (!value.Known && (required || column.Kind == table.Time)) {
		t.Errorf("%s is %+v", column.Name, value)
	}
}
