package cli

import (
	"net/http"

	"github.com/tickwatch/tickwatch/canary"
)

// haltTarget names a build, and perhaps one of its maps.
type haltTarget struct {
	Build string `arg:"" help:"The build's id."`
	Map   string `help:"Only this map."`
}

func (t haltTarget) String() string {
	if t.Map == "" {
		return t.Build
	}
	return t.Build + " on " + t.Map
}

type haltCommand struct {
	haltTarget
	remote
	wary
	Reason string `short:"r" help:"Why; it goes into the audit log."`
	DryRun bool   `help:"Only say what would happen."`
}

func (c haltCommand) Run(r run) error {
	if c.Reason == "" && !c.DryRun {
		return usagef("missing flags: --reason=STRING")
	}
	type halted struct {
		receipt
		Effect canary.HaltEffect
	}
	route, body := path("/v1/builds/{}/halt", c.Build), fields{"map": c.Map, "reason": c.Reason, "dry_run": true}
	if !c.DryRun {
		preview, err := ask[halted](r, c.remote, http.MethodPost, route, body)
		if err != nil {
			return err
		}
		_, warnings := preview.Effect.Sentences()
		if err := c.warn(r, warnings...); err != nil {
			return err
		}
		body["dry_run"] = false
	}
	return show(r, c.remote, http.MethodPost, route, body, func(answer halted) {
		lines, warnings := answer.Effect.Sentences()
		if c.DryRun {
			r.note("A dry run: nothing is halted.")
			lines = append(lines, warnings...)
		} else if answer.report(r, "Halted "+c.String()); answer.AuditID == 0 {
			return
		}
		for _, line := range lines {
			r.say("%s", line)
		}
	})
}

type resumeCommand struct {
	haltTarget
	reasoned
}

func (c resumeCommand) Run(r run) error {
	return c.act(r, path("/v1/builds/{}/resume", c.Build), fields{"map": c.Map}, "Resumed "+c.String())
}
