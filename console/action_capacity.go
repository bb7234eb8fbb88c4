package console

import (
	"cmp"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/tickwatch/tickwatch/console/internal/ui"
	"github.com/tickwatch/tickwatch/internal/audit"
	"github.com/tickwatch/tickwatch/internal/fault"
	"github.com/tickwatch/tickwatch/server/capacity"
	"github.com/tickwatch/tickwatch/server/capacity/gate"
)

func capacityActions() map[string]action {
	return map[string]action{
		"drain": planDrain, "undrain": planUndrain, "gate": planGate, "capacity-policy": planCapacityPolicy, "launch": planLaunch, "cancel-launch": planCancelLaunch,
	}
}

func (v *visit) gateOffer(region string) []ui.Link {
	return v.offer(ui.Link{Text: "Set the gate", Label: "Set the gate of " + region}, "gate", "region", region)
}

func (v *visit) policyOffer(region string) []ui.Link {
	return v.offer(ui.Link{Text: "Change the policy", Label: "Change the policy of " + region}, "capacity-policy", "region", region)
}

func planDrain(v *visit, in url.Values) (plan, error) {
	id := in.Get("node")
	preview, err := capacity.PreviewDrain(v.ctx, v.DB, id, v.now)
	return plan{
		title: "Drain node " + id, target: "node:" + id, command: []string{"node", "drain", id},
		form: ui.Form{
			Effects: []string{
				"Tickwatch gives it no new matches, from the moment you confirm.",
				fmt.Sprintf("It finishes its %s, with %s. None is ended.%s", ui.Plural(preview.Matches, "match", "matches"), ui.Plural(preview.Players, "player", "players"), v.emptyWords(preview)),
				fmt.Sprintf("Its region loses %s, and keeps %s on %s.", ui.Plural(preview.Ready, "Ready server", "Ready servers"), ui.Count(preview.ReadyLeft), ui.Plural(preview.NodesLeft, "other node", "other nodes")),
			},
			Warnings: preview.Warnings, Hidden: carry(in, "node"), Submit: "Drain", Cancel: nodePath(id),
		},
		apply: func(intent audit.Intent) (audit.ID, error) { return capacity.DrainNode(v.ctx, v.DB, intent, id) },
	}, err
}

func planUndrain(v *visit, in url.Values) (plan, error) {
	id := in.Get("node")
	node, err := capacity.GetNode(v.ctx, v.DB, id, v.now)
	p := plan{
		title: "Undrain node " + id, target: "node:" + id, command: []string{"node", "undrain", id},
		form:  ui.Form{Effects: []string{"It starts servers and gets matches again."}, Hidden: carry(in, "node"), Submit: "Undrain", Cancel: nodePath(id)},
		apply: func(intent audit.Intent) (audit.ID, error) { return capacity.UndrainNode(v.ctx, v.DB, intent, id) },
	}
	if node.Cordoned {
		p.form.Warnings = []string{"The node says that it takes no matches itself, and that stays so."}
	}
	return p, err
}

func planGate(v *visit, in url.Values) (plan, error) {
	region, err := capacity.GetRegion(v.ctx, v.DB, in.Get("region"), v.now)
	if err != nil {
		return plan{}, err
	}
	h, err := v.loadHosting()
	g, mode, duration := h.gates[region.Name], cmp.Or(in.Get("mode"), string(gate.Rate)), cmp.Or(in.Get("duration_s"), "1h")
	if g.Region != "" && g.Mode != gate.Auto && !in.Has("mode") {
		mode = string(gate.Auto)
	}
	effects := []string{ui.Plural(g.InLine, "player is", "players are") + " in line. They keep their places, and whoever is in stays in.", "An override acts at once, and ends by itself."}
	perS := 1.0
	if d := region.Demand; d != nil && d.Ready != nil {
		perS = max(d.SuppliedPerS*d.MatchSize, 1)
		effects = append(effects, fmt.Sprintf("Servers for %s players a second have been coming, and there is room for %s more now.", ui.Decimal(d.SuppliedPerS*d.MatchSize), ui.Count(int(max(d.Room(region.Policy), 0)))))
	}
	rate := cmp.Or(in.Get("per_s"), strconv.Itoa(int(perS)))
	p := plan{
		title: "Set the login gate of " + region.Name, target: "gate:" + region.Name, command: []string{"gate", "set", region.Name, mode},
		form: ui.Form{
			Effects: effects, Hidden: carry(in, "region"), Submit: "Set the gate", Cancel: regionPath(region.Name),
			Fields: []ui.Field{
				{Name: "mode", Label: "Let in", Value: mode, Options: []ui.Option{
					{Value: "auto", Text: "As many as there is room for"}, {Value: "rate", Text: "So many a second"}, {Value: "open", Text: "Everyone"}, {Value: "closed", Text: "Nobody"},
				}},
				{Name: "per_s", Label: "Logins a second", Value: rate, Help: "Only with “So many a second”."},
				{Name: "duration_s", Label: "For", Value: duration, Options: []ui.Option{
					{Value: "5m", Text: "5 minutes"}, {Value: "15m", Text: "15 minutes"}, {Value: "1h", Text: "1 hour"}, {Value: "6h", Text: "6 hours"}, {Value: "24h", Text: "24 hours"},
				}},
			},
		},
		apply: func(intent audit.Intent) (audit.ID, error) {
			// Set refuses the zeros of what cannot be read.
			setting := gate.Setting{Mode: gate.Mode(mode)}
			if setting.For, _ = time.ParseDuration(duration); setting.Mode == gate.Rate {
				setting.PerS, _ = strconv.ParseFloat(strings.TrimSpace(in.Get("per_s")), 64)
			}
			return gate.Set(v.ctx, v.DB, intent, region.Name, setting)
		},
	}
	if mode == string(gate.Rate) {
		p.command = append(p.command, "--per-s", rate)
	}
	if mode != string(gate.Auto) {
		p.command = append(p.command, "--for", duration)
	}
	if g.InLine > 0 {
		p.form.Warnings = []string{"Those let in beyond the room wait in the matchmaker, with no position, and their tickets expire after 10 minutes."}
	}
	return p, err
}

func planCapacityPolicy(v *visit, in url.Values) (plan, error) {
	region := in.Get("region")
	policies, err := capacity.LoadPolicies(v.ctx, v.DB)
	p := plan{
		title: "Change the capacity policy of every region", target: "capacity:" + region, command: []string{"capacity", "set"},
		form: ui.Form{
			Effects: []string{"Targets, throttling and login gates follow within seconds.", "A setting that is left empty has its default. A region's own settings stay as they are."},
			Hidden:  url.Values{"region": {region}}, Submit: "Save", Cancel: fleetPath,
		},
	}
	inherited := capacity.Policies{}.Values("")
	if region != "" {
		current, err := capacity.GetRegion(v.ctx, v.DB, region, v.now)
		if err != nil {
			return plan{}, err
		}
		p.title, p.command, p.form.Cancel, inherited = "Change the capacity policy of "+region, append(p.command, "--region", region), regionPath(region), policies.Values("")
		p.form.Effects = []string{fmt.Sprintf("Its target, now %s, its throttling and its login gate follow within seconds.", ui.Count(current.Target.Ready)), "A setting that is left empty is that of every region."}
	}
	var shown []string
	change := capacity.Overrides{}
	for _, setting := range capacity.Settings() {
		field, own := ui.Field{Name: setting.Name, Label: setting.Name, Help: setting.Help + " Left empty: " + capacity.Spell(inherited[setting.Name]) + "."}, policies[region][setting.Name]
		if own != nil {
			field.Value = capacity.Spell(own)
			shown = append(shown, setting.Name+"="+field.Value)
		}
		if _, isSwitch := setting.Default.(bool); isSwitch {
			field.Options = []ui.Option{{}, {Value: "true", Text: "On"}, {Value: "false", Text: "Off"}}
		}
		if typed := capacity.Read(in.Get(setting.Name)); in.Has(setting.Name) && typed != own {
			change[setting.Name], p.command = typed, append(p.command, setting.Name+"="+capacity.Spell(typed))
		}
		p.form.Fields = append(p.form.Fields, field)
	}
	if len(change) == 0 {
		p.command = append(p.command, "SETTING=VALUE")
	}
	current := cmp.Or(strings.Join(shown, ", "), "all defaults")
	p.form.Hidden.Set("was", cmp.Or(in.Get("was"), current))
	p.apply = func(intent audit.Intent) (audit.ID, error) {
		if p.form.Hidden.Get("was") != current && len(change) > 0 {
			return 0, fault.New(fault.Conflict, "someone changed the policy while you edited; it is now %s. Open it again", current)
		}
		return capacity.SetPolicy(v.ctx, v.DB, intent, region, change)
	}
	return p, err
}

// capacityUndo leads to the inverse of a drain, or of a change to a gate, a policy or a launch.
func (v *visit) capacityUndo(e audit.Entry, id string) []ui.Link {
	undo := ui.Link{Text: "Undo"}
	switch e.Action {
	case "node.drain":
		return v.offer(undo, "undrain", "node", id)
	case "node.undrain":
		return v.offer(undo, "drain", "node", id)
	case "gate.set":
		return v.offer(undo, "gate", "region", id, "mode", e.Detail["former_mode"], "per_s", e.Detail["former_per_s"])
	case "launch.plan":
		return v.offer(undo, "cancel-launch", "id", id)
	case "launch.change", "launch.cancel":
		return v.offer(undo, "launch", "id", id, "former", e.Detail["former"])
	}
	pairs := []string{"region", id}
	for name, former := range e.Detail {
		pairs = append(pairs, name, former)
	}
	return v.offer(undo, "capacity-policy", pairs...)
}
