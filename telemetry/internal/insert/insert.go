// Package insert writes packed rows to ClickHouse, once for each token.
//
// ClickHouse drops an insert whose token it has seen, whatever the rows are. So
// a token must always come with the same rows, in the same order.
package insert

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/tickwatch/tickwatch/telemetry/internal/table"
)

// Rows inserts packed rows, with their rollups. After any error the outcome is
// unknown, and the call may be repeated.
func Rows(ctx context.Context, conn driver.Conn, layout table.Table, token string, packed []byte) error {
	if len(packed) == 0 {
		return nil
	}
	columns, err := unpackColumns(layout, packed)
	if err != nil {
		return err
	}
	ctx = clickhouse.Context(ctx, clickhouse.WithSettings(clickhouse.Settings{
		"async_insert":               0,
		"insert_deduplicate":         1,
		"insert_deduplication_token": token,
		"deduplicate_blocks_in_dependent_materialized_views": 1,
		// A backfill may touch every day that a row's time is allowed to lie in.
		"max_partitions_per_insert_block": int(table.MaxAge.Hours()/24) + 3,
	}))
	statement := fmt.Sprintf("INSERT INTO %s (%s)", layout.Stream, strings.Join(columnNames(layout), ", "))
	batch, err := conn.PrepareBatch(ctx, statement)
	if err != nil {
		return fmt.Errorf("insert into %s: %w", layout.Stream, err)
	}
	defer func() { _ = batch.Close() }()
	for i, values := range columns {
		if err := batch.Column(i).Append(values); err != nil {
			return fmt.Errorf("insert into %s: %w", layout.Stream, err)
		}
	}
	if err := batch.Send(); err != nil {
		return fmt.Errorf("insert into %s: %w", layout.Stream, err)
	}
	return nil
}

// Poisoned reports whether err blames the rows themselves. Any other failure,
// a missing table or a wrong password included, can be mended without them.
func Poisoned(err error) bool {
	const (
		cannotParseText      = 6
		cannotParseDateTime  = 41
		argumentOutOfBound   = 69
		cannotConvertType    = 70
		incorrectData        = 117
		tooLargeArraySize    = 128
		tooLargeStringSize   = 131
		illegalDivision      = 153
		arraySizesDontMatch  = 190
		valueOutOfRange      = 321
		nullInOrdinaryColumn = 349
		thrownByThrowIf      = 395
		violatedConstraint   = 469
	)
	if exception, ok := errors.AsType[*clickhouse.Exception](err); ok {
		return slices.Contains([]int32{
			cannotParseText, cannotParseDateTime, argumentOutOfBound, cannotConvertType, incorrectData,
			tooLargeArraySize, tooLargeStringSize, illegalDivision, arraySizesDontMatch, valueOutOfRange,
			nullInOrdinaryColumn, thrownByThrowIf, violatedConstraint,
		}, exception.Code)
	}
	return errors.Is(err, table.ErrDamaged)
}

func columnNames(layout table.Table) []string {
	var names []string
	for _, column := range layout.Columns {
		if column.Kind == table.Histogram {
			names = append(names, column.Name+"_buckets", column.Name+"_counts")
		} else {
			names = append(names, column.Name)
		}
	}
	return names
}
