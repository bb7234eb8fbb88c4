// Package insert writes packed rows to ClickHouse, once for each token.
//
// ClickHouse drops an insert whose token it has seen, whatever the rows are. So
// a token must always come with the same rows, in the same order.
package insert

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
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

// Batch is rows that are stored together, under one token.
type Batch struct {
	Layout table.Table
	Token  string
	// Load returns so many packed rows. It may be called again: they are loaded
	// only when they are needed, and let go before they are sent.
	Load func() (packed [][]byte, rows int, err error)
}

// mark is what the batch's rows have in their column "batch".
func (b Batch) mark() uint64 {
	digest := sha256.Sum256([]byte(b.Token))
	return binary.LittleEndian.Uint64(digest[:])
}

// Insert makes the first attempt to store the rows, with their rollups. After
// any error the outcome is unknown, and Ensure must follow.
func (b Batch) Insert(ctx context.Context, conn driver.Conn) error { return b.send(ctx, conn, b.Token) }

func once(token string) clickhouse.Settings {
	settings := Settings()
	settings["insert_deduplicate"], settings["insert_deduplication_token"] = 1, token
	settings["deduplicate_blocks_in_dependent_materialized_views"] = 1
	return settings
}

func (b Batch) send(ctx context.Context, conn driver.Conn, token string) error {
	statement := fmt.Sprintf("INSERT INTO %s (batch, %s)", b.Layout.Stream, strings.Join(columnNames(b.Layout), ", "))
	block, err := conn.PrepareBatch(clickhouse.Context(ctx, clickhouse.WithSettings(once(token))), statement)
	if err != nil {
		return fmt.Errorf("insert into %s: %w", b.Layout.Stream, err)
	}
	defer func() { _ = block.Close() }()
	// One block, never flushed in parts: an insert that is cut off must store
	// nothing under its token.
	if err = b.fillColumns(block.Columns()); err == nil {
		err = block.Send()
	}
	if err != nil {
		return fmt.Errorf("insert into %s: %w", b.Layout.Stream, err)
	}
	return nil
}

// filling lets one insert at a time hold its rows in three forms.
var filling sync.Mutex

func (b Batch) fillColumns(columns []column.Interface) error {
	filling.Lock()
	defer filling.Unlock()
	packed, rows, err := b.Load()
	if err != nil || rows == 0 {
		return err
	}
	chunks, _ := stocks.Get().(*stock)
	defer stocks.Put(chunks)
	defer chunks.takeBack()
	builders, rest := make([]builder, len(b.Layout.Columns)), columns[1:]
	for i, own := range b.Layout.Columns {
		var types []string
		for range namesOf(own) {
			types, rest = append(types, string(rest[0].Type())), rest[1:]
		}
		if builders[i], err = newBuilder(own, types, rows, chunks); err != nil {
			return err
		}
	}
	if err := fill(b.Layout, builders, packed, rows); err != nil {
		return err
	}
	marks := pile{stock: chunks}
	marks.repeat(b.mark(), 8, rows)
	pieces := net.Buffers(marks.chunks())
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
	return errors.Is(err, table.ErrDamaged) || errors.Is(err, errVanishing)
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
