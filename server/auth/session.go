package auth

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tickwatch/tickwatch/internal/actor"
	"github.com/tickwatch/tickwatch/internal/fault"
	"github.com/tickwatch/tickwatch/internal/ident"
	"github.com/tickwatch/tickwatch/internal/pg"
)

// SessionLifetime is how long a sign-in lasts.
const SessionLifetime = 7 * 24 * time.Hour

// Failed sign-ins allowed in attemptWindow. The limit on an account alone is
// loose, so that a stranger cannot easily lock out whoever is on call.
const (
	attemptWindow        = 15 * time.Minute
	perAccountAndAddress = 5
	perAddress           = 30
	perAccount           = 100
)

// SignIn checks a password and returns the secret of a new session.
func SignIn(ctx context.Context, db pg.DB, name, password, address string, now time.Time) (string, error) {
	name = strings.TrimSpace(name)
	account, from := digest(strings.ToLower(name)), digest(address)
	if err := countAttempt(ctx, db, account, from, now); err != nil {
		return "", err
	}
	var hash string
	if ident.Check("name", name) == nil {
		err := db.QueryRow(ctx, `SELECT password_hash FROM users WHERE lower(name) = lower($1) AND NOT disabled`, name).Scan(&hash)
		if err != nil && !errors.Is(err, pgx.ErrNoRows) {
			return "", err
		}
	}
	if !passwordMatches(hash, password) {
		return "", fault.New(fault.Unauthorized, "that name and password do not match")
	}
	if _, err := db.Exec(ctx, `DELETE FROM sign_in_attempts WHERE account = $1 AND address = $2`, account, from); err != nil {
		return "", err
	}
	return StartSession(ctx, db, name, now)
}

// countAttempt counts before the password is checked, and under a lock, so
// that parallel guesses cannot slip past the limit.
func countAttempt(ctx context.Context, db pg.DB, account, address []byte, now time.Time) error {
	return pgx.BeginFunc(ctx, db, func(tx pgx.Tx) error {
		if err := pg.Lock(ctx, tx, "sign-in"); err != nil {
			return err
		}
		var both, byAddress, byAccount int
		err := tx.QueryRow(ctx, `
			SELECT count(*) FILTER (WHERE account = $1 AND address = $2), count(*) FILTER (WHERE address = $2), count(*) FILTER (WHERE account = $1)
			FROM sign_in_attempts WHERE (account = $1 OR address = $2) AND time > $3`,
			account, address, now.Add(-attemptWindow)).Scan(&both, &byAddress, &byAccount)
		if err != nil {
			return err
		}
		if both >= perAccountAndAddress || byAddress >= perAddress || byAccount >= perAccount {
			refused := fault.New(fault.RateLimited, "too many failed sign-ins; try again in %.0f minutes", attemptWindow.Minutes())
			refused.RetryAfter = attemptWindow
			return refused
		}
		_, err = tx.Exec(ctx, `INSERT INTO sign_in_attempts VALUES ($1, $2, $3)`, account, address, now)
		return err
	})
}

// StartSession signs in a user whose identity the caller has established.
func StartSession(ctx context.Context, db pg.DB, name string, now time.Time) (string, error) {
	secret := rand.Text()
	started, err := db.Exec(ctx, `INSERT INTO sessions SELECT $1, key, $3 FROM users WHERE lower(name) = lower($2) AND NOT disabled`,
		digest(secret), name, now.Add(SessionLifetime))
	if err == nil && started.RowsAffected() == 0 {
		err = fault.New(fault.Unauthorized, "the account %q is disabled or missing", name)
	}
	return secret, err
}

// SessionActor returns who is signed in with that secret.
func SessionActor(ctx context.Context, db pg.DB, secret string, now time.Time) (actor.Actor, error) {
	who := actor.Actor{Kind: actor.User}
	err := db.QueryRow(ctx, `
		SELECT name, role FROM sessions JOIN users ON key = user_key WHERE hash = $1 AND expires_at > $2 AND NOT disabled`,
		digest(secret), now).Scan(&who.Name, &who.Role)
	if errors.Is(err, pgx.ErrNoRows) {
		err = fault.New(fault.Unauthorized, "you are not signed in")
	}
	return who, err
}

// CSRFToken is what a session's forms must send back. It does not reveal the secret.
func CSRFToken(secret string) string {
	return hex.EncodeToString(digest("csrf:" + secret))
}

// SignOut ends a session.
func SignOut(ctx context.Context, db pg.DB, secret string) error {
	_, err := db.Exec(ctx, `DELETE FROM sessions WHERE hash = $1`, digest(secret))
	return err
}

// Prune deletes expired sessions and old sign-in attempts.
func Prune(ctx context.Context, db pg.DB, now time.Time) error {
	_, err := db.Exec(ctx, `
		WITH expired AS (DELETE FROM sessions WHERE expires_at <= $1)
		DELETE FROM sign_in_attempts WHERE time <= $2`, now, now.Add(-attemptWindow))
	return err
}
