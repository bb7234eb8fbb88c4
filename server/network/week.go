package network

import "slices"

const (
	weekDays = 7
	// leastDays is how many days must have data at an hour to count as a week.
	leastDays = 3
)

// week is what each region × ASN usually measures at one hour of the day.
type week map[Place]*readings

// weekOf takes that hour's cells on each of the trailing days.
func weekOf(days [][]cell) week {
	seen := map[Place][]*readings{}
	for _, day := range days {
		for i := range day {
			seen[day[i].Place] = append(seen[day[i].Place], &day[i].readings)
		}
	}
	usual := make(week, len(seen))
	known := make([]reading, 0, weekDays)
	for place, its := range seen {
		if len(its) < leastDays {
			continue
		}
		all := new(readings)
		for i, symptom := range Symptoms() {
			known = known[:0]
			for _, day := range its {
				if day[i].samples > 0 {
					known = append(known, day[i])
				}
			}
			all[i] = symptom.traits().usualOf(known, toRaise(len(seen)))
		}
		usual[place] = all
	}
	return usual
}

// usualOf pools the days that were not themselves trouble, so that a trouble
// which lasts does not become its own baseline. They are held against the best
// day, or in a fuller week the second best: one lucky day sets no standard.
func (t traits) usualOf(days []reading, needed bar) reading {
	if len(days) < leastDays {
		return reading{}
	}
	slices.SortFunc(days, byValue)
	good := days[0]
	if len(days) == weekDays {
		good = days[1]
	}
	return t.pool(slices.DeleteFunc(days, func(day reading) bool {
		_, bad := t.troubled(day, good.asNorm(), t.limit, needed)
		return bad
	}))
}
