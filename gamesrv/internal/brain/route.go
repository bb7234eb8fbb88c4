package brain

import (
	"math"

	"github.com/tickwatch/tickwatch/gamesrv/internal/client"
	"github.com/tickwatch/tickwatch/gamesrv/internal/sim"
)

const unreachable = math.MaxInt32

// route holds the number of steps from every cell to a goal, so that a bot
// pushed off its path by a fight needs no new plan.
type route struct {
	planned bool
	steps   []int
	queue   []sim.Cell
}

// travel runs towards the goal, and picks another on arrival.
func (b *Brain) travel(view *client.View, dt float64) sim.Input {
	position := view.Players[view.Self].Position
	next, ok := b.route.next(view.Arena, sim.CellAt(position))
	if !ok {
		b.route.plan(view.Arena, b.pickGoal(view))
		return sim.Input{}
	}
	heading, _ := view.Arena.Centre(next).Sub(position).Angles()
	b.turn(heading, 0, dt/2) // more lazily than in a fight
	left, forward := math.Sincos(heading - b.yaw)
	return sim.Input{Forward: int8(forward * math.MaxInt8), Left: int8(left * math.MaxInt8)}
}

// pickGoal returns a cell that tends to be near the middle, where teams meet.
// If it cannot be reached, the next frame picks again.
func (b *Brain) pickGoal(view *client.View) sim.Cell {
	middling := func(n int) int { return int((b.random.Float64() + b.random.Float64()) / 2 * float64(n)) }
	return sim.Cell{X: middling(view.Arena.Width), Y: middling(view.Arena.Depth)}
}

// plan searches breadth first, outwards from the goal.
func (r *route) plan(arena *sim.Arena, goal sim.Cell) {
	if r.planned = !math.IsInf(arena.Height(goal), 1); !r.planned {
		return
	}
	r.steps = r.steps[:0]
	for range arena.Width * arena.Depth {
		r.steps = append(r.steps, unreachable)
	}
	r.steps[index(arena, goal)] = 0
	r.queue = append(r.queue[:0], goal)
	for i := 0; i < len(r.queue); i++ {
		to := r.queue[i]
		for _, from := range neighbours(to) {
			if walkable(arena, from, to) && r.steps[index(arena, from)] == unreachable {
				r.steps[index(arena, from)] = r.steps[index(arena, to)] + 1
				r.queue = append(r.queue, from)
			}
		}
	}
}

// next returns the cell to head for, or false at the goal or with no way there.
func (r *route) next(arena *sim.Arena, from sim.Cell) (sim.Cell, bool) {
	if !r.planned {
		return sim.Cell{}, false
	}
	for _, to := range neighbours(from) {
		if walkable(arena, from, to) && r.steps[index(arena, to)] < r.steps[index(arena, from)] {
			return to, true
		}
	}
	return sim.Cell{}, false
}

// neighbours lists diagonals first, so that open ground is crossed directly.
func neighbours(c sim.Cell) [8]sim.Cell {
	return [...]sim.Cell{
		{X: c.X + 1, Y: c.Y + 1}, {X: c.X - 1, Y: c.Y - 1}, {X: c.X + 1, Y: c.Y - 1}, {X: c.X - 1, Y: c.Y + 1},
		{X: c.X + 1, Y: c.Y}, {X: c.X - 1, Y: c.Y}, {X: c.X, Y: c.Y + 1}, {X: c.X, Y: c.Y - 1},
	}
}

// walkable reports whether a player can walk to a neighbouring cell, clipping no corner.
func walkable(arena *sim.Arena, from, to sim.Cell) bool {
	start := arena.Height(from)
	highest := max(arena.Height(to), arena.Height(sim.Cell{X: from.X, Y: to.Y}), arena.Height(sim.Cell{X: to.X, Y: from.Y}))
	return highest-start <= sim.StepHeight // false outside the map too, where it is NaN
}

func index(arena *sim.Arena, c sim.Cell) int { return c.Y*arena.Width + c.X }
