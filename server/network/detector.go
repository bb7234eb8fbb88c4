package network

import (
	"context"
	"maps"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tickwatch/tickwatch/telemetry/metrics"
)

const (
	// Window is how much of the latest telemetry is judged.
	Window = time.Minute
	// bucket is that of the finest rollup.
	bucket = 10 * time.Second
	// rememberFor is how long a trouble keeps its baseline and its lower bar after it was last seen.
	rememberFor = 10 * time.Minute
)

// Detector finds troubles. It keeps the week's baseline for the hour, and the
// troubles that are going on, so use one for the life of the process.
type Detector struct {
	read source

	mu       sync.Mutex
	week     week
	weekHour time.Time
	ongoing  ongoing
	lastSeen map[troubleKey]time.Time
}

// NewDetector returns a detector that reads the network stream.
func NewDetector(reader *metrics.Reader) *Detector { return newDetector(fromReader(reader)) }

func newDetector(read source) *Detector {
	return &Detector{read: read, ongoing: ongoing{}, lastSeen: map[troubleKey]time.Time{}}
}

// Troubles judges the last Window, and lists the worst first, by players hurt. A limit
// is the least value that can be trouble, and a symptom without one is not judged.
func (d *Detector) Troubles(ctx context.Context, limits map[Symptom]float64, now time.Time) ([]Trouble, error) {
	if len(limits) == 0 {
		return nil, nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	s, err := d.look(ctx, now)
	if err != nil {
		return nil, err
	}
	troubles := judge(s, limits, d.ongoing)
	d.remember(troubles, now)
	return troubles, nil
}

func (d *Detector) look(ctx context.Context, now time.Time) (s scene, err error) {
	to := now.Truncate(bucket)
	group, together := errgroup.WithContext(ctx)
	for by, cells := range map[string]*[]cell{"asn": &s.isps, "node": &s.nodes, "build": &s.builds} {
		group.Go(func() (err error) {
			*cells, err = d.read(together, by, to.Add(-Window), to)
			return err
		})
	}
	if err := group.Wait(); err != nil || len(s.isps) == 0 {
		return s, err
	}
	if hour := now.Truncate(time.Hour); !hour.Equal(d.weekHour) {
		days := make([][]cell, weekDays)
		for i := range days {
			from := hour.Add(-time.Duration(i+1) * 24 * time.Hour)
			if days[i], err = d.read(ctx, "asn", from, from.Add(time.Hour)); err != nil {
				return s, err
			}
		}
		d.week, d.weekHour = weekOf(days), hour
	}
	s.week = d.week
	return s, nil
}

func (d *Detector) remember(troubles []Trouble, now time.Time) {
	for _, t := range troubles {
		places := []Place{t.Place()}
		for _, region := range t.regions {
			places = append(places, Place{Region: region, Build: t.Build})
		}
		for _, place := range places {
			key := troubleKey{t.Symptom, place}
			d.ongoing[key], d.lastSeen[key] = t.week, now
		}
	}
	maps.DeleteFunc(d.lastSeen, func(key troubleKey, seen time.Time) bool {
		over := now.Sub(seen) > rememberFor
		if over {
			delete(d.ongoing, key)
		}
		return over
	})
}
