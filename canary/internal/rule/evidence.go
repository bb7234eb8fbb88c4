package rule

// Evidence is everything known of one rollout, over all its stages.
type Evidence struct {
	Maps []MapEvidence `json:"maps"`
	// Stale says why the gates' measurements cannot be trusted now, if they cannot.
	Stale string `json:"stale,omitempty"`
	// MatchesPerS is the recent rate of starts on both builds, for estimates. Nothing advances while it is 0.
	MatchesPerS float64 `json:"matches_per_s"`
}

// MapEvidence is both builds on one map.
type MapEvidence struct {
	Map string `json:"map"`
	// Halted is by anyone, and HaltedByRule by this rollout's verdict.
	Halted       bool `json:"halted,omitempty"`
	HaltedByRule bool `json:"halted_by_rule,omitempty"`
	// Waived maps can still halt, but need no evidence of their own for an advance.
	Waived   bool  `json:"waived,omitempty"`
	Canary   Tally `json:"canary"`
	Baseline Tally `json:"baseline"`
	Draws    Draws `json:"draws"`
	// Events has one count for each independent crash, and for each match past a gate's limit.
	Events []Event `json:"events,omitempty"`
}

// Tally counts one build's matches. Excluded windows are already left out.
type Tally struct {
	// Started and Crashed count matches of any age.
	Started int `json:"started"`
	Crashed int `json:"crashed"`
	// Alone is the started matches that no baseline could have had: at 100%, or with new clients.
	Alone int `json:"alone,omitempty"`
	// Finished started a full lifetime ago and completed or crashed. A match lost with its node is in no count below.
	Finished        int `json:"finished"`
	FinishedCrashed int `json:"finished_crashed"`
	// Unknown started as long ago, should have ended, and has no known end.
	Unknown  int                 `json:"unknown"`
	Measured map[string]Measured `json:"measured,omitempty"`
}

// Measured counts the completed matches that had data for a gate.
type Measured struct {
	Matches int `json:"matches"`
	Past    int `json:"past"`
	Alone   int `json:"alone,omitempty"`
}

// Draws compares the builds that matches got with the shares s that they carry.
type Draws struct {
	Canary int `json:"canary"`
	// Expected is the sum of s, and Variance that of s(1 − s).
	Expected float64 `json:"expected"`
	Variance float64 `json:"variance"`
}

// Event is some equal events.
type Event struct {
	// Gate is Crashes or a gate's metric.
	Gate   string `json:"gate"`
	Canary bool   `json:"canary"`
	// Share is the chance that the match had of being the canary's. It may be 0 or 1.
	Share float64 `json:"share"`
	// Alone events are judged against absolute limits.
	Alone bool `json:"alone,omitempty"`
	// Finished says that the match started a full lifetime ago.
	Finished bool `json:"finished,omitempty"`
	Count    int  `json:"count"`
}
