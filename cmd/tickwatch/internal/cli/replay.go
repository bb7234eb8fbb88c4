package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/tickwatch/tickwatch/gamesrv/replay"
	"github.com/tickwatch/tickwatch/internal/call"
)

type replayCommands struct {
	Verify   replayVerifyCommand   `cmd:"" help:"Simulate a match again from its inputs. Exits with 3, naming the first tick, if it differs from the recording."`
	Show     replayShowCommand     `cmd:"" help:"Summarise a replay: its build, score, players and shots."`
	Settings replaySettingsCommand `cmd:"" help:"Show or change retention and the spectators' delay."`
}

type replaySource struct {
	Replay string `arg:"" name:"file-or-match" help:"A replay file, or the id of a match whose replay is stored."`
	remote
}

// readReplay gives read the file of that name or, if there is none, the stored replay of that match.
func readReplay[T any](r run, c replaySource, read func(io.Reader) (T, error)) (none T, err error) {
	var from io.ReadCloser
	if from, err = os.Open(c.Replay); errors.Is(err, os.ErrNotExist) {
		if from, err = c.download(r); err != nil {
			err = fmt.Errorf("there is no file %s, and as a match: %w", c.Replay, err)
		}
	}
	if err != nil {
		return none, err
	}
	defer func() { _ = from.Close() }()
	return read(bufio.NewReader(from))
}

func (c replaySource) download(r run) (io.ReadCloser, error) {
	base, token, err := c.locate()
	if err != nil {
		return nil, err
	}
	return open(r, base, call.Request{Method: http.MethodGet, URL: base + path("/v1/matches/{}/replay", c.Replay), Token: token})
}

const unfinishedReplay = "The replay stops before its match did: the match is still running, its server was lost, or the file was cut short."

type replayVerifyCommand struct{ replaySource }

func (c replayVerifyCommand) Run(r run) error {
	verdict, err := readReplay(r, c.replaySource, func(from io.Reader) (replay.Verdict, error) { return replay.Verify(r, from) })
	switch {
	case err != nil:
	case c.JSON:
		err = r.printJSON(verdict)
	case verdict.Verified:
		r.say("Verified %s: %d ticks and %d shots came out as recorded.", verdict.Match, verdict.Ticks, verdict.Shots)
		if !verdict.Complete {
			r.say(unfinishedReplay)
		}
	}
	if err == nil && !verdict.Verified {
		return badVerdict{fmt.Errorf("the replay of %s does not follow from its inputs: it first differs at tick %d, in %s", verdict.Match, verdict.MismatchTick, verdict.Mismatch)}
	}
	return err
}

type replayShowCommand struct{ replaySource }

func (c replayShowCommand) Run(r run) error {
	s, err := readReplay(r, c.replaySource, replay.Summarise)
	if err != nil {
		return err
	}
	if c.JSON {
		return r.printJSON(s)
	}
	r.say("Match   %s: %s on %s, opened %s", s.Match, s.Mode, s.Map, instant(s.OpenedAt))
	r.say("Build   %s, simulation version %d", s.Build, s.Simulation)
	r.say("Length  %.1f s: %d ticks at %d Hz", float64(s.Ticks)/float64(s.TickRate), s.Ticks, s.TickRate)
	r.say("Events  %s\nShots   %s", counted(s.Events), counted(s.Reasons))
	for team, score := range s.Teams {
		r.say("Team %-2d rounds %d, kills %d", team+1, score.Rounds, score.Kills)
	}
	r.say("")
	table(r, "PLAYER\tTEAM\tFROM TICK\tSHOTS\tHITS\tCLAMPED\tKILLS", s.Players, func(p replay.PlayerSummary) string {
		return fmt.Sprintf("%s\t%d\t%d\t%d\t%d\t%d\t%d", p.ID, p.Team+1, p.FromTick, p.Shots, p.Hits, p.Clamped, p.Kills)
	})
	if !s.Complete {
		r.say(unfinishedReplay)
	}
	if s.MissingTicks > 0 {
		r.say("%d ticks are missing from it.", s.MissingTicks)
	}
	if !s.Verifiable {
		r.say("This build has another simulation, so it can show the replay but not verify it.")
	}
	return nil
}

// counted lists counts, the largest first.
func counted(counts map[string]int) string {
	names := slices.Sorted(maps.Keys(counts))
	slices.SortStableFunc(names, func(a, b string) int { return counts[b] - counts[a] })
	for i, name := range names {
		names[i] = fmt.Sprintf("%d %s", counts[name], strings.ReplaceAll(name, "_", " "))
	}
	if len(names) == 0 {
		return "none"
	}
	return strings.Join(names, ", ")
}
