package auth

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tickwatch/tickwatch/internal/actor"
	"github.com/tickwatch/tickwatch/internal/audit"
	"github.com/tickwatch/tickwatch/internal/fault"
	"github.com/tickwatch/tickwatch/internal/ident"
	"github.com/tickwatch/tickwatch/internal/pg"
)

// Token is a machine's credential, without its secret.
type Token struct {
	ID        string     `json:"id"`
	Name      string     `json:"name"`
	Scope     actor.Role `json:"scope"`
	CreatedAt time.Time  `json:"created_at"`
	RevokedAt *time.Time `json:"revoked_at,omitempty"`
}

// IssuedToken is a new token. Its secret cannot be read again.
type IssuedToken struct {
	Token
	Secret string `json:"secret"`
}

// Tokens lists the tokens, revoked ones too.
func Tokens(ctx context.Context, db pg.DB, who actor.Actor) ([]Token, error) {
	if err := who.Require(actor.Administer); err != nil {
		return nil, err
	}
	return pg.Structs[Token](ctx, db, `SELECT id, name, scope, created_at, revoked_at FROM tokens ORDER BY created_at, id`)
}

// CreateToken issues a token that may do only what its scope allows.
func CreateToken(ctx context.Context, db pg.DB, intent audit.Intent, name string, scope actor.Role) (IssuedToken, error) {
	token := IssuedToken{
		Token:  Token{ID: ident.New("tok"), Name: name, Scope: scope, CreatedAt: intent.Now},
		Secret: "tw_" + rand.Text(),
	}
	_, err := audit.Commit(ctx, db, intent, actor.Administer, func(tx pgx.Tx) (*audit.Change, error) {
		if err := ident.Check("name", name); err != nil {
			return nil, err
		}
		if err := checkRole("scope", scope, actor.TokenScopes()); err != nil {
			return nil, err
		}
		added, err := tx.Exec(ctx, `INSERT INTO tokens (id, name, scope, hash, created_at) VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING`,
			token.ID, name, scope, digest(token.Secret), intent.Now)
		if err == nil && added.RowsAffected() == 0 {
			err = fault.New(fault.Conflict, "there is already a token named %q; revoke it or choose another name", name)
		}
		return &audit.Change{Action: "token.create", Target: "token:" + name, Summary: fmt.Sprintf("Created token %s with scope %s", name, scope)}, err
	})
	if err != nil {
		return IssuedToken{}, err
	}
	return token, nil
}

// RevokeToken ends a token, given by id or name, for good.
func RevokeToken(ctx context.Context, db pg.DB, intent audit.Intent, idOrName string) (audit.ID, error) {
	return audit.Commit(ctx, db, intent, actor.Administer, func(tx pgx.Tx) (*audit.Change, error) {
		token, err := pg.One[Token](ctx, tx, "token", idOrName, `
			SELECT id, name, revoked_at FROM tokens WHERE $1 IN (id, name) ORDER BY id = $1 DESC, revoked_at DESC LIMIT 1 FOR UPDATE`, idOrName)
		if err != nil || token.RevokedAt != nil {
			return nil, err
		}
		_, err = tx.Exec(ctx, `UPDATE tokens SET revoked_at = $2 WHERE id = $1`, token.ID, intent.Now)
		return &audit.Change{Action: "token.revoke", Target: "token:" + token.Name, Summary: "Revoked token " + token.Name}, err
	})
}

// TokenActor returns who holds that secret.
func TokenActor(ctx context.Context, db pg.DB, secret string) (actor.Actor, error) {
	who := actor.Actor{Kind: actor.Token}
	err := db.QueryRow(ctx, `SELECT name, scope FROM tokens WHERE hash = $1 AND revoked_at IS NULL`, digest(secret)).Scan(&who.Name, &who.Role)
	if errors.Is(err, pgx.ErrNoRows) {
		err = fault.New(fault.Unauthorized, "the token is unknown or revoked")
	}
	return who, err
}
