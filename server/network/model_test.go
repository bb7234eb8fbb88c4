package network

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"time"
)

// crowd is some players who share a region, an ISP, a node and a build, and measure alike.
type crowd struct {
	Place
	players                       float64
	loss, rtt, clamps, late, corr float64
}

const rowsPerPlayer, packetsPerPlayer, shotsPerPlayer = 6, 7680, 7

func (c crowd) readings() readings {
	of := func(value, samples, badRows, hurt float64) reading {
		return reading{value: value, samples: samples * c.players, players: c.players, rows: rowsPerPlayer * c.players, badRows: badRows, hurt: hurt * c.players, low: 0.8 * value}
	}
	lossy := 0.0
	if c.loss > 0.02 {
		lossy = 1
	}
	return readings{
		of(c.loss, packetsPerPlayer, lossy, lossy), of(c.rtt, rowsPerPlayer, 0, 0),
		of(c.clamps, shotsPerPlayer, 0.7*c.clamps, 1-math.Pow(1-0.7*c.clamps, rowsPerPlayer)),
		of(c.late, packetsPerPlayer/2, 0, 0), of(c.corr, packetsPerPlayer/2, 0, 0),
	}
}

// aggregate sums crowds as the rollups do.
func aggregate(crowds []crowd, by string) (cells []cell) {
	parts := map[Place][]readings{}
	for _, c := range crowds {
		place := Place{Region: c.Region}
		switch by {
		case "asn":
			place.ASN = c.ASN
		case "node":
			place.Node = c.Node
		default:
			place.Build = c.Build
		}
		if parts[place] == nil {
			cells = append(cells, cell{Place: place})
		}
		parts[place] = append(parts[place], c.readings())
	}
	for i := range cells {
		for s, symptom := range Symptoms() {
			var all []reading
			for _, part := range parts[cells[i].Place] {
				all = append(all, part[s])
			}
			cells[i].readings[s] = symptom.traits().pool(all)
		}
	}
	return cells
}

// quietWorld is a fleet in which nothing goes wrong, though much looks as if it might.
type quietWorld struct {
	random *rand.Rand
	routes []quietRoute
	// born is when its telemetry begins.
	born time.Time
	// hours keeps what was drawn for an hour.
	hours map[time.Time][]cell
	// spoil, if set, changes a route's usual loss.
	spoil func(Place, time.Time) float64
}

// quietRoute is one ISP's players in one region, at the daily peak.
type quietRoute struct {
	Place
	zone                       int
	peak, loss, rtt, wifi, jam float64
}

const quietRegions = 12

// newQuietWorld spreads two million players over ISPs by Zipf's law, so that half the routes have
// a handful. With chronic, one ISP in 50 always loses about 2.5%, and one in 100 is a satellite.
func newQuietWorld(seed uint64, isps int, born time.Time, chronic bool) *quietWorld {
	w := &quietWorld{random: rand.New(rand.NewPCG(seed, 4)), born: born, hours: map[time.Time][]cell{}}
	for i := range isps {
		between := func(low, high float64) float64 { return low + (high-low)*w.random.Float64() }
		route := quietRoute{peak: 500_000 / math.Pow(float64(i+2), 1.4), loss: between(0.0005, 0.004), rtt: between(12, 55), wifi: between(0.01, 0.06), jam: between(0, 1)}
		if chronic && i%50 == 20 {
			route.loss = 0.016
		} else if chronic && i%100 == 33 {
			route.rtt = 240
		}
		home := w.random.IntN(quietRegions)
		for away := range 2 {
			route.zone = (home + away) % quietRegions
			route.Place = Place{Region: fmt.Sprint("r", route.zone), ASN: fmt.Sprint(1000 + i)}
			w.routes = append(w.routes, route)
			route.peak, route.rtt = route.peak/10, route.rtt+20
		}
	}
	return w
}

func (w *quietWorld) poisson(mean float64) float64 {
	if mean > 30 {
		return max(0, math.Round(mean+math.Sqrt(mean)*w.random.NormFloat64()))
	}
	count := 0.0
	for sum := w.random.ExpFloat64(); sum < mean; sum += w.random.ExpFloat64() {
		count++
	}
	return count
}

// draw is a period in which each place in a match is taken by so many players in turn.
// Who has bad wifi is drawn afresh each time, so a week holds many more chances than a real one.
func (w *quietWorld) draw(at time.Time, turnover float64) []cell {
	cells := make([]cell, 0, len(w.routes))
	for _, route := range w.routes {
		evening := (1 + math.Cos(2*math.Pi*(float64(at.Unix())/86400-float64(route.zone)/quietRegions))) / 2
		n := w.poisson(route.peak * turnover * (0.1 + 0.9*evening))
		if n == 0 {
			continue
		}
		// Evenings congest an ISP to as much as twice its loss, and minutes differ.
		congestion := (1 + route.jam*evening) * math.Exp(0.1*w.random.NormFloat64())
		loss := route.loss * congestion
		if w.spoil != nil {
			loss += w.spoil(route.Place, at)
		}
		// One bad router in ten has a party of up to five behind it.
		bad := w.poisson(0.9 * n * route.wifi)
		if parties := w.poisson(0.1 * n * route.wifi); parties > 0 {
			bad += math.Round(parties * (3.5 + (3*w.random.Float64()-1.5)/math.Sqrt(parties)))
		}
		bad = min(bad, n)
		share, severity := bad/n, min(0.4, max(0.025, 0.08*math.Exp(0.8*w.random.NormFloat64()/math.Sqrt(max(bad, 1)))))
		// A ten-second row has 1,280 packets, and players of one ISP differ by a third.
		lossyRows := math.Erfc((0.02-loss)/math.Sqrt(2*(loss/1280+loss*loss/9))) / 2
		lossy := min(n-bad, w.poisson((n-bad)*lossyRows))
		flaky := min(n-bad-lossy, w.poisson(n*0.05)) // One bad row each.
		rtt := route.rtt * (1 + 0.2*route.jam*evening) * math.Exp(0.3*w.random.NormFloat64()/math.Sqrt(n))
		low := 0.8 * rtt
		if share >= 0.5 { // Bad wifi is slow too.
			rtt += 150
		}
		if share > 0.9 {
			low += 150
		}
		clamping := min(bad, w.poisson(bad/4))
		if route.rtt > 170 {
			clamping = n
		}
		stray := min(n-clamping, w.poisson(n*0.01))
		of := func(value, samples, badRows, hurt float64) reading {
			return reading{value: value, samples: samples * n, players: n, rows: rowsPerPlayer * n, badRows: badRows / n, hurt: hurt, low: low}
		}
		cells = append(cells, cell{Place: route.Place, readings: readings{
			of(loss+share*severity+flaky/n*0.006, packetsPerPlayer, bad+lossy+flaky/rowsPerPlayer, bad+lossy+flaky), of(rtt, rowsPerPlayer, 0, 0),
			of((clamping+stray/shotsPerPlayer)/n, shotsPerPlayer, 0.7*clamping+stray/rowsPerPlayer, clamping+stray),
			of(0.005*congestion+share*2*severity, packetsPerPlayer/2, 0, 0), of(5*congestion+share*1500*severity, packetsPerPlayer/2, 0, 0),
		}})
	}
	return cells
}

// read is the world as a detector's source. It has ISPs only: nodes and builds are large, and far less noisy.
func (w *quietWorld) read(_ context.Context, by string, from, to time.Time) ([]cell, error) {
	switch {
	case by != "asn" || from.Before(w.born):
		return nil, nil
	case to.Sub(from) == Window:
		return w.draw(from, 1), nil
	}
	if w.hours[from] == nil {
		w.hours[from] = w.draw(from.Add(30*time.Minute), 2.4)
	}
	cells := w.hours[from]
	delete(w.hours, from.Add(-24*time.Hour*weekDays))
	return cells, nil
}
