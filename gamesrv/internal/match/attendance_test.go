package match

import (
	"fmt"
	"testing"
	"time"

	"github.com/tickwatch/tickwatch/gamesrv/internal/link"
	. "github.com/tickwatch/tickwatch/internal/scenario"
)

// attendanceLab gives each player a platform named after them.
func attendanceLab(t *testing.T, players int) *lab {
	return newLab(t, players, func(c *Config) {
		for _, team := range c.Assignment.Teams {
			for i := range team {
				team[i].Platform = team[i].ID
			}
		}
	})
}

func (l *lab) attended() (lines []string) {
	for _, row := range l.events {
		lines = append(lines, fmt.Sprintf("%s %s %s after %.0f s", row.Platform, row.Kind, row.Outcome, row.DurationMS/1000))
	}
	return lines
}

func TestEachPlayerHasOneJoinAndOneSession(t *testing.T) {
	l := attendanceLab(t, 3)
	leaver := l.join(l.token("p0"), link.Conditions{}, idle)
	l.run(12 * time.Second)
	leaver.Leave()
	l.join(l.token("p1"), link.Conditions{}, idle) // late, but in time
	l.run(2 * time.Second)
	l.join(l.token("p0"), link.Conditions{}, idle)
	l.run(18 * time.Second)
	joins := []string{"p0 join ok after 0 s", "p1 join ok after 12 s", "p2 join failed after 30 s"}
	Equal(t, l.attended(), joins)
	l.match.Close()
	Equal(t, l.attended(), append(joins, "p0 session dropped after 12 s", "p1 session ok after 20 s"))
}

func TestNoShowsFailToJoinUnlessTheMatchWasCalledOff(t *testing.T) {
	for waited, want := range map[time.Duration][]string{
		time.Second:         nil,
		joinTimeout + 50*ms: {"p0 join failed after 10 s", "p1 join failed after 10 s"},
	} {
		l := attendanceLab(t, 2)
		l.run(waited)
		l.match.Close()
		Equal(t, l.attended(), want)
	}
}
