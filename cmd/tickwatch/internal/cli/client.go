package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"
	"time"

	"github.com/tickwatch/tickwatch/cmd/tickwatch/internal/stack"
	"github.com/tickwatch/tickwatch/internal/call"
)

const requestTimeout = time.Minute

// remote is the flags of a command that calls the API.
type remote struct {
	URL   string `group:"Connection" help:"The control plane (the running tickwatch dev)."`
	Token string `group:"Connection" help:"An API token."`
	Data  string `group:"Connection" placeholder:"DIR" help:"Without --url: the data directory of the tickwatch dev to call."`
	JSON  bool   `help:"Print the API's answer."`
	// postgres, without a token, has the command run the API's handlers itself.
	postgres string
}

// reasoned is the flags of an operator's action.
type reasoned struct {
	remote
	Reason string `short:"r" required:"" help:"Why; it goes into the audit log."`
}

// fields is a request's body.
type fields map[string]any

// path fills a route with ids, which may hold any character.
func path(route string, ids ...string) string {
	for _, id := range ids {
		route = strings.Replace(route, "{}", url.PathEscape(id), 1)
	}
	return route
}

// locate falls back on the running "dev", but never sends a given token there, or its token elsewhere.
func (c remote) locate() (base, token string, err error) {
	if c.URL != "" && c.Token != "" {
		return strings.TrimRight(c.URL, "/"), c.Token, nil
	}
	if c.URL != "" || c.Token != "" {
		return "", "", usagef("give both --url and --token (TICKWATCH_URL, TICKWATCH_TOKEN), or neither to call the running tickwatch dev")
	}
	dir, err := dataDir(c.Data)
	if err != nil {
		return "", "", err
	}
	env, err := stack.ReadEnv(dir)
	if err != nil {
		return "", "", fmt.Errorf("no tickwatch dev is running in %s; start one, or give --url and --token", dir)
	}
	return env.URL, env.Token, nil
}

// fetch makes one request and returns the answer's body.
func (c remote) fetch(r run, method, path string, body any) (json.RawMessage, error) {
	base, token, err := c.locate()
	if c.postgres != "" && c.Token == "" {
		var stop func()
		if base, token, stop, err = stack.PrivateAPI(r, c.postgres, r.log); err == nil {
			defer stop()
		}
	}
	if err != nil {
		return nil, err
	}
	var payload []byte
	if body != nil {
		if payload, err = json.Marshal(body); err != nil {
			return nil, err
		}
	}
	ctx, cancel := context.WithTimeout(r, requestTimeout)
	defer cancel()
	from, err := open(ctx, base, call.Request{Method: method, URL: base + path, Token: token, Body: payload})
	if err != nil {
		return nil, err
	}
	defer func() { _ = from.Close() }()
	answer, err := io.ReadAll(from)
	if err == nil && !json.Valid(answer) {
		err = fmt.Errorf("%s did not answer with JSON; is it a Tickwatch control plane?", base)
	}
	return answer, err
}

func open(ctx context.Context, base string, request call.Request) (io.ReadCloser, error) {
	body, err := call.Shared("the control plane at "+base).Open(ctx, request)
	if errors.Is(err, call.ErrBadURL) {
		return nil, usagef("--url %q must look like https://tickwatch.example.com", base)
	}
	return body, err
}

// ask makes one request and decodes the answer.
func ask[T any](r run, c remote, method, path string, body any) (answer T, err error) {
	raw, err := c.fetch(r, method, path, body)
	if err != nil {
		return answer, err
	}
	return answer, json.Unmarshal(raw, &answer)
}

// show makes one request, and prints the answer through describe or, with --json, as it is.
func show[T any](r run, c remote, method, path string, body any, describe func(T)) error {
	raw, err := c.fetch(r, method, path, body)
	if err != nil {
		return err
	}
	if c.JSON {
		return r.printJSON(raw)
	}
	var answer T
	if err := json.Unmarshal(raw, &answer); err != nil {
		return err
	}
	describe(answer)
	return nil
}
