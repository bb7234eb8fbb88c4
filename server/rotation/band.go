package rotation

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/tickwatch/tickwatch/internal/actor"
	"github.com/tickwatch/tickwatch/internal/audit"
	"github.com/tickwatch/tickwatch/internal/fault"
	"github.com/tickwatch/tickwatch/internal/ident"
	"github.com/tickwatch/tickwatch/internal/pg"
)

const maxBands = 32

// Band is a range of ratings, from MinRating up to the next band's.
type Band struct {
	Name      string  `json:"name"`
	MinRating float64 `json:"min_rating"`
}

// Bands runs from the lowest to the highest.
type Bands []Band

// Of names a rating's band. The lowest band also takes everything below it.
func (bands Bands) Of(rating float64) string {
	name := ""
	for i, band := range bands {
		if i == 0 || rating >= band.MinRating {
			name = band.Name
		}
	}
	return name
}

// LoadBands reads the rating bands.
func LoadBands(ctx context.Context, db pg.DB) (Bands, error) {
	return pg.Structs[Band](ctx, db, `SELECT * FROM bands ORDER BY min_rating`)
}

func (bands Bands) validate() error {
	if len(bands) == 0 || len(bands) > maxBands {
		return fault.AtField("bands", "must have 1 to %d entries", maxBands)
	}
	for i, band := range bands {
		field := fmt.Sprintf("bands[%d]", i)
		if err := ident.Check(field+".name", band.Name); err != nil {
			return err
		}
		if slices.ContainsFunc(bands[:i], func(b Band) bool { return b.Name == band.Name }) {
			return fault.AtField(field+".name", "%q is used twice", band.Name)
		}
		if i > 0 && band.MinRating <= bands[i-1].MinRating {
			return fault.AtField(field+".min_rating", "must be above the band before it (%g)", bands[i-1].MinRating)
		}
	}
	return nil
}

// SaveBands replaces the rating bands. Stored tickets keep the band they had.
func SaveBands(ctx context.Context, db pg.DB, intent audit.Intent, bands Bands) (audit.ID, error) {
	return audit.Commit(ctx, db, intent, actor.Operate, func(tx pgx.Tx) (*audit.Change, error) {
		if err := bands.validate(); err != nil {
			return nil, err
		}
		if err := pg.Lock(ctx, tx, "bands"); err != nil {
			return nil, err
		}
		former, err := LoadBands(ctx, tx)
		if err != nil || slices.Equal(former, bands) {
			return nil, err
		}
		if _, err := tx.Exec(ctx, `DELETE FROM bands`); err != nil {
			return nil, err
		}
		_, err = tx.Exec(ctx, `INSERT INTO bands SELECT * FROM jsonb_populate_recordset(NULL::bands, $1)`, bands)
		before, _ := json.Marshal(former) // Plain fields always marshal.
		return &audit.Change{Action: "bands.save", Target: "bands:all", Summary: "Changed the rating bands", Detail: map[string]string{"before": string(before)}}, err
	})
}
