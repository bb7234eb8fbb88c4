// Package insert writes packed rows to ClickHouse, once for each token.
//
// ClickHouse drops an insert whose token it has seen, whatever the rows are. So
// a token must always come with the same rows, in the same order.
package insert

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/column"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/tickwatch/tickwatch/telemetry/internal/table"
)

// Settings are those of every insert, and of the bare one that the benchmark compares with.
func Settings() clickhouse.Settings {
	return clickhouse.Settings{
		"async_insert": 0,
		// A view has summed its rows already.
		"optimize_on_insert": 0,
		// However many rows a view makes, they are one block: a retry could split several otherwise.
		"min_insert_block_size_rows_for_materialized_views":  1 << 40,
		"min_insert_block_size_bytes_for_materialized_views": 1 << 40,
		// A backfill may touch every day that a row's time is allowed to lie in.
		"max_partitions_per_insert_block": int(table.MaxAge.Hours()/24) + 3,
	}
}

// Rows inserts so many packed rows, with their rollups. After any error the
// outcome is unknown, and the call may be repeated. The rows are loaded only when
// ClickHouse is ready for them, and let go before they are sent.
func Rows(ctx context.Context, conn driver.Conn, layout table.Table, token string, load func() (packed [][]byte, rows int, err error)) error {
	settings := Settings()
	settings["insert_deduplicate"], settings["insert_deduplication_token"] = 1, token
	settings["deduplicate_blocks_in_dependent_materialized_views"] = 1
	ctx = clickhouse.Context(ctx, clickhouse.WithSettings(settings))
	statement := fmt.Sprintf("INSERT INTO %s (%s)", layout.Stream, strings.Join(columnNames(layout), ", "))
	batch, err := conn.PrepareBatch(ctx, statement)
	if err != nil {
		return fmt.Errorf("insert into %s: %w", layout.Stream, err)
	}
	defer func() { _ = batch.Close() }()
	// One block, never flushed in parts: an insert that is cut off must store
	// nothing under its token.
	if err = fillColumns(layout, batch.Columns(), load); err == nil {
		err = batch.Send()
	}
	if err != nil {
		return fmt.Errorf("insert into %s: %w", layout.Stream, err)
	}
	return nil
}

// filling lets one insert at a time hold its rows in three forms.
var filling sync.Mutex

func fillColumns(layout table.Table, columns []column.Interface, load func() ([][]byte, int, error)) error {
	filling.Lock()
	defer filling.Unlock()
	packed, rows, err := load()
	if err != nil || rows == 0 {
		return err
	}
	chunks, _ := stocks.Get().(*stock)
	defer stocks.Put(chunks)
	defer chunks.takeBack()
	builders, rest := make([]builder, len(layout.Columns)), columns
	for i, own := range layout.Columns {
		var types []string
		for range namesOf(own) {
			types, rest = append(types, string(rest[0].Type())), rest[1:]
		}
		if builders[i], err = newBuilder(own, types, rows, chunks); err != nil {
			return err
		}
	}
	if err := fill(layout, builders, packed, rows); err != nil {
		return err
	}
	var pieces net.Buffers
	for i := range builders {
		pieces = append(pieces, builders[i].native(rows)...)
	}
	native := proto.NewReader(&pieces)
	for _, target := range columns {
		if err := target.Decode(native, rows); err != nil {
			return fmt.Errorf("column %s: %w", target.Name(), err)
		}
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

func columnNames(layout table.Table) (names []string) {
	for _, own := range layout.Columns {
		names = append(names, namesOf(own)...)
	}
	return names
}

func namesOf(own table.Column) []string {
	if own.Kind == table.Histogram {
		return []string{own.Name + "_buckets", own.Name + "_counts"}
	}
	return []string{own.Name}
}
