package console

import (
	"cmp"
	"fmt"
	"net/url"
	"strconv"
	"time"

	"github.com/tickwatch/tickwatch/console/internal/ui"
	"github.com/tickwatch/tickwatch/internal/audit"
	"github.com/tickwatch/tickwatch/internal/fault"
	"github.com/tickwatch/tickwatch/server/matchmaking"
	"github.com/tickwatch/tickwatch/server/rotation"
	"github.com/tickwatch/tickwatch/server/schedule"
)

// scheduleChange describes putting next in force, and returns the version that it was edited from.
// repeated says that this very change is the one in force, as after a double click.
func (v *visit) scheduleChange(in url.Values, next schedule.Schedule) (p plan, editedFrom int, repeated bool, err error) {
	mode := in.Get("mode")
	current, err := schedule.Current(v.ctx, v.DB, mode)
	if err != nil {
		return p, 0, false, err
	}
	if editedFrom, err = strconv.Atoi(cmp.Or(in.Get("version"), strconv.Itoa(current.Version))); err != nil {
		return p, 0, false, fault.AtField("version", "must be a whole number")
	}
	backlogs, err := matchmaking.Backlogs(v.ctx, v.DB)
	waiting := 0
	for _, backlog := range backlogs {
		if backlog.Mode == mode {
			waiting += backlog.Tickets
		}
	}
	changes := current.Changes(next)
	p = plan{target: "schedule:" + mode, form: ui.Form{Hidden: carry(in, "mode", "schedule", "to_version"), Effects: []string{"Nothing: this is the schedule in force."}}}
	if p.form.Hidden.Set("version", strconv.Itoa(editedFrom)); len(changes) > 0 {
		p.form.Effects = changes
		p.form.Effects = append(p.form.Effects, "It applies within a second, also to the "+ui.Plural(waiting, "ticket that waits", "tickets that wait")+" now.")
		if editedFrom != current.Version {
			p.form.Warnings = []string{fmt.Sprintf("%s changed the schedule while you edited, so this will be refused. Back keeps your draft, to review against version %d.", current.Actor, current.Version)}
		}
	}
	return p, editedFrom, len(changes) == 0, err
}

func planSchedule(v *visit, in url.Values) (plan, error) {
	mode := in.Get("mode")
	next, err := decodeSchedule(in.Get("schedule"))
	if err != nil {
		return plan{}, err
	}
	p, editedFrom, repeated, err := v.scheduleChange(in, next)
	p.title, p.command = "Change the "+mode+" schedule", []string{"schedule", "apply", mode, "schedule.json"}
	p.form.Submit, p.form.Cancel = "Put it in force", schedulePath(mode)+"?"+url.Values{"draft": {in.Get("schedule")}}.Encode()
	p.apply = func(intent audit.Intent) (audit.ID, error) {
		if repeated {
			return 0, nil
		}
		return schedule.Save(v.ctx, v.DB, intent, mode, editedFrom, next)
	}
	return p, err
}

func planRevert(v *visit, in url.Values) (plan, error) {
	mode := in.Get("mode")
	to, _ := strconv.Atoi(in.Get("to_version")) // There is no version 0, which Get says.
	earlier, err := schedule.Get(v.ctx, v.DB, mode, to)
	if err != nil {
		return plan{}, err
	}
	p, editedFrom, repeated, err := v.scheduleChange(in, earlier.Schedule)
	p.title, p.command = fmt.Sprintf("Revert the %s schedule to version %d", mode, to), []string{"schedule", "revert", mode, strconv.Itoa(to)}
	p.form.Submit, p.form.Cancel = "Revert", schedulePath(mode)
	p.apply = func(intent audit.Intent) (audit.ID, error) {
		if repeated {
			return 0, nil
		}
		return schedule.Revert(v.ctx, v.DB, intent, mode, editedFrom, to)
	}
	return p, err
}

func planSwitchOff(v *visit, in url.Values) (plan, error) {
	kind, name := rotation.Kind(in.Get("kind")), in.Get("name")
	consequence := map[rotation.Kind]string{
		rotation.KindMap:    "New matches use the other maps. If none is left, tickets wait.",
		rotation.KindMode:   "Its tickets wait, and expire after 10 minutes.",
		rotation.KindRegion: "Its players go to another region within the latency limit, or wait.",
	}[kind]
	durations := []ui.Option{{Value: "15m", Text: "15 minutes"}, {Value: "1h", Text: "1 hour"}, {Value: "6h", Text: "6 hours"}, {Value: "24h", Text: "24 hours"}, {Value: "168h", Text: "7 days"}}
	return plan{
		title: fmt.Sprintf("Switch off %s %s", kind, name), target: string(kind) + ":" + name, command: []string{"switch", "off", string(kind), name, "--for", "1h"},
		form: ui.Form{
			Effects: []string{"No match starts there, on any build. Running matches play on.", consequence, "It comes back by itself."},
			Fields:  []ui.Field{{Name: "duration_s", Label: "For", Value: "1h", Options: durations}},
			Hidden:  carry(in, "kind", "name"), Submit: "Switch off " + name, Danger: true, Cancel: "/rotation",
		},
		apply: func(intent audit.Intent) (audit.ID, error) {
			duration, _ := time.ParseDuration(in.Get("duration_s")) // SwitchOff refuses the zero.
			return rotation.SwitchOff(v.ctx, v.DB, intent, kind, name, duration)
		},
	}, rotation.CheckName(v.ctx, v.DB, kind, name)
}

func planSwitchOn(v *visit, in url.Values) (plan, error) {
	kind, name := rotation.Kind(in.Get("kind")), in.Get("name")
	return plan{
		title: fmt.Sprintf("Switch on %s %s", kind, name), target: string(kind) + ":" + name, command: []string{"switch", "on", string(kind), name},
		form:  ui.Form{Effects: []string{"Matches start there again at once."}, Hidden: carry(in, "kind", "name"), Submit: "Switch on " + name, Cancel: "/rotation"},
		apply: func(intent audit.Intent) (audit.ID, error) { return rotation.SwitchOn(v.ctx, v.DB, intent, kind, name) },
	}, rotation.CheckName(v.ctx, v.DB, kind, name)
}
