package alerts

import (
	"slices"
	"strings"
	"time"

	"github.com/tickwatch/tickwatch/server/network"
	"github.com/tickwatch/tickwatch/server/objective"
	"github.com/tickwatch/tickwatch/telemetry/metrics"
)

const (
	often       = 10 * time.Second
	seldom      = 30 * time.Second
	missingData = "missing_data"
)

func catalogue() []Rule {
	return slices.Concat(buildRules(), networkRules(), matchmakingRules(), playerRules(), capacityRules(), fleetRules(), pipelineRules(), anticheatRules(), accessRules())
}

func on(severity Severity, limit float64, forS int) Settings {
	return Settings{Enabled: true, Severity: severity, Limit: limit, ForS: forS}
}

// measured watches a metric of the catalogue, grouped by its first dimension.
func measured(name, title, metric string, minSamples uint64, settings Settings, help string, by ...string) Rule {
	known, _ := metrics.Lookup(metric)
	return Rule{
		Name: name, Title: title, Help: help, Unit: known.Unit, Settings: settings,
		Labels: by, check: checkMetric, measure: measure{metric, known.Stream, by, minSamples},
		every: time.Minute, clearFor: 2*time.Minute - jitter, groupBy: by[0],
	}
}

func ofFrames(name, title, metric string, settings Settings, help string) Rule {
	rule := measured(name, title, metric, 5000, settings, help, "build", "map")
	rule.check = checkFrames
	return rule
}

func buildRules() []Rule {
	return []Rule{
		{
			Name: "crashes", Title: "Crashes", Unit: "per_10k", Settings: on(Critical, objective.CrashesPer10K, 0),
			Help:   "Crashes among the matches in play in the last 15 minutes, by build and map, beyond what chance explains.",
			Labels: []string{"build", "map"}, check: checkCrashes, every: seldom, clearFor: time.Minute, groupBy: "build",
		},
		ofFrames("frame_overruns", "Frames over budget", "frame_overrun_ratio", on(Warning, objective.Of("frame_overrun_ratio").Limit, 120),
			"Frames over their budget, by build and map. 1% is the same as a p99 at the budget."),
		ofFrames("frame_time", "Frame time", "frame_time_p99_ms", on(Critical, 15, 60),
			"Frame time p99 by build and map, whatever the budget. 15.6 ms is a whole tick at 64 Hz."),
		{
			Name: "against_halt", Title: "Match against a halt", Settings: on(Critical, 0, 0),
			Help:   "Another matchmaker has started a match on a halted build in the last 5 minutes.",
			Labels: []string{"build", "map"}, check: checkAgainstHalt, every: often, groupBy: "build",
		},
	}
}

func networkRules() (rules []Rule) {
	for _, symptom := range network.Symptoms() {
		severity := Warning
		if symptom == network.Loss || symptom == network.Clamps {
			severity = Critical
		}
		title := strings.ToUpper(symptom.Title()[:1]) + symptom.Title()[1:]
		rules = append(rules, Rule{
			Name: networkPrefix + string(symptom), Title: title, Unit: symptom.Unit(), Settings: on(severity, network.DefaultLimits()[symptom], 30),
			Help:   title + " over the limit and well over the usual, laid to an ISP, a region, a node or a build.",
			Labels: []string{"region", "asn", "node", "build", "cause"}, check: checkNetwork(symptom), every: often, clearFor: 90 * time.Second, groupBy: "region",
		})
	}
	return rules
}

func matchmakingRules() []Rule {
	return []Rule{
		banded("median_wait", "Long median waits", "wait_p50_s", 50, "Wait p50"),
		banded("wait", "Long waits", "wait_p95_s", 50, "Wait p95"),
		banded("rating_spread", "Wide matches", "rating_spread_p95", 50, "Rating spread p95"),
		banded("ticket_churn", "Abandoned tickets", "ticket_abandoned_ratio", 100, "Tickets that were cancelled or expired"),
		{
			Name: "matchmaking_drift", Title: "Matchmaking drift", Unit: "ratio", Settings: on(Warning, 0.5, 600),
			Help:   "Growth of a band's wait p95 or spread p95 over 30 minutes, against the same time a week ago or else a day ago.",
			Labels: []string{"mode", "band", "metric"}, check: checkDrift, every: 2 * time.Minute, clearFor: 4*time.Minute - jitter, groupBy: "mode",
		},
		{
			Name: "schedule_not_followed", Title: "Schedule not followed", Unit: "ratio", Settings: on(Warning, 0.1, 120),
			Help:   "Matched tickets that report another schedule version than the one in force, in a mode whose schedule was set here.",
			Labels: []string{"mode"}, check: checkFollowing, every: time.Minute, clearFor: time.Minute - jitter,
		},
		{
			Name: "trial_blind", Title: "Trial cannot be judged", Settings: on(Warning, 0, 120),
			Help:   "A schedule's trial gets no tickets, or its matchmaker does not follow the blocks.",
			Labels: []string{"mode", "trial"}, check: checkTrials, every: seldom, clearFor: time.Minute,
		},
		measured("rejected_proposals", "Rejected proposals", "proposal_rejected_ratio", 50, on(Warning, 0.1, 120), "Proposed matches that were withdrawn or declined, by mode.", "mode"),
		{
			Name: "matchmaker_stalled", Title: "Stalled matchmaker", Unit: "s", Settings: on(Critical, 120, 0),
			Help:   "Time without a new match, in a mode where players for two matches wait.",
			Labels: []string{"mode"}, check: checkStalled, every: seldom,
		},
	}
}

func playerRules() []Rule {
	return []Rule{
		{
			Name: "players_below_forecast", Title: "Players below forecast", Unit: "ratio", Below: true, Settings: on(Critical, 0.5, 120),
			Help:   "Players in a match, by platform, against the same time a week ago or, in the first week, a day ago.",
			Labels: []string{"platform"}, check: checkForecast, every: time.Minute, clearFor: 2 * time.Minute,
		},
		measured("failed_joins", "Failed joins", "join_failed_ratio", 100, on(Critical, 0.05, 60),
			"Players who never reached their match, by platform and client version.", "platform", "client_version"),
		measured("disconnects", "Disconnects", "disconnect_ratio", 100, on(Warning, 0.1, 120),
			"Players who dropped before the end, by platform and client version.", "platform", "client_version"),
	}
}

func fleetRules() []Rule {
	return []Rule{
		measured("time_to_ready", "Slow server starts", "time_to_ready_p95_s", 5, on(Warning, 120, 120), "Time to Ready p95, by build and region.", "build", "region"),
		measured("failed_starts", "Failed server starts", "start_failed_ratio", 5, on(Critical, 0.1, 60), "Servers that never became Ready, by build and region.", "build", "region"),
		measured("allocation_latency", "Slow allocations", "allocation_p99_ms", 50, on(Warning, 2000, 120), "Allocation time p99, by region.", "region"),
		measured("allocation_failures", "Failed allocations", "allocation_failed_ratio", 100, on(Critical, 0.25, 120), "Allocations that found no server or failed, by region.", "region"),
		{
			Name: "matches_terminated", Title: "Matches lost with a node", Unit: "count", Settings: on(Critical, 0, 0),
			Help:   "Matches that their node took down in the last 5 minutes. No build is blamed for them.",
			Labels: []string{"region", "node"}, check: checkTerminated, every: seldom, groupBy: "region",
		},
		measured("voided_matches", "Voided matches", "voided_ratio", 200, on(Warning, 0.02, 120), "Ended matches that are void, by region.", "region"),
		{
			Name: "results_pending", Title: "Results pending", Unit: "count", Settings: on(Critical, 50, 60),
			Help:   "Results that wait on the nodes' disks, by region.",
			Labels: []string{"region"}, check: checkResultsPending, every: often, clearFor: seldom,
		},
		measured("result_delay", "Late ratings", "result_delay_p95_s", 20, on(Warning, 60, 60), "Time from a match's end to its rating, p95, by region.", "region"),
	}
}

func pipelineRules() []Rule {
	return []Rule{
		{
			Name: missingData, Title: "Missing data", Unit: "s", Settings: on(Critical, 120, 0),
			Help:   "Time without frames from a region where matches are played, or without network rows from one that has sent them this week.",
			Labels: []string{"stream", "region"}, check: checkMissingData, every: seldom, groupBy: "stream",
		},
		{
			Name: "clickhouse_down", Title: "ClickHouse is down", Settings: on(Critical, 0, 30),
			Help:  "ClickHouse does not answer, so the rules that read it cannot judge.",
			check: checkClickHouse, every: often,
		},
		{
			Name: "rules_blind", Title: "Rules cannot judge", Settings: on(Critical, 0, 120),
			Help:  "Rules fail for another cause, such as queries that run out of time or memory.",
			check: checkBlind, every: seldom, clearFor: time.Minute,
		},
		{
			Name: "collector", Title: "Collector trouble", Settings: on(Warning, 0, 60),
			Help:   "A collector is silent, behind, nearly full, unable to insert or holding results.",
			Labels: []string{"collector"}, check: checkCollectors, every: often, clearFor: seldom,
		},
		{
			Name: "rejected_rows", Title: "Rejected rows", Unit: "ratio", Settings: on(Warning, 0.01, 120),
			Help:   "Rows that a collector rejected in the last 5 minutes.",
			Labels: []string{"collector"}, check: checkRejects, every: seldom, clearFor: time.Minute,
		},
	}
}
