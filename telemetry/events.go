package telemetry

// The values of EventRow.Kind.
const (
	// EventAllocation lasts from a request for a match to its answer.
	EventAllocation = "allocation"
	// EventProposal is a match that a matchmaker proposed.
	EventProposal = "proposal"
	// EventStart lasts from a game server's launch until it is Ready.
	EventStart = "start"
	// EventResult lasts from a match's end until its result is applied and rated.
	EventResult = "result"
	// EventJoin lasts from a server getting its match until a rostered player connects.
	EventJoin = "join"
	// EventSession lasts from a player's joining to their first drop, or the match's end.
	EventSession = "session"
)

// The values of EventRow.Outcome. Any but EventOK is a failure.
const (
	EventOK        = "ok"
	EventFailed    = "failed"
	EventNoServer  = "no_server"
	EventWithdrawn = "withdrawn"
	EventDeclined  = "declined"
	EventDropped   = "dropped"
)

// EventRow is one thing that happened in the fleet. Its Match is optional.
type EventRow struct {
	Origin
	Kind          string  `json:"kind"`
	Outcome       string  `json:"outcome"`
	DurationMS    float64 `json:"duration_ms"`
	Platform      string  `json:"platform,omitzero"`
	ClientVersion string  `json:"client_version,omitzero"`
}
