// Package cli is the command line: flags in, results on standard output,
// progress and logs on standard error.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/alecthomas/kong"

	"github.com/tickwatch/tickwatch/internal/embedded"
	"github.com/tickwatch/tickwatch/internal/version"
)

// The exit codes.
const (
	exitOK = iota
	exitFailure
	exitUsage
	exitBadVerdict
)

const defaultListen = "127.0.0.1:7420"

// Streams are a process's standard streams.
type Streams struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

type commands struct {
	Dev        devCommand        `cmd:"" group:"Run" help:"Run everything on this machine: databases, console, game servers and bots."`
	Serve      serveCommand      `cmd:"" group:"Run" help:"Run the control plane: API, console and matchmaker."`
	Collect    collectCommand    `cmd:"" group:"Run" help:"Run a node's collector of telemetry and results."`
	Migrate    migrateCommand    `cmd:"" group:"Run" help:"Bring the databases' schemas up to date."`
	Doctor     doctorCommand     `cmd:"" group:"Run" help:"Check a deployment, and say what to fix."`
	Backup     backupCommand     `cmd:"" group:"Run" help:"Save every decision in PostgreSQL to one file, or verify one."`
	Replicas   replicasCommand   `cmd:"" group:"Run" help:"List the running replicas of serve, and what they lead."`
	Dashboards dashboardsCommand `cmd:"" group:"Run" help:"Write Grafana dashboards, their provisioning files and Prometheus rules."`
	Drill      drillCommand      `cmd:"" group:"Run" help:"Replay an incident against a scratch control plane, and score it."`
	Compare    compareCommand    `cmd:"" group:"Run" help:"Play two binaries on the same seeds, and say whether frames got slower."`
	Gamesrv    gamesrvCommand    `cmd:"" group:"Run" help:"Play one match between bots, and print what it measured."`
	Bot        botCommands       `cmd:"" group:"Run" help:"Run headless clients, honest or cheating, behind emulated links."`
	Netlab     netlabCommand     `cmd:"" group:"Run" help:"Measure and plot what prediction and interpolation are worth, by RTT and loss."`
	Replay     replayCommands    `cmd:"" group:"Run" help:"Verify a match's replay by simulating it again, or summarise it."`

	Incidents incidentCommands `cmd:"" group:"Operate" help:"List what is wrong now, with likely causes and remedies."`
	Timeline  timelineCommand  `cmd:"" group:"Operate" help:"Print incidents, alerts, rollouts and actions in order of time."`
	Report    reportCommand    `cmd:"" group:"Operate" help:"Print an incident report in Markdown, by default of the last hour."`

	Halt     haltCommand      `cmd:"" group:"Operate" help:"Stop new matches going to a build, wholly or on one map."`
	Resume   resumeCommand    `cmd:"" group:"Operate" help:"Lift a halt."`
	Void     voidCommand      `cmd:"" group:"Operate" help:"Make a match, or all that fit a filter, not count, ending those that run."`
	Restore  restoreCommand   `cmd:"" group:"Operate" help:"Undo a void or, with --backup, restore a backup."`
	Build    buildCommands    `cmd:"" group:"Operate" help:"List and register builds, and set their shares."`
	Alert    alertCommands    `cmd:"" group:"Operate" help:"List, acknowledge and silence alerts, and set their limits."`
	Rollout  rolloutCommands  `cmd:"" group:"Operate" help:"Roll a build out by share, halting it on evidence."`
	Switch   switchCommands   `cmd:"" group:"Operate" help:"Switch a map, mode or region off for a while."`
	Import   importCommand    `cmd:"" group:"Operate" help:"Load a CSV or NDJSON file into a stream. Loading it again changes nothing."`
	Steer    steerCommands    `cmd:"" group:"Operate" help:"Keep an ISP's players away from a region for a while."`
	Schedule scheduleCommands `cmd:"" group:"Operate" help:"Preview and change expansion schedules, and import FlexMatch rule sets."`

	BulkVoid  bulkVoidCommands  `cmd:"" group:"Operate" help:"Follow, approve, stop and restore the voids of a filter."`
	Retention retentionCommand  `cmd:"" group:"Operate" help:"Show PostgreSQL's size, and set how long it keeps rows."`
	Trial     trialCommands     `cmd:"" group:"Operate" help:"Roll a schedule out in stages, taking it back on evidence."`
	Objective objectiveCommands `cmd:"" group:"Operate" help:"Set matchmaking's objectives by mode and band."`

	Anticheat anticheatCommands `cmd:"" group:"Operate" help:"Run the cheat detector, read its scores and set its threshold."`

	Capacity capacityCommands `cmd:"" group:"Operate" help:"Read each region's Ready buffer against its target, and change how it is sized."`
	Node     nodeCommands     `cmd:"" group:"Operate" help:"List, drain and undrain nodes."`
	Gate     gateCommands     `cmd:"" group:"Operate" help:"Read the login lines, and override a gate."`
	Launch   launchCommands   `cmd:"" group:"Operate" help:"Plan a launch, and check that the fleet is ready for it."`

	Tournament  tournamentCommands  `cmd:"" group:"Operate" help:"Create a match for a named roster, and pause, resume or restart it."`
	Forgiveness forgivenessCommands `cmd:"" group:"Operate" help:"Forgive defeats suffered under packet loss."`

	Wave     waveCommands     `cmd:"" group:"Trust and safety" help:"List, approve and undo ban waves."`
	Sanction sanctionCommands `cmd:"" group:"Trust and safety" help:"Start, revoke or reissue a sanction, and void its player's matches."`
	Appeal   appealCommands   `cmd:"" group:"Trust and safety" help:"List, file and decide appeals."`
	Player   playerCommands   `cmd:"" group:"Trust and safety" help:"Export or erase a player's data, and place legal holds."`
	Case     caseCommands     `cmd:"" group:"Trust and safety" help:"Open, claim and decide cases."`

	User  userCommands  `cmd:"" group:"Access" help:"Manage people's accounts."`
	Token tokenCommands `cmd:"" group:"Access" help:"Manage machines' tokens."`

	Webhook webhookCommands `cmd:"" group:"Access" help:"Send events to your own services, Slack or Discord."`

	LogLevel slog.Level       `default:"info" placeholder:"LEVEL" help:"debug, info, warn or error."`
	Version  kong.VersionFlag `env:"-" help:"Print the version."`
}

// run is what every command is given.
type run struct {
	context.Context
	Streams
	log *slog.Logger
}

// usageError is a mistake in the command line that only the command can see.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// badVerdict is a command that worked, and found a halted rollout or a failed drill.
type badVerdict struct{ error }

// Run carries out a command line and returns the exit code.
func Run(ctx context.Context, args []string, streams Streams) int {
	var cli commands
	answered := false // by --help or --version
	parser := kong.Must(&cli, kong.Name("tickwatch"),
		kong.Description("Observability and live-ops for a multiplayer game fleet. Start with: tickwatch dev"),
		kong.DefaultEnvars("TICKWATCH"), kong.Resolvers(kong.ResolverFunc(secretFromFile)),
		kong.Writers(streams.Stdout, streams.Stderr), kong.Exit(func(int) { answered = true }),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}),
		kong.Vars{"version": "tickwatch " + version.String(), "listen": defaultListen},
	)
	if len(args) == 0 {
		parser.Stdout = streams.Stderr
		_, _ = parser.Parse([]string{"--help"})
		return exitUsage
	}
	if args[0] == "help" {
		args = append(slices.Clone(args[1:]), "--help")
	}
	command, err := parser.Parse(args)
	if answered {
		return exitOK
	}
	r := run{ctx, streams, slog.New(slog.NewTextHandler(streams.Stderr, &slog.HandlerOptions{Level: cli.LogLevel}))}
	if err == nil {
		err = refuseEmptyArguments(command)
	}
	if err != nil {
		err = usageError{err}
	} else {
		err = command.Run(r)
	}
	if err == nil {
		return exitOK
	}
	if _, wrong := errors.AsType[usageError](err); wrong {
		r.note("tickwatch: %v\nAdd --help to see the usage.", err)
		return exitUsage
	}
	r.note("tickwatch: %s", inFlagWords(err, command.Flags()))
	if _, bad := errors.AsType[badVerdict](err); bad {
		return exitBadVerdict
	}
	return exitFailure
}

// refuseEmptyArguments catches an unset shell variable, which would otherwise make a request for another route.
func refuseEmptyArguments(command *kong.Context) error {
	for _, step := range command.Path {
		if arg := step.Positional; arg != nil && arg.Required && arg.Target.Kind() == reflect.String && arg.Target.String() == "" {
			return fmt.Errorf("<%s> is empty", arg.Name)
		}
	}
	return nil
}

// dataDir returns the given data directory, or the user's, as an absolute path.
func dataDir(given string) (string, error) {
	if given == "" {
		return embedded.DefaultDataDir()
	}
	return filepath.Abs(given)
}
