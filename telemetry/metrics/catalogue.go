// Package metrics defines every metric once, and answers queries about them.
//
// Metrics are computed from counts and histograms that merge exactly, so an
// answer is the same whichever rollup serves it. A caller's text reaches
// ClickHouse only as a bound parameter.
package metrics

import (
	"slices"
	"sync"

	"github.com/tickwatch/tickwatch/telemetry"
)

// Metric is one entry of the catalogue.
type Metric struct {
	Name  string
	Title string
	// Unit is ms, s, ratio (0 to 1), rating, count, B/s, per_1k or per_10k.
	Unit   string
	Help   string
	Stream telemetry.Stream
	// Dimensions are what the metric can be grouped and filtered by.
	Dimensions []string
	// SamplesOf names what an Item's Samples counts.
	SamplesOf string
}

// Catalogue returns every metric, grouped by stream.
func Catalogue() []Metric {
	var all []Metric
	for _, entry := range definitions() {
		all = append(all, entry.Metric)
	}
	return all
}

// Lookup returns the metric of that name.
func Lookup(name string) (Metric, bool) {
	entry, ok := lookup(name)
	return entry.Metric, ok
}

// definition is a metric and how to compute it.
type definition struct {
	Metric
	formula formula
}

// byName spares a page that looks up every cell's metric from building all their SQL each time.
var byName = sync.OnceValue(func() map[string]definition {
	all := map[string]definition{}
	for _, entry := range definitions() {
		all[entry.Name] = entry
	}
	return all
})

func lookup(name string) (definition, bool) {
	entry, ok := byName()[name]
	return entry, ok
}

func definitions() []definition {
	return slices.Concat(
		inStream(telemetry.Frames, frameMetrics()),
		inStream(telemetry.Network, networkMetrics()),
		inStream(telemetry.Shots, shotMetrics()),
		inStream(telemetry.Tickets, ticketMetrics()),
		inStream(telemetry.Outcomes, outcomeMetrics()),
		inStream(telemetry.Events, eventMetrics()),
	)
}

func frameMetrics() []definition {
	return []definition{
		define("frame_time_p50_ms", "Frame time p50", "ms", "frames", quantile("frame_hist", 0.5).usToMS(),
			"Median work time of a frame."),
		define("frame_time_p99_ms", "Frame time p99", "ms", "frames", quantile("frame_hist", 0.99).usToMS(),
			"Work time that 99% of frames stay within."),
		define("frame_time_max_ms", "Longest frame", "ms", "frames", highest("longest_us", "frame_count").usToMS(),
			"Work time of the longest frame."),
		define("frame_budget_ms", "Frame budget", "ms", "frames", highest("largest_budget_us", "overrun_base").usToMS(),
			"The budget of those frames, or the largest where they differ."),
		define("frame_overrun_ratio", "Frame overruns", "ratio", "frames", ratio("overrun"),
			"Share of frames that took longer than their budget."),
		define("frame_lateness_p99_ms", "Frame lateness p99", "ms", "frames", quantile("lateness_hist", 0.99).usToMS(),
			"Delay past its deadline within which 99% of frames start."),
		define("cores_per_1k_players", "Cores", "per_1k", "player-seconds", quotient("work_s", "player_s").times(1000),
			"Cores that the frames of 1,000 players keep busy, from rows with `players` and `tick_rate`."),
		define("egress_per_player", "Egress", "B/s", "player-seconds", ratio("egress"),
			"Bytes sent to each player in a second, from rows that have `bytes_sent` too."),
	}
}

func networkMetrics() []definition {
	return []definition{
		define("loss_ratio", "Packet loss", "ratio", "packets", ratio("up_loss", "down_loss"),
			"Share of packets lost, both directions together."),
		define("loss_up_ratio", "Uplink loss", "ratio", "packets", ratio("up_loss"),
			"Share of packets lost from player to server."),
		define("loss_down_ratio", "Downlink loss", "ratio", "packets", ratio("down_loss"),
			"Share of packets lost from server to player."),
		define("rtt_p10_ms", "RTT p10", "ms", "rows", quantile("rtt_hist", 0.1),
			"Round-trip time that only the quickest 10% of player windows stay within."),
		define("rtt_p50_ms", "RTT p50", "ms", "rows", quantile("rtt_hist", 0.5),
			"Median round-trip time, one sample for each player and window."),
		define("rtt_p95_ms", "RTT p95", "ms", "rows", quantile("rtt_hist", 0.95),
			"Round-trip time that 95% of player windows stay within."),
		define("rtt_mean_ms", "Mean RTT", "ms", "rows", mean("rtt_sum", "rtt_base"),
			"Mean round-trip time, which is quicker than a quantile over thousands of ASNs."),
		define("jitter_ms", "Jitter", "ms", "rows", mean("jitter_sum", "jitter_base"),
			"Mean jitter, one sample for each player and window."),
		define("rewind_clamped_ratio", "Rewind clamps", "ratio", "shots", ratio("clamp"),
			"Share of shots whose rewind passed the cap."),
		define("late_input_ratio", "Late inputs", "ratio", "inputs", ratio("late"),
			"Share of inputs that arrived after their tick."),
		define("corrections_per_1k", "Prediction corrections", "per_1k", "inputs", ratio("correction").times(1000),
			"Prediction corrections for every 1,000 inputs."),
		define("rejected_input_ratio", "Rejected inputs", "ratio", "inputs", ratio("rejected"),
			"Share of inputs that failed validation."),
		define("starved_per_1k", "Starved ticks", "per_1k", "inputs", ratio("starved").times(1000),
			"Ticks with no input to apply, for every 1,000 inputs."),
		define("network_rows", "Player windows", "count", "rows", total("row_count"), "Rows: one for each player and window."),
		define("lossy_row_ratio", "Lossy windows", "ratio", "rows", ratio("lossy_row"),
			"Share of player windows that lost over 2% of their packets."),
		define("clamped_row_ratio", "Clamped windows", "ratio", "rows", ratio("clamped_row"),
			"Share of player windows with a clamped shot."),
		define("players", "Players", "count", "rows", distinct("player_sketch", "row_count"), "Distinct players, estimated."),
		define("players_lossy", "Players with loss", "count", "rows", distinct("lossy_sketch", "lossy_row_base"),
			"Distinct players with a window that lost over 2%, estimated."),
		define("players_clamped", "Players with clamps", "count", "rows", distinct("clamped_sketch", "clamped_row_base"),
			"Distinct players with a clamped shot, estimated."),
	}
}

func shotMetrics() []definition {
	return []definition{
		define("shots", "Shots", "count", "shots", total("shot_count"), "Shots fired."),
		define("hit_ratio", "Hits", "ratio", "shots", ratio("hit"), "Share of shots that hit."),
		define("headshot_ratio", "Headshots", "ratio", "hits", ratio("headshot"), "Share of hits that were headshots."),
	}
}

func ticketMetrics() []definition {
	return []definition{
		define("wait_p50_s", "Wait p50", "s", "tickets", quantile("wait_hist", 0.5),
			"Median time in the queue, whatever the outcome."),
		define("wait_p95_s", "Wait p95", "s", "tickets", quantile("wait_hist", 0.95),
			"Time in the queue that 95% of tickets stay within, whatever the outcome."),
		define("rating_spread_p50", "Rating spread p50", "rating", "tickets", quantile("spread_hist", 0.5),
			"Median rating spread of the match that a ticket got."),
		define("rating_spread_p95", "Rating spread p95", "rating", "tickets", quantile("spread_hist", 0.95),
			"Rating spread that 95% of matched tickets stay within."),
		define("tickets", "Tickets", "count", "tickets", total("ticket_count"), "Tickets finished."),
		define("ticket_abandoned_ratio", "Abandoned tickets", "ratio", "tickets", ratio("abandon"),
			"Share of tickets that were cancelled or expired."),
	}
}

func outcomeMetrics() []definition {
	return []definition{
		define("crashes_per_10k", "Crashes", "per_10k", "matches", shareOfEnded("crashed_count").times(10_000),
			"Crashes for every 10,000 matches ended."),
		define("matches_ended", "Matches ended", "count", "matches", total("ended_count"), "Matches ended, in any way."),
		define("voided_ratio", "Voided matches", "ratio", "matches", shareOfEnded("voided_count"),
			"Share of ended matches that are void."),
	}
}

func define(name, title, unit, samplesOf string, how formula, help string) definition {
	return definition{Metric: Metric{Name: name, Title: title, Unit: unit, Help: help, SamplesOf: samplesOf}, formula: how}
}

func inStream(stream telemetry.Stream, entries []definition) []definition {
	dimensions := dimensionsOf(stream)
	for i := range entries {
		entries[i].Stream, entries[i].Dimensions = stream, slices.Clip(dimensions)
	}
	return entries
}
