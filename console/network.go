package console

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/tickwatch/tickwatch/console/internal/ui"
	"github.com/tickwatch/tickwatch/internal/fault"
	"github.com/tickwatch/tickwatch/server/objective"
	"github.com/tickwatch/tickwatch/server/rotation"
	"github.com/tickwatch/tickwatch/telemetry"
)

// networkPage answers "whose connection is bad?", for every ISP or for one.
func networkPage(v *visit) (ui.Page, error) {
	where, by := v.filterFrom("region"), "asn"
	p := ui.Page{Title: "Network", Ranges: v.ranges(), Live: true, Filters: []ui.Field{v.placeChoice(rotation.KindRegion, "Region")}}
	if asn := v.request.Param("asn"); asn != "" {
		if _, err := strconv.ParseUint(asn, 10, 32); err != nil {
			return p, fault.New(fault.NotFound, "%q is not an AS number", asn)
		}
		where["asn"], by = asn, "region"
		p.Title, p.Parent = v.asnLabel(asn), ui.Link{Text: "Network", Href: v.link("/network")}
	}
	shown := []string{loss, "loss_up_ratio", "loss_down_ratio", "rtt_p50_ms", rttP95, "jitter_ms", clamps, "late_input_ratio"}
	fresh := v.freshness(telemetry.Network)
	measured := v.measure(v.window, where, []string{"region", "asn"}, shown...)
	charts := []func() ui.Panel{v.chart(loss, by, where, 2), v.chart(rttP95, by, where, 2), v.chart(clamps, by, where, 2)}

	b := measured()
	table := &ui.Table{Columns: slices.Concat(ui.Columns("Region", "Network"), []ui.Column{{Title: "Packets", Unit: "count"}}, metricColumns(shown...))}
	calm := ui.Notice{Tone: ui.Thin, Text: "There is too little network telemetry " + v.window.words + " to judge any network."}
	for _, g := range worstNetworksFirst(b) {
		packets := ui.Number(float64(b.items[loss][g].Samples), "count")
		table.Add(append([]ui.Cell{ui.Text(orUnknown(g[0])), v.asnCell(g[1]), packets}, b.cells(g, shown...)...)...)
		if b.status(loss, g) == objective.Met {
			calm = ui.Notice{Tone: ui.Good, Text: fmt.Sprintf("No network is over %s loss or %s clamped shots %s.",
				ui.Quantity(objective.Of(loss).Limit, "ratio"), ui.Quantity(objective.Of(clamps).Limit, "ratio"), v.window.words)}
		}
	}
	p.Answer = answer(v.networkNotices(b), calm)
	for _, chart := range charts {
		p.Panels = append(p.Panels, chart())
	}
	p.Panels = append(p.Panels, ui.Panel{
		ID: "networks", Title: "Region × ASN", Note: "Worst first; grey is too few samples to judge", Table: table, Error: v.explain(b.err),
		Empty: "No network telemetry " + v.window.words + ". Game servers send a row for each player:", Hint: v.hint(telemetry.Network),
	})
	fresh(&p)
	return p, nil
}

// worstNetworksFirst puts those that miss an objective first, each lot by packets lost.
func worstNetworksFirst(b breakdown) []group {
	missed := func(g group) int {
		if max(b.status(loss, g), b.status(clamps, g)) == objective.Missed {
			return 1
		}
		return 0
	}
	groups := b.groups()
	slices.SortStableFunc(groups, func(x, y group) int {
		p, q := b.items[loss][x], b.items[loss][y]
		return cmp.Or(missed(y)-missed(x), cmp.Compare(q.Value*float64(q.Samples), p.Value*float64(p.Samples)))
	})
	return groups
}

func (v *visit) networkNotices(b breakdown) (notices []ui.Notice) {
	for _, g := range worstNetworksFirst(b) {
		where := v.asnLabel(g[1]) + " into " + cmp.Or(g[0], "an unknown region")
		var evidence []ui.Link
		if href := v.asnCell(g[1]).Href; href != "" && v.request.Param("asn") == "" {
			evidence = []ui.Link{{Text: "Evidence", Label: "Evidence for " + where, Href: href}}
		}
		for _, kind := range [][2]string{{loss, "%s loses %s of packets. The objective is %s."}, {clamps, "%s has %s of shots past the rewind cap. The objective is %s."}} {
			if metric := kind[0]; b.status(metric, g) == objective.Missed {
				text := fmt.Sprintf(kind[1], where, b.cell(metric, g).Text, ui.Quantity(objective.Of(metric).Limit, "ratio"))
				notices = append(notices, ui.Notice{Tone: ui.Bad, Text: text, Actions: evidence})
			}
		}
	}
	return notices
}
