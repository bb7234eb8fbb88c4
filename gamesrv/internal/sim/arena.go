package sim

import (
	"embed"
	"fmt"
	"hash/crc32"
	"io/fs"
	"math"
	"slices"
	"strings"
)

// A map file is a plan seen from above, one character to a cell. A line that
// starts with a semicolon is a comment.
//
//	.  floor          _  step, 0.5 m     =  cover, 1.3 m: hides a crouching player
//	#  wall, 4 m      ^  deck, 1 m       A, B  floor where that team spawns
//
//go:embed maps/*.txt
var mapFiles embed.FS

// CellSize is the side of a map cell in metres.
const CellSize = 2.0

// Cell is a column and a row of a map.
type Cell struct{ X, Y int }

// CellAt returns the cell that holds a point.
func CellAt(p Vec) Cell {
	return Cell{int(math.Floor(p.X / CellSize)), int(math.Floor(p.Y / CellSize))}
}

// Arena is a map: a grid of solid columns. It never changes.
type Arena struct {
	Name string
	// Checksum names the geometry on the wire, so both ends surely have the same.
	Checksum     uint32
	Width, Depth int // in cells
	Spawns       [Teams][]Cell
	heights      []float64
}

// ArenaNames returns the names of the built-in maps, sorted.
func ArenaNames() []string {
	files, _ := fs.ReadDir(mapFiles, "maps") // embedded, so it is there
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = strings.TrimSuffix(file.Name(), ".txt")
	}
	return names
}

// LoadArena returns a built-in map.
func LoadArena(name string) (*Arena, error) {
	plan, err := mapFiles.ReadFile("maps/" + name + ".txt")
	if err != nil {
		return nil, fmt.Errorf("unknown map %q; the maps are %s", name, strings.Join(ArenaNames(), ", "))
	}
	return ParseArena(name, string(plan))
}

// FindArena returns the built-in map with a checksum.
func FindArena(checksum uint32) (*Arena, error) {
	for _, name := range ArenaNames() {
		if arena, err := LoadArena(name); err != nil || arena.Checksum == checksum {
			return arena, err
		}
	}
	return nil, fmt.Errorf("this build has no map with checksum %08x", checksum)
}

// ParseArena reads a map file.
func ParseArena(name, plan string) (*Arena, error) {
	heights := map[rune]float64{'.': 0, 'A': 0, 'B': 0, '_': 0.5, '^': 1, '=': 1.3, '#': 4}
	arena := &Arena{Name: name}
	for i, line := range strings.Split(plan, "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == ';' {
			continue
		}
		if arena.Depth > 0 && len(line) != arena.Width {
			return nil, fmt.Errorf("map %s, line %d: has %d cells, but the first row has %d", name, i+1, len(line), arena.Width)
		}
		for x, symbol := range line {
			height, known := heights[symbol]
			if !known {
				return nil, fmt.Errorf("map %s, line %d: unknown cell %q", name, i+1, symbol)
			}
			if team := strings.IndexRune("AB", symbol); team >= 0 {
				arena.Spawns[team] = append(arena.Spawns[team], Cell{x, arena.Depth})
			}
			arena.heights = append(arena.heights, height)
		}
		arena.Checksum = crc32.Update(arena.Checksum, crc32.IEEETable, []byte(line+"\n"))
		arena.Width, arena.Depth = len(line), arena.Depth+1
	}
	if slices.ContainsFunc(arena.Spawns[:], func(cells []Cell) bool { return len(cells) == 0 }) {
		return nil, fmt.Errorf("map %s: each team needs a spawn, marked A or B", name)
	}
	return arena, nil
}

// Height returns the top of a cell. Outside the map it is infinite.
func (a *Arena) Height(c Cell) float64 {
	if c.X < 0 || c.Y < 0 || c.X >= a.Width || c.Y >= a.Depth {
		return math.Inf(1)
	}
	return a.heights[c.Y*a.Width+c.X]
}

// Centre returns the middle of the top of a cell.
func (a *Arena) Centre(c Cell) Vec {
	return Vec{(float64(c.X) + 0.5) * CellSize, (float64(c.Y) + 0.5) * CellSize, a.Height(c)}
}
