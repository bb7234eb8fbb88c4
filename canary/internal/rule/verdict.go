package rule

// Decision is what a verdict says to do.
type Decision string

// The decisions.
const (
	Hold    Decision = "hold"
	Advance Decision = "advance"
	Halt    Decision = "halt"
)

// Verdict is a decision, and why.
type Verdict struct {
	Decision Decision `json:"verdict"`
	// Reason is a sentence or two with the number and the limit.
	Reason string `json:"reason"`
	// Map is where to halt; empty halts the build.
	Map string `json:"map,omitempty"`
	// Next is the position to store. On a hold it may have more resting maps; on an advance it is the next stage.
	Next Position `json:"-"`
	// Done is an advance out of the last stage.
	Done     bool      `json:"done,omitempty"`
	Waiting  []Wait    `json:"waiting,omitempty"`
	Readings []Reading `json:"readings,omitempty"`
}

// WaitKind is a condition of an advance.
type WaitKind string

// The conditions.
const (
	WaitPilot    WaitKind = "pilot"
	WaitTime     WaitKind = "time"
	WaitData     WaitKind = "data"
	WaitShare    WaitKind = "share"
	WaitUnknown  WaitKind = "unknown_ends"
	WaitMap      WaitKind = "map"
	WaitOverall  WaitKind = "overall"
	WaitDoubt    WaitKind = "doubt"
	WaitMapHalts WaitKind = "halted_map"
)

// Wait is a condition that does not hold yet.
type Wait struct {
	Kind WaitKind `json:"kind"`
	Map  string   `json:"map,omitempty"`
	Text string   `json:"text"`
	// EstimateS is absent where waiting alone will not help, or nothing is being played.
	EstimateS float64 `json:"estimate_s,omitempty"`
}

// Reading is how near one gate is to halting.
type Reading struct {
	Gate string `json:"gate"`
	// Map is empty for the maps pooled.
	Map string `json:"map,omitempty"`
	// Absolute readings compare with a limit, for want of a baseline.
	Absolute bool `json:"absolute,omitempty"`
	// Value is the evidence, always finite. It starts at 1 and halts at Line.
	Value float64 `json:"value"`
	Line  float64 `json:"line"`
}
