package pipeline

import (
	"context"
	"time"

	"github.com/tickwatch/tickwatch/internal/actor"
	"github.com/tickwatch/tickwatch/internal/fault"
	"github.com/tickwatch/tickwatch/internal/ident"
	"github.com/tickwatch/tickwatch/internal/pg"
	"github.com/tickwatch/tickwatch/telemetry/status"
)

const listedImports = 50

// RecordImport notes an import's progress, and returns the furthest that any
// attempt has come. Progress goes back only while no row has been accepted.
func RecordImport(ctx context.Context, db pg.DB, who actor.Actor, id string, progress status.Progress, now time.Time) (status.Import, error) {
	if err := who.Require(actor.ReportMatches); err != nil {
		return status.Import{}, err
	}
	if err := ident.Check("id", id); err != nil {
		return status.Import{}, err
	}
	if progress.PartsDone > progress.Parts {
		return status.Import{}, fault.AtField("parts_done", "is %d, more than the %d parts", progress.PartsDone, progress.Parts)
	}
	_, err := db.Exec(ctx, `
		INSERT INTO imports AS old VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $9)
		ON CONFLICT (id) DO UPDATE SET parts_done = $6, accepted = $7, rejected = $8, updated_at = $9 WHERE old.parts_done < $6 OR old.accepted = 0`,
		id, progress.Stream, progress.File, who.Name, progress.Parts, progress.PartsDone, progress.Accepted, progress.Rejected, now)
	if err != nil {
		return status.Import{}, err
	}
	return pg.One[status.Import](ctx, db, "import", id, `SELECT * FROM imports WHERE id = $1`, id)
}

// Imports lists the latest imports, newest first.
func Imports(ctx context.Context, db pg.DB) ([]status.Import, error) {
	return pg.Structs[status.Import](ctx, db, `SELECT * FROM imports ORDER BY updated_at DESC LIMIT $1`, listedImports)
}
