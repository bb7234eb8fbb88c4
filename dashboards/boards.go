package dashboards

import "github.com/tickwatch/tickwatch/telemetry"

// board is a dashboard. Its name is in its uid, which people's links hold: do not change it.
type board struct {
	name, title, about string
	// filters are the dimensions that get a variable, with the values seen in stream.
	filters []string
	stream  telemetry.Stream
	// scraped boards have Prometheus panels too.
	scraped  bool
	sections []section
}

type section struct {
	title  string
	panels []view
}

func boards() []board {
	return []board{fleetBoard(), buildsBoard(), networkBoard(), matchmakingBoard(), pipelineBoard()}
}

func fleetBoard() board {
	return board{
		name: "fleet", title: "Fleet", about: "Whether matches get a server, run well and end with a result.",
		filters: []string{"region", "build"}, stream: telemetry.Frames,
		sections: []section{
			{"Matches", []view{
				series("matches_ended", "region"), series("voided_ratio", "region"),
				series("crashes_per_10k", "region"), series("result_delay_p95_s", "region"),
			}},
			{"Servers", []view{
				series("allocation_p99_ms", "region"), series("allocation_failed_ratio", "region"),
				series("time_to_ready_p95_s", "region"), series("start_failed_ratio", "region"),
			}},
			{"Nodes", []view{series("frame_lateness_p99_ms", "region"), ranking("frame_lateness_p99_ms", "region", "node")}},
			{"Players", []view{
				series("join_failed_ratio", "platform"), ranking("join_failed_ratio", "platform", "client_version"),
				series("disconnect_ratio", "platform"), ranking("disconnect_ratio", "platform", "client_version"),
			}},
		},
	}
}

func buildsBoard() board {
	return board{
		name: "builds", title: "Builds", about: "Frame time, crashes and cost of each build, and the maps where it does worst.",
		filters: []string{"build", "map", "region"}, stream: telemetry.Frames,
		sections: []section{
			{"Frames", []view{
				series("frame_time_p99_ms", "build"), ranking("frame_time_p99_ms", "build", "map"),
				series("frame_overrun_ratio", "build"), ranking("frame_overrun_ratio", "build", "map"),
				series("frame_time_p50_ms", "build"), series("frame_budget_ms", "mode"),
			}},
			{"Stability", []view{
				series("crashes_per_10k", "build"), ranking("crashes_per_10k", "build", "map"),
				series("start_failed_ratio", "build"), series("disconnect_ratio", "build"),
			}},
			{"Cost", []view{series("cores_per_1k_players", "build"), series("egress_per_player", "build")}},
			{"Shots", []view{series("hit_ratio", "build"), series("headshot_ratio", "build")}},
		},
	}
}

func networkBoard() board {
	return board{
		name: "network", title: "Network", about: "Loss, latency and their effects on play, by region and ISP.",
		filters: []string{"region", "asn"}, stream: telemetry.Network,
		sections: []section{
			{"Loss", []view{
				series("loss_ratio", "region"), ranking("players_lossy", "region", "asn"),
				series("loss_up_ratio", "region", "asn"), series("loss_down_ratio", "region", "asn"),
			}},
			{"Latency", []view{
				series("rtt_p95_ms", "region"), ranking("rtt_p95_ms", "region", "asn"),
				series("rtt_p50_ms", "region"), series("jitter_ms", "region"),
			}},
			{"Effects on play", []view{
				series("rewind_clamped_ratio", "region"), ranking("players_clamped", "region", "asn"),
				series("late_input_ratio", "region"), series("corrections_per_1k", "region"),
			}},
			{"If it is not an ISP", []view{ranking("loss_ratio", "region", "node"), series("loss_ratio", "build")}},
		},
	}
}

func matchmakingBoard() board {
	return board{
		name: "matchmaking", title: "Matchmaking", about: "Wait and fairness for each rating band, since an average hides the top and the bottom.",
		filters: []string{"mode", "band", "region"}, stream: telemetry.Tickets,
		sections: []section{
			{"Wait", []view{series("wait_p50_s", "mode", "band"), series("wait_p95_s", "mode", "band")}},
			{"Fairness", []view{series("rating_spread_p95", "mode", "band"), ranking("rating_spread_p95", "mode", "band", "schedule_version")}},
			{"Churn", []view{
				series("tickets", "outcome"), series("ticket_abandoned_ratio", "mode", "band"),
				series("proposal_rejected_ratio", "mode"), series("allocation_failed_ratio", "mode"),
			}},
		},
	}
}
