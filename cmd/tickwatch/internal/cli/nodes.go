package cli

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/tickwatch/tickwatch/internal/fault"
	"github.com/tickwatch/tickwatch/internal/page"
	"github.com/tickwatch/tickwatch/internal/prose"
	"github.com/tickwatch/tickwatch/server/capacity"
)

type nodeCommands struct {
	List    nodeListCommand    `cmd:"" help:"List the nodes."`
	Drain   nodeDrainCommand   `cmd:"" help:"Stop new matches on a node, and let its own finish."`
	Undrain nodeUndrainCommand `cmd:"" help:"Let a drained node have matches again."`
}

type nodeListCommand struct{ remote }

func (c nodeListCommand) Run(r run) error {
	return show(r, c.remote, http.MethodGet, "/v1/nodes", nil, func(nodes page.Of[capacity.Node]) {
		table(r, "NODE\tREGION\tSTATE\tLIVE\tREADY\tSTARTING\tPENDING RESULTS\tLAST HEARD", nodes.Items, func(n capacity.Node) string {
			return fmt.Sprintf("%s\t%s\t%s\t%d\t%d\t%d\t%d\t%s", n.ID, n.Region, n.State, n.Live, n.ReadyServers(), n.Starting, n.PendingResults, instant(n.LastSeen))
		})
	})
}

type nodeDrainCommand struct {
	Node string `arg:""`
	Wait bool   `help:"Return once it is empty. After 45 minutes, or if it goes silent first, exit with 3."`
	wary
	reasoned
}

func (c nodeDrainCommand) Run(r run) error {
	preview, err := ask[capacity.DrainPreview](r, c.remote, http.MethodGet, path("/v1/nodes/{}/drain-preview", c.Node), nil)
	if err == nil {
		err = c.warn(r, preview.Warnings...)
	}
	if err == nil {
		err = c.act(r, path("/v1/nodes/{}/drain", c.Node), fields{}, "Drained "+c.Node+", which has "+prose.Plural(preview.Matches, "match", "matches")+" to finish")
	}
	if err != nil || !c.Wait {
		return err
	}
	return c.wait(r)
}

func (c nodeDrainCommand) wait(r run) error {
	for left := -1; ; {
		node, err := ask[capacity.Node](r, c.remote, http.MethodGet, path("/v1/nodes/{}", c.Node), nil)
		switch {
		case fault.Is(err, fault.Unavailable): // A replica may be restarting.
		case err != nil:
			return err
		case node.State == capacity.Drained || node.State == capacity.Gone:
			r.note("%s is empty.", c.Node)
			return nil
		case node.State != capacity.Draining:
			return badVerdict{fmt.Errorf("node %s is %s, with %d matches and %d results on it", c.Node, node.State, node.Live, node.PendingResults)}
		case node.Live != left:
			left = node.Live
			r.note("Waiting for %s.", prose.Plural(left, "match", "matches"))
		}
		select {
		case <-time.After(time.Second + rand.N(time.Second)):
		case <-r.Done():
			return fmt.Errorf("stopped waiting; %s stays drained", c.Node)
		}
	}
}

type nodeUndrainCommand struct {
	Node string `arg:""`
	reasoned
}

func (c nodeUndrainCommand) Run(r run) error {
	return c.act(r, path("/v1/nodes/{}/undrain", c.Node), fields{}, "Undrained "+c.Node)
}
