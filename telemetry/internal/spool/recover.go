package spool

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// recover queues the segments that an earlier run left, oldest first.
func (l *Log) recover() error {
	files, err := os.ReadDir(l.config.Dir)
	if err != nil {
		return err
	}
	for _, file := range files {
		suffix := filepath.Ext(file.Name())
		if suffix != openSuffix && suffix != sealedSuffix {
			continue
		}
		info, err := file.Info()
		if err != nil {
			return err
		}
		segment := Segment{ID: strings.TrimSuffix(file.Name(), suffix), bytes: info.Size(), since: info.ModTime()}
		digits, _, _ := strings.Cut(segment.ID, "-")
		if sequence, err := strconv.ParseUint(digits, 10, 64); err == nil {
			l.sequence = max(l.sequence, sequence)
		}
		if suffix == sealedSuffix {
			l.sealed = append(l.sealed, segment)
		} else if err := l.sealLeftover(segment); err != nil {
			return err
		}
	}
	for _, segment := range l.sealed {
		l.config.Quota.used.Add(segment.bytes)
	}
	return l.countQuarantine()
}

// sealLeftover seals a segment that was open at a crash, less its torn tail. A
// record is acknowledged only once it is whole, so the tail never was.
func (l *Log) sealLeftover(segment Segment) error {
	raw, err := os.ReadFile(l.path(segment.ID, openSuffix))
	if err != nil {
		return err
	}
	entries, intact := decodeRecords(raw)
	if intact < len(raw) {
		l.config.Log.Warn("cutting an unfinished write off the spool", "segment", segment.ID, "bytes", len(raw)-intact)
	}
	file, err := os.OpenFile(l.path(segment.ID, openSuffix), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	segment.bytes = int64(intact)
	// Spoiled also makes it sync, which the last whole records may still need.
	l.open = &openSegment{Segment: segment, file: file, keys: map[Digest]keyRecord{}, spoiled: true}
	for _, entry := range entries {
		remember(l.open.keys, entry)
	}
	if err := l.sealOpen(); err != nil {
		return errors.Join(err, file.Close())
	}
	return nil
}

func (l *Log) countQuarantine() error {
	files, err := os.ReadDir(filepath.Join(l.config.Dir, quarantineDir))
	for _, file := range files {
		if info, err := file.Info(); err == nil {
			l.config.Quota.used.Add(info.Size())
			l.quarantined++
		}
	}
	return err
}
