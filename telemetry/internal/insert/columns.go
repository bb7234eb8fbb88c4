package insert

import (
	"time"

	"github.com/tickwatch/tickwatch/telemetry/internal/table"
)

// builder gathers one column's values into a slice that the driver takes whole.
type builder interface {
	add(value *table.Value)
	slice() any
}

// unpackColumns returns a slice for each of columnNames.
func unpackColumns(layout table.Table, packed []byte) ([]any, error) {
	builders := make([][]builder, len(layout.Columns))
	for i, column := range layout.Columns {
		builders[i] = newBuilders(column.Kind)
	}
	row := layout.NewRow()
	for len(packed) > 0 {
		var err error
		if packed, err = layout.Unpack(packed, row); err != nil {
			return nil, err
		}
		for i := range row {
			for _, column := range builders[i] {
				column.add(&row[i])
			}
		}
	}
	var columns []any
	for _, group := range builders {
		for _, column := range group {
			columns = append(columns, column.slice())
		}
	}
	return columns, nil
}

func newBuilders(kind table.Kind) []builder {
	asTime := func(v *table.Value) time.Time { return time.UnixMilli(v.Int).UTC() }
	asUint32 := func(v *table.Value) uint32 { return uint32(v.Int) }
	switch kind {
	case table.Time:
		return plain(asTime)
	case table.OptionalTime:
		return nullable(asTime)
	case table.ASN:
		return plain(asUint32)
	case table.Count:
		return nullable(asUint32)
	case table.BigCount:
		return nullable(func(v *table.Value) uint64 { return uint64(v.Int) })
	case table.Step:
		return plain(func(v *table.Value) int8 { return int8(v.Int) })
	case table.Flag:
		return nullable(func(v *table.Value) bool { return v.Int != 0 })
	case table.Amount, table.Number:
		return nullable(func(v *table.Value) float32 { return v.Float })
	case table.Amounts:
		return plain(func(v *table.Value) map[string]float32 { return v.Amounts })
	case table.Histogram:
		return append(
			plain(eachBucket(func(b table.Bucket) int16 { return b.Index })),
			plain(eachBucket(func(b table.Bucket) uint64 { return b.Count }))...)
	default:
		return plain(reusedText())
	}
}

// reusedText shares one string among neighbouring rows, which mostly agree.
func reusedText() func(*table.Value) string {
	var last string
	return func(v *table.Value) string {
		if last != string(v.Text) {
			last = string(v.Text)
		}
		return last
	}
}

func eachBucket[T any](part func(table.Bucket) T) func(*table.Value) []T {
	return func(v *table.Value) []T {
		parts := make([]T, len(v.Buckets))
		for i, bucket := range v.Buckets {
			parts[i] = part(bucket)
		}
		return parts
	}
}

type plainBuilder[T any] struct {
	convert func(*table.Value) T
	values  []T
}

func plain[T any](convert func(*table.Value) T) []builder {
	return []builder{&plainBuilder[T]{convert: convert}}
}

func (b *plainBuilder[T]) add(value *table.Value) { b.values = append(b.values, b.convert(value)) }

func (b *plainBuilder[T]) slice() any { return b.values }

type nullableBuilder[T any] struct {
	plainBuilder[T]
	known []bool
}

func nullable[T any](convert func(*table.Value) T) []builder {
	return []builder{&nullableBuilder[T]{plainBuilder: plainBuilder[T]{convert: convert}}}
}

func (b *nullableBuilder[T]) add(value *table.Value) {
	b.plainBuilder.add(value)
	b.known = append(b.known, value.Known)
}

func (b *nullableBuilder[T]) slice() any {
	pointers := make([]*T, len(b.values))
	for i, known := range b.known {
		if known {
			pointers[i] = &b.values[i]
		}
	}
	return pointers
}
