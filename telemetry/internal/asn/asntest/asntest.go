// Package asntest writes the smallest mmdb file: one record, for 0.0.0.0/1.
package asntest

import (
	"encoding/binary"
	"os"
	"slices"
	"testing"
)

// Write puts Bytes at path, and returns path.
func Write(t testing.TB, path string, record map[string]any) string {
	t.Helper()
	if err := os.WriteFile(path, Bytes(record), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// Bytes takes a record of short strings and uint32s.
func Bytes(record map[string]any) []byte {
	const nodes, separator = 1, 16
	tree := []byte{0, 0, nodes + separator, 0, 0, nodes}
	return slices.Concat(tree, make([]byte, separator), encode(record), []byte("\xab\xcd\xefMaxMind.com"), encode(map[string]any{
		"binary_format_major_version": uint32(2), "node_count": uint32(nodes), "record_size": uint32(24), "ip_version": uint32(4),
		"database_type": "Test", "build_epoch": uint32(1772366400),
	}))
}

func encode(value any) []byte {
	const text, number, object, longLength = 2 << 5, 6 << 5, 7 << 5, 29
	switch value := value.(type) {
	case string:
		if len(value) >= longLength {
			return append([]byte{text | longLength, byte(len(value) - longLength)}, value...)
		}
		return append([]byte{text | byte(len(value))}, value...)
	case uint32:
		return binary.BigEndian.AppendUint32([]byte{number | 4}, value)
	case map[string]any:
		out := []byte{object | byte(len(value))}
		for name, member := range value {
			out = slices.Concat(out, encode(name), encode(member))
		}
		return out
	}
	panic("an mmdb test record holds only strings and uint32s")
}
