package metrics

func eventMetrics() []definition {
	return []definition{
		define("allocation_p99_ms", "Allocation p99", "ms", "allocations", quantile("allocation_ms_hist", 0.99),
			"Time from request to answer that 99% of successful allocations stay within."),
		define("allocation_failed_ratio", "Failed allocations", "ratio", "allocations", ratio("allocation_failed"),
			"Share of attempts to allocate that found no Ready server, or met an error."),
		define("proposal_rejected_ratio", "Rejected proposals", "ratio", "proposals", ratio("proposal_rejected"),
			"Share of proposed matches that were withdrawn or declined."),
		define("time_to_ready_p95_s", "Time to Ready p95", "s", "starts", quantile("ready_s_hist", 0.95),
			"Time from launch to Ready that 95% of successful starts stay within."),
		define("start_failed_ratio", "Failed starts", "ratio", "starts", ratio("start_failed"),
			"Share of game servers that never became Ready."),
		define("result_delay_p95_s", "Result delay p95", "s", "results", quantile("result_s_hist", 0.95),
			"Time from a match's end within which 95% of results are applied and rated."),
		define("join_failed_ratio", "Failed joins", "ratio", "players", ratio("join_failed"),
			"Share of rostered players who did not connect."),
		define("disconnect_ratio", "Disconnects", "ratio", "players", ratio("disconnect"),
			"Share of players who dropped before their match's end, even if they came back."),
	}
}
