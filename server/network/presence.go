package network

import (
	"context"
	"slices"
	"time"
)

// readServers gives the Window's nodes or builds, and marks those that came or
// went during it. They missed whatever befell the others meanwhile.
func (d *Detector) readServers(ctx context.Context, by string, limits map[Symptom]float64, to time.Time) ([]cell, error) {
	from := to.Add(-Window)
	cells, err := d.read(ctx, by, from, to)
	if err != nil || len(cells) < 2 || !slices.ContainsFunc(cells, func(c cell) bool { return c.reaches(limits) }) {
		return cells, err
	}
	for _, edge := range []time.Time{from, to.Add(-bucket)} {
		then, err := d.read(ctx, by, edge, edge.Add(bucket))
		if err != nil {
			return nil, err
		}
		present, heard := map[Place]bool{}, map[string]bool{}
		for i := range then {
			present[then[i].Place], heard[then[i].Region] = true, true
		}
		for i := range cells {
			if heard[cells[i].Region] && !present[cells[i].Place] {
				cells[i].partial = true
			}
		}
	}
	return cells, nil
}

func (rs readings) reaches(limits map[Symptom]float64) bool {
	for i, symptom := range Symptoms() {
		if limit, judged := limits[symptom]; judged && rs[i].samples > 0 && rs[i].value >= limit {
			return true
		}
	}
	return false
}
