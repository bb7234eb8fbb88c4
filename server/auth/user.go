// Package auth keeps accounts, sign-ins and machine tokens.
//
// Secrets are stored only as hashes, and every request reads the role afresh,
// so a change of access applies at once on every replica.
package auth

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tickwatch/tickwatch/internal/actor"
	"github.com/tickwatch/tickwatch/internal/audit"
	"github.com/tickwatch/tickwatch/internal/fault"
	"github.com/tickwatch/tickwatch/internal/ident"
	"github.com/tickwatch/tickwatch/internal/pg"
)

// User is a person's account.
type User struct {
	Name      string     `json:"name"`
	Role      actor.Role `json:"role"`
	Disabled  bool       `json:"disabled"`
	CreatedAt time.Time  `json:"created_at"`
}

// UserChange lists what to change in an account; empty fields stay as they are.
type UserChange struct {
	Role     actor.Role `json:"role,omitempty"`
	Password string     `json:"password,omitempty"`
	Disabled *bool      `json:"disabled,omitempty"`
}

const selectUsers = `SELECT name, role, disabled, created_at FROM users `

// Users lists the accounts.
func Users(ctx context.Context, db pg.DB, who actor.Actor) ([]User, error) {
	if err := who.Require(actor.Administer); err != nil {
		return nil, err
	}
	return pg.Structs[User](ctx, db, selectUsers+`ORDER BY lower(name)`)
}

func checkRole(field string, role actor.Role, allowed []actor.Role) error {
	if !slices.Contains(allowed, role) {
		return fault.AtField(field, "is %q; it must be one of %v", role, allowed)
	}
	return nil
}

// AddUser creates an account. Without a password nobody can sign in to it
// through the form.
func AddUser(ctx context.Context, db pg.DB, intent audit.Intent, name string, role actor.Role, password string) (audit.ID, error) {
	return audit.Commit(ctx, db, intent, actor.Administer, func(tx pgx.Tx) (*audit.Change, error) {
		if err := ident.Check("name", name); err != nil {
			return nil, err
		}
		if err := checkRole("role", role, actor.UserRoles()); err != nil {
			return nil, err
		}
		hash, err := hashPassword(password)
		if err != nil {
			return nil, err
		}
		added, err := tx.Exec(ctx, `INSERT INTO users (name, role, password_hash, created_at) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`,
			name, role, hash, intent.Now)
		if err == nil && added.RowsAffected() == 0 {
			err = fault.New(fault.Conflict, "there is already a user %q", name)
		}
		return &audit.Change{Action: "user.add", Target: "user:" + name, Summary: fmt.Sprintf("Added %s as %s", name, role)}, err
	})
}

// ChangeUser changes an account. A new password or disabling it ends its sign-ins.
func ChangeUser(ctx context.Context, db pg.DB, intent audit.Intent, name string, change UserChange) (audit.ID, error) {
	return audit.Commit(ctx, db, intent, actor.Administer, func(tx pgx.Tx) (*audit.Change, error) {
		user, err := pg.One[User](ctx, tx, "user", name, selectUsers+`WHERE lower(name) = lower($1) FOR UPDATE`, name)
		if err != nil {
			return nil, err
		}
		var changed []string
		if change.Role != "" && change.Role != user.Role {
			if err := checkRole("role", change.Role, actor.UserRoles()); err != nil {
				return nil, err
			}
			changed = append(changed, fmt.Sprintf("role from %s to %s", user.Role, change.Role))
			user.Role = change.Role
		}
		if change.Disabled != nil && *change.Disabled != user.Disabled {
			user.Disabled = *change.Disabled
			changed = append(changed, map[bool]string{true: "disabled", false: "enabled"}[user.Disabled])
		}
		hash, err := hashPassword(change.Password)
		if hash != "" {
			changed = append(changed, "new password")
		}
		if err != nil || len(changed) == 0 {
			return nil, err
		}
		_, err = tx.Exec(ctx, `
			WITH changed AS (
				UPDATE users SET role = $2, disabled = $3, password_hash = coalesce(nullif($4, ''), password_hash)
				WHERE name = $1 RETURNING key)
			DELETE FROM sessions WHERE user_key IN (SELECT key FROM changed) AND ($3 OR $4 <> '')`,
			user.Name, user.Role, user.Disabled, hash)
		return &audit.Change{Action: "user.change", Target: "user:" + user.Name, Summary: "Changed " + user.Name + ": " + strings.Join(changed, ", ")}, err
	})
}
