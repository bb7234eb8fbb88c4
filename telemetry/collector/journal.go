package collector

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/tickwatch/tickwatch/telemetry/status"
)

// maxReasons leaves room in a report for an "other" of each kind.
const maxReasons = 100

// journal counts by the minute what the control plane has yet to hear. It keeps
// an hour, so that an outage there leaves no gap.
type journal struct {
	// news is signalled by what an operator should not have to wait for.
	news chan struct{}

	mu      sync.Mutex
	minutes []status.Minute
}

func newJournal() *journal { return &journal{news: make(chan struct{}, 1)} }

// note changes the current minute. A clock that is set back stays in the last one.
func (j *journal) note(now time.Time, change func(*status.Minute)) {
	j.mu.Lock()
	defer j.mu.Unlock()
	start := now.UTC().Truncate(time.Minute)
	if len(j.minutes) == 0 || start.After(j.minutes[len(j.minutes)-1].Start) {
		j.minutes = append(j.minutes[max(len(j.minutes)+1-status.MaxMinutes, 0):], status.Minute{Start: start})
	}
	change(&j.minutes[len(j.minutes)-1])
}

func (j *journal) find(now time.Time, findings ...status.Finding) {
	j.note(now, func(minute *status.Minute) {
		for _, found := range findings {
			same := func(f status.Finding) bool {
				return f.Kind == found.Kind && f.Stream == found.Stream && f.Reason == found.Reason
			}
			if len(minute.Findings) >= maxReasons && !slices.ContainsFunc(minute.Findings, same) {
				found.Stream, found.Reason = "", "other"
			}
			if at := slices.IndexFunc(minute.Findings, same); at >= 0 {
				minute.Findings[at].Count += found.Count
				continue
			}
			found.Message, found.Sample = fmt.Sprintf("%.500s", found.Message), fmt.Sprintf("%.1000s", found.Sample)
			minute.Findings = append(minute.Findings, found)
			signal(j.news)
		}
	})
}

// unheard returns the oldest minutes that fit in a report, and whether that is all.
func (j *journal) unheard() (minutes []status.Minute, all bool) {
	const maxTextBytes = 100 << 10 // JSON may make six bytes of each, and the API takes 1 MiB.
	j.mu.Lock()
	defer j.mu.Unlock()
	bytes := 0
	for i, minute := range j.minutes {
		for _, found := range minute.Findings {
			bytes += 64 + len(found.Message) + len(found.Sample)
		}
		if i > 0 && bytes > maxTextBytes {
			return minutes, false
		}
		minute.Findings = slices.Clone(minute.Findings)
		minutes = append(minutes, minute)
	}
	return minutes, true
}

// forget drops the minutes before a time, which can no longer change.
func (j *journal) forget(before time.Time) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.minutes = slices.DeleteFunc(j.minutes, func(minute status.Minute) bool { return minute.Start.Before(before) })
}
