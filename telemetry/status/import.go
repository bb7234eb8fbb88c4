package status

import "time"

// Progress is how far the import of a file has come.
type Progress struct {
	Stream    string `json:"stream" minLength:"1" maxLength:"64"`
	File      string `json:"file" maxLength:"255" doc:"The file's name when it was first imported."`
	Parts     int    `json:"parts" minimum:"1" maximum:"1000000000"`
	PartsDone int    `json:"parts_done" minimum:"0" maximum:"1000000000"`
	Accepted  int64  `json:"accepted" minimum:"0"`
	Rejected  int64  `json:"rejected" minimum:"0"`
}

// Import is the answer of PUT /v1/imports/{id}: the furthest that any attempt came.
type Import struct {
	ID string `json:"id" doc:"A digest of the stream and the file's rows."`
	Progress
	Actor     string    `json:"actor"`
	StartedAt time.Time `json:"started_at"`
	UpdatedAt time.Time `json:"updated_at"`
}

// Done reports whether every part has been acknowledged.
func (p Progress) Done() bool { return p.PartsDone >= p.Parts }

// ImportKeyPrefix starts an Idempotency-Key that a collector never forgets.
const ImportKeyPrefix = "import:"

// Stored is the answer of GET /v1/telemetry/{stream}/stored on a collector.
type Stored struct {
	// Stored says that the rows acknowledged before the call have left the spool.
	Stored bool `json:"stored"`
	// Failure says why inserts are failing, while they are.
	Failure string `json:"failure,omitempty"`
}
