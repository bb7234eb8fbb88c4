package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tickwatch/tickwatch/internal/page"
	"github.com/tickwatch/tickwatch/server/schedule"
)

const maxScheduleBytes = 1 << 20

type scheduleCommands struct {
	Show    scheduleShowCommand    `cmd:"" help:"Print the schedule in force, as a file to edit and apply."`
	Apply   scheduleApplyCommand   `cmd:"" help:"Put a file's schedule in force."`
	Preview schedulePreviewCommand `cmd:"" help:"Replay recorded tickets under a file's schedule, and say who would pay."`
	Import  scheduleImportCommand  `cmd:"" help:"Print the schedule that a FlexMatch rule set means, and what was not carried over. Needs no server."`
	Export  scheduleExportCommand  `cmd:"" help:"Print a mode's schedule, or a file's, as a FlexMatch rule set."`
	History scheduleHistoryCommand `cmd:"" help:"List the versions."`
	Revert  scheduleRevertCommand  `cmd:"" help:"Put an earlier version back in force."`
	Time    scheduleTimeCommand    `cmd:"" help:"Have a file's schedule start and end by itself."`
	Timings scheduleTimingsCommand `cmd:"" help:"List the timed versions."`
	Untime  scheduleUntimeCommand  `cmd:"" help:"Call a timed version off, or end it early."`
}

type scheduleShowCommand struct {
	Mode string `arg:"" help:"The mode."`
	remote
}

func (c scheduleShowCommand) Run(r run) error {
	current, err := ask[schedule.Revision](r, c.remote, http.MethodGet, path("/v1/schedules/{}", c.Mode), nil)
	if err != nil {
		return err
	}
	return r.printJSON(current)
}

type scheduleHistoryCommand scheduleShowCommand

func (c scheduleHistoryCommand) Run(r run) error {
	return show(r, c.remote, http.MethodGet, path("/v1/schedules/{}/versions", c.Mode), nil, func(history page.Of[schedule.Revision]) {
		table(r, "VERSION\tWHEN\tWHO\tWHY", history.Items, func(v schedule.Revision) string {
			if v.Time.IsZero() {
				return "1\t\t\tthe default"
			}
			return fmt.Sprintf("%d\t%s\t%s\t%s", v.Version, instant(v.Time), v.Actor, strings.Join(strings.Fields(v.Reason), " "))
		})
	})
}

type scheduleApplyCommand struct {
	Mode string `arg:"" help:"The mode."`
	File string `arg:"" help:"A JSON schedule, or - for standard input. If it has a version, that must still be in force."`
	reasoned
}

func (c scheduleApplyCommand) Run(r run) error {
	body, err := readSchedule(r, c.File)
	if err != nil {
		return err
	}
	route := path("/v1/schedules/{}", c.Mode)
	if mode, named := body["mode"]; named && mode != c.Mode {
		return fmt.Errorf(`%s is the schedule of %v; to copy it to %s, remove its "mode" and "version"`, c.File, mode, c.Mode)
	}
	if body["version"] == nil {
		current, err := ask[schedule.Revision](r, c.remote, http.MethodGet, route, nil)
		if err != nil {
			return err
		}
		body["version"] = current.Version
	}
	body["reason"] = c.Reason
	return show(r, c.remote, http.MethodPut, route, body, func(answer struct {
		receipt
		Version int
	}) {
		answer.report(r, fmt.Sprintf("Version %d of the %s schedule is in force", answer.Version, c.Mode))
	})
}

// readInput reads a file, or standard input for "-".
func readInput(r run, name string) ([]byte, error) {
	source := r.Stdin
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		defer func() { _ = file.Close() }()
		source = file
	}
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(source, unicode.BOMOverride(unicode.UTF8.NewDecoder())), maxScheduleBytes+1))
	if len(text) > maxScheduleBytes {
		return nil, fmt.Errorf("%s is over the limit of %d bytes", name, maxScheduleBytes)
	}
	return text, err
}

// readSchedule reads JSON as editors and shells save it, and leaves its checking to the API.
func readSchedule(r run, name string) (fields, error) {
	text, err := readInput(r, name)
	if err != nil {
		return nil, err
	}
	if bytes.Contains(text, []byte(`"maxPlayers"`)) {
		return nil, fmt.Errorf("%s is a FlexMatch rule set; make a schedule of it with tickwatch schedule import", name)
	}
	var body fields
	err = json.Unmarshal(text, &body)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("%s is not JSON at line %d: %w", name, 1+bytes.Count(text[:syntax.Offset], []byte("\n")), err)
	}
	if err != nil || len(body) == 0 {
		return nil, fmt.Errorf("%s must hold one JSON object with the schedule's ladders, as tickwatch schedule show prints", name)
	}
	delete(body, "notes") // An import's, with --json.
	delete(body, "shape")
	return body, nil
}

type scheduleRevertCommand struct {
	Mode string `arg:"" help:"The mode."`
	To   int    `arg:"" name:"version" help:"The version to go back to."`
	reasoned
}

func (c scheduleRevertCommand) Run(r run) error {
	current, err := ask[schedule.Revision](r, c.remote, http.MethodGet, path("/v1/schedules/{}", c.Mode), nil)
	if err != nil {
		return err
	}
	return c.act(r, path("/v1/schedules/{}/revert", c.Mode), fields{"version": current.Version, "to": c.To},
		fmt.Sprintf("Version %d of the %s schedule is back in force, as version %d", c.To, c.Mode, current.Version+1))
}
