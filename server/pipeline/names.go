package pipeline

import (
	"context"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/tickwatch/tickwatch/internal/pg"
)

// ASNames returns the names that collectors' ASN files give to networks. One
// that no file names has no entry.
func ASNames(ctx context.Context, db pg.DB, asns []uint32) (map[uint32]string, error) {
	type named struct {
		ASN  uint32
		Name string
	}
	found, err := pg.Structs[named](ctx, db, `SELECT asn, name FROM as_names WHERE asn = ANY($1::bigint[])`, asns)
	names := make(map[uint32]string, len(found))
	for _, network := range found {
		names[network.ASN] = network.Name
	}
	return names, err
}

func queueNames(batch *pgx.Batch, names map[uint32]string) {
	if len(names) == 0 {
		return
	}
	// In order, so that collectors that report the same networks cannot deadlock.
	asns := slices.Sorted(maps.Keys(names))
	texts := make([]string, len(asns))
	for i, asn := range asns {
		texts[i] = names[asn]
	}
	batch.Queue(`
		INSERT INTO as_names AS old SELECT asn, left(name, 128) FROM unnest($1::bigint[], $2::text[]) AS given (asn, name)
		ON CONFLICT (asn) DO UPDATE SET name = excluded.name WHERE old.name <> excluded.name`, asns, texts)
}
