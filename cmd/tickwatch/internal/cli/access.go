package cli

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/tickwatch/tickwatch/internal/page"
	"github.com/tickwatch/tickwatch/server/auth"
)

// direct is the flag of the commands that must work before any token exists.
type direct struct {
	Postgres string `group:"Connection" placeholder:"URL" help:"Without a token: act on this database itself, to make the first admin or token."`
}

func (d direct) on(c remote) remote {
	c.postgres = d.Postgres
	return c
}

type userCommands struct {
	List   userListCommand   `cmd:"" help:"List accounts."`
	Add    userAddCommand    `cmd:"" help:"Add an account."`
	Change userChangeCommand `cmd:"" help:"Change an account's role or password, or disable it."`
}

type userListCommand struct {
	remote
	direct
}

func (c userListCommand) Run(r run) error {
	return show(r, c.on(c.remote), http.MethodGet, "/v1/users", nil, func(users page.Of[auth.User]) {
		table(r, "NAME\tROLE\tDISABLED", users.Items, func(u auth.User) string { return fmt.Sprintf("%s\t%s\t%t", u.Name, u.Role, u.Disabled) })
	})
}

// accountChange is the flags of a command that may set a password. There is
// no flag for the password itself, which would show in the process list.
type accountChange struct {
	Name string `arg:"" help:"The name to sign in with."`
	reasoned
	direct
	PasswordStdin bool `help:"Read the password from standard input."`
}

func (c accountChange) send(r run, method, path string, body fields, generate bool, done string) error {
	body["reason"] = c.Reason
	if c.PasswordStdin {
		line, err := bufio.NewReader(r.Stdin).ReadString('\n')
		if line = strings.TrimRight(line, "\r\n"); line == "" || (err != nil && !errors.Is(err, io.EOF)) {
			return errors.New("there is no password on standard input")
		}
		body["password"], generate = line, false
	} else if generate {
		body["password"] = strings.ToLower(rand.Text())
	}
	answer, err := ask[receipt](r, c.on(c.remote), method, path, body)
	switch {
	case err != nil:
		return err
	case c.JSON && generate:
		return r.printJSON(fields{"audit_id": answer.AuditID, "password": body["password"]})
	case c.JSON:
		return r.printJSON(answer)
	}
	if answer.report(r, done); generate {
		r.say("Password: %s", body["password"])
	}
	return nil
}

type userAddCommand struct {
	accountChange
	Role string `default:"viewer" enum:"viewer,liveops,safety,admin" help:"viewer, liveops, safety or admin."`
}

func (c userAddCommand) Run(r run) error {
	return c.send(r, http.MethodPost, "/v1/users", fields{"name": c.Name, "role": c.Role}, true, "Added "+c.Name+" as "+c.Role)
}

type userChangeCommand struct {
	accountChange
	Role          string `default:"" enum:",viewer,liveops,safety,admin" help:"viewer, liveops, safety or admin."`
	ResetPassword bool   `help:"Make and print a new password."`
	Disable       bool   `xor:"state" help:"End its sign-ins and refuse new ones."`
	Enable        bool   `xor:"state" help:"Undo --disable."`
}

func (c userChangeCommand) Run(r run) error {
	body := fields{"role": c.Role}
	if c.Disable || c.Enable {
		body["disabled"] = c.Disable
	}
	return c.send(r, http.MethodPatch, path("/v1/users/{}", c.Name), body, c.ResetPassword, "Changed "+c.Name)
}

type tokenCommands struct {
	List   tokenListCommand   `cmd:"" help:"List tokens."`
	Create tokenCreateCommand `cmd:"" help:"Create a token and print its secret, once."`
	Revoke tokenRevokeCommand `cmd:"" help:"Revoke a token. This cannot be undone."`
}

type tokenListCommand userListCommand

func (c tokenListCommand) Run(r run) error {
	return show(r, c.on(c.remote), http.MethodGet, "/v1/tokens", nil, func(tokens page.Of[auth.Token]) {
		table(r, "ID\tNAME\tSCOPE\tCREATED\tREVOKED", tokens.Items, func(t auth.Token) string {
			return fmt.Sprintf("%s\t%s\t%s\t%s\t%t", t.ID, t.Name, t.Scope, t.CreatedAt.Format(time.RFC3339), t.RevokedAt != nil)
		})
	})
}

type tokenRevokeCommand struct {
	Name string `arg:"" help:"The token's name, as the audit log shows it."`
	reasoned
	direct
}

func (c tokenRevokeCommand) Run(r run) error {
	c.remote = c.on(c.remote)
	return c.act(r, path("/v1/tokens/{}/revoke", c.Name), fields{}, "Revoked "+c.Name)
}

type tokenCreateCommand struct {
	tokenRevokeCommand
	Scope string `required:"" enum:"viewer,liveops,safety,admin,gameserver,node,backend" help:"A role, or gameserver, node or backend."`
}

func (c tokenCreateCommand) Run(r run) error {
	return show(r, c.on(c.remote), http.MethodPost, "/v1/tokens", fields{"name": c.Name, "scope": c.Scope, "reason": c.Reason}, func(token auth.IssuedToken) {
		r.note("Created %s with scope %s. Its secret is not shown again:", token.Name, token.Scope)
		r.say("%s", token.Secret)
	})
}
