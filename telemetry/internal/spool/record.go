package spool

import (
	"encoding/binary"
	"hash/crc32"
	"time"
)

// A segment is a run of records, all integers little-endian:
//
//	0   length of the rest  uint32
//	4   CRC-32 of the rest  uint32
//	8   key                 16 bytes
//	24  body digest         16 bytes
//	40  arrival, Unix ms    int64
//	48  rows                uint32
//	52  length of answer    uint32
//	56  answer, then packed rows
const (
	frameBytes  = 8
	headerBytes = 56
)

// encodeHead returns an entry's record up to its packed rows.
func encodeHead(entry Entry) []byte {
	head := make([]byte, frameBytes, headerBytes+len(entry.Answer))
	head = append(append(head, entry.Key[:]...), entry.Body[:]...)
	head = binary.LittleEndian.AppendUint64(head, uint64(entry.At.UnixMilli()))
	head = binary.LittleEndian.AppendUint32(head, uint32(entry.Rows))
	head = binary.LittleEndian.AppendUint32(head, uint32(len(entry.Answer)))
	head = append(head, entry.Answer...)
	binary.LittleEndian.PutUint32(head, uint32(len(head)-frameBytes+len(entry.Packed)))
	binary.LittleEndian.PutUint32(head[4:], crc32.Update(crc32.ChecksumIEEE(head[frameBytes:]), crc32.IEEETable, entry.Packed))
	return head
}

// decodeRecords returns the entries before the first record that is not whole,
// and the number of bytes they take. The entries point into segment.
func decodeRecords(segment []byte) (entries []Entry, intact int) {
	for rest := segment; len(rest) >= headerBytes; rest = segment[intact:] {
		end := frameBytes + int(binary.LittleEndian.Uint32(rest))
		answerEnd := headerBytes + int(binary.LittleEndian.Uint32(rest[52:]))
		if end < answerEnd || end > len(rest) || crc32.ChecksumIEEE(rest[frameBytes:end]) != binary.LittleEndian.Uint32(rest[4:]) {
			break
		}
		entries = append(entries, Entry{
			Key:    Digest(rest[8:24]),
			Body:   Digest(rest[24:40]),
			At:     time.UnixMilli(int64(binary.LittleEndian.Uint64(rest[40:]))),
			Rows:   int(binary.LittleEndian.Uint32(rest[48:])),
			Answer: rest[headerBytes:answerEnd],
			Packed: rest[answerEnd:end],
		})
		intact += end
	}
	return entries, intact
}
