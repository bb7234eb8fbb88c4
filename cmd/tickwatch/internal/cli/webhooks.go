package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/tickwatch/tickwatch/internal/page"
	"github.com/tickwatch/tickwatch/server/webhooks"
)

// testPatience outlasts one attempt's timeout, and a dead sender's lease.
const testPatience = 45 * time.Second

type webhookCommands struct {
	List       webhookListCommand       `cmd:"" help:"List webhooks, and how their deliveries are going."`
	Add        webhookAddCommand        `cmd:"" help:"Add a webhook and print its secret, once."`
	Test       webhookTestCommand       `cmd:"" help:"Send a test event, and wait for the answer."`
	Deliveries webhookDeliveriesCommand `cmd:"" help:"List a webhook's latest deliveries."`
	Redeliver  webhookRedeliverCommand  `cmd:"" help:"Send a delivery's event again."`
	Subscribe  webhookSubscribeCommand  `cmd:"" help:"Replace a webhook's event patterns."`
	Pause      webhookPauseCommand      `cmd:"" help:"Stop sending. Events go on queueing."`
	Resume     webhookResumeCommand     `cmd:"" help:"Undo a pause."`
	Rotate     webhookRotateCommand     `cmd:"" help:"Replace the secret and print the new one, once."`
	Remove     webhookRemoveCommand     `cmd:"" help:"Remove a webhook. This cannot be undone."`
}

func checkPublicURL(given string) error {
	parsed, err := url.Parse(given)
	if given != "" && (err != nil || parsed.Host == "" || (parsed.Scheme != "http" && parsed.Scheme != "https") ||
		strings.TrimRight(given, "/") != parsed.Scheme+"://"+parsed.Host) {
		return usagef("--public-url %q must look like https://tickwatch.example.com, with no path", given)
	}
	return nil
}

type webhookListCommand struct{ remote }

func (c webhookListCommand) Run(r run) error {
	return show(r, c.remote, http.MethodGet, "/v1/webhooks", nil, func(hooks page.Of[webhooks.Webhook]) {
		table(r, "ID\tKIND\tURL\tEVENTS\tPAUSED\tPENDING\tFAILED\tLAST ERROR", hooks.Items, func(w webhooks.Webhook) string {
			return fmt.Sprintf("%s\t%s\t%s\t%s\t%t\t%d\t%d\t%s", w.ID, w.Kind, w.URL, strings.Join(w.Events, ","), w.Paused, w.Pending, w.Failed, w.LastError)
		})
	})
}

// onWebhook is the flags of an action on one webhook.
type onWebhook struct {
	ID string `arg:"" help:"The webhook's id."`
	reasoned
}

func (c onWebhook) route(verb string) string { return path("/v1/webhooks/{}/"+verb, c.ID) }

func (c onWebhook) issue(r run, route string, body fields, done string) error {
	body["reason"] = c.Reason
	return show(r, c.remote, http.MethodPost, route, body, func(issued webhooks.IssuedSecret) {
		if issued.Secret == "" {
			receipt{int64(issued.AuditID)}.report(r, done)
			return
		}
		r.note("%s (audit entry %d). Its secret is not shown again:", done, issued.AuditID)
		r.say("%s", issued.Secret)
	})
}

type webhookAddCommand struct {
	onWebhook
	To     string   `arg:"" help:"The URL to post to, or - to read it from standard input."`
	Kind   string   `default:"webhook" help:"webhook, slack, discord or alertmanager."`
	Events []string `default:"*" help:"Event types, noun.* or *."`
}

func (c webhookAddCommand) Run(r run) error {
	if c.To == "-" {
		lines := bufio.NewScanner(r.Stdin)
		if !lines.Scan() {
			return errors.New("there is no URL on standard input")
		}
		c.To = lines.Text()
	}
	return c.issue(r, "/v1/webhooks", fields{"id": c.ID, "url": c.To, "kind": c.Kind, "events": c.Events}, "Added "+c.ID)
}

type webhookRotateCommand struct {
	onWebhook
	Overlap time.Duration `default:"24h" help:"How long the old secret signs too."`
}

func (c webhookRotateCommand) Run(r run) error {
	return c.issue(r, c.route("rotate"), fields{"overlap_s": int(c.Overlap.Seconds())}, "Rotated "+c.ID)
}

type webhookPauseCommand struct{ onWebhook }

func (c webhookPauseCommand) Run(r run) error {
	return c.act(r, c.route("pause"), fields{}, "Paused "+c.ID)
}

type webhookResumeCommand struct{ onWebhook }

func (c webhookResumeCommand) Run(r run) error {
	return c.act(r, c.route("resume"), fields{}, "Resumed "+c.ID)
}

type webhookSubscribeCommand struct {
	onWebhook
	Events []string `required:"" help:"Event types, noun.* or *."`
}

func (c webhookSubscribeCommand) Run(r run) error {
	return c.act(r, c.route("subscribe"), fields{"events": c.Events}, "Changed the events of "+c.ID)
}

type webhookRemoveCommand struct {
	onWebhook
	wary
}

func (c webhookRemoveCommand) Run(r run) error {
	if err := c.warn(r, "its URL, its secret and any events that wait for it are lost for good"); err != nil {
		return err
	}
	return c.act(r, c.route("remove"), fields{}, "Removed "+c.ID)
}

type webhookRedeliverCommand struct {
	onWebhook
	Delivery int64 `arg:"" help:"The delivery's number, as deliveries lists it."`
}

func (c webhookRedeliverCommand) Run(r run) error {
	return c.act(r, c.route("redeliver"), fields{"delivery": c.Delivery}, "Queued the event again")
}

type webhookDeliveriesCommand struct {
	ID    string `arg:"" help:"The webhook's id."`
	State string `default:"" enum:",pending,delivered,failed,requeued" help:"Only pending, delivered, failed or requeued ones."`
	Limit int    `default:"50" help:"How many, at most 1000."`
	remote
}

func (c webhookDeliveriesCommand) Run(r run) error {
	query := url.Values{"limit": {strconv.Itoa(c.Limit)}, "state": {c.State}}
	return show(r, c.remote, http.MethodGet, path("/v1/webhooks/{}/deliveries?", c.ID)+query.Encode(), nil, func(found page.Of[webhooks.Delivery]) {
		table(r, "DELIVERY\tQUEUED\tEVENT\tSUBJECT\tSTATE\tATTEMPTS\tERROR", found.Items, func(d webhooks.Delivery) string {
			return fmt.Sprintf("%d\t%s\t%s\t%s\t%s\t%d\t%s", d.ID, instant(d.QueuedAt), d.Event.Type, d.Event.Subject, d.State, d.Attempts, d.Error)
		})
	})
}

type webhookTestCommand struct{ onWebhook }

func (c webhookTestCommand) Run(r run) error {
	if _, err := c.fetch(r, http.MethodPost, c.route("test"), fields{"reason": c.Reason}); err != nil {
		return err
	}
	hookPath := path("/v1/webhooks/{}", c.ID)
	r.note("Queued a test event; waiting for the answer.")
	// A test ends any wait for a retry, so a new wait means that an attempt has failed since.
	for deadline := time.Now().Add(testPatience); ; time.Sleep(200 * time.Millisecond) {
		hook, err := ask[webhooks.Webhook](r, c.remote, http.MethodGet, hookPath, nil)
		switch {
		case err != nil:
			return err
		case hook.Pending == 0 && hook.LastError == "" && c.JSON:
			return r.printJSON(hook)
		case hook.Pending == 0 && hook.LastError == "":
			r.say("%s took the test event.", c.ID)
			return nil
		case hook.Pending == 0 || hook.Paused || hook.RetryAt != nil || time.Now().After(deadline):
			return fmt.Errorf("%s has not taken the test event: %s (%d waiting)", c.ID, cmp.Or(hook.LastError, "it has not been sent yet"), hook.Pending)
		}
	}
}
