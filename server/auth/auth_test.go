package auth

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tickwatch/tickwatch/internal/actor"
	"github.com/tickwatch/tickwatch/internal/dbtest"
	"github.com/tickwatch/tickwatch/internal/fault"
	. "github.com/tickwatch/tickwatch/internal/scenario"
)

const password = "correct horse battery"

var admin = As(actor.Admin)

func withOnCall(t *testing.T) *pgxpool.Pool {
	t.Parallel()
	db := dbtest.Postgres(t)
	Must(AddUser(t.Context(), db, admin, "On-Call", actor.LiveOps, password))(t)
	return db
}

func TestASessionFollowsItsAccount(t *testing.T) {
	db, ctx := withOnCall(t), t.Context()
	secret := Must(SignIn(ctx, db, " on-call", password, "a", At(0)))(t)
	Must(ChangeUser(ctx, db, admin, "on-call", UserChange{Role: actor.Viewer}))(t)
	Equal(t, Must(SessionActor(ctx, db, secret, At(time.Hour)))(t), actor.Actor{Name: "On-Call", Kind: actor.User, Role: actor.Viewer})
	Refused(t, Err(SessionActor(ctx, db, secret, At(SessionLifetime))), fault.Unauthorized, "not signed in")

	Must(ChangeUser(ctx, db, admin, "on-call", UserChange{Password: password + "!"}))(t)
	Refused(t, Err(SessionActor(ctx, db, secret, At(0))), fault.Unauthorized, "not signed in")
	Must(ChangeUser(ctx, db, admin, "on-call", UserChange{Disabled: new(true)}))(t)
	Refused(t, Err(SignIn(ctx, db, "on-call", password+"!", "a", At(0))), fault.Unauthorized, "do not match")
}

func TestParallelGuessesStopAtTheLimitWithoutLockingOthersOut(t *testing.T) {
	db, ctx := withOnCall(t), t.Context()
	var checked atomic.Int32
	var guesses sync.WaitGroup
	for i := range 12 {
		guesses.Go(func() {
			if fault.Is(Err(SignIn(ctx, db, "on-call", fmt.Sprint(i), "attacker", At(0))), fault.Unauthorized) {
				checked.Add(1)
			}
		})
	}
	guesses.Wait()
	Equal(t, checked.Load(), perAccountAndAddress)
	Refused(t, Err(SignIn(ctx, db, "ON-CALL", password, "attacker", At(0))), fault.RateLimited, "15 minutes")
	Must(SignIn(ctx, db, "on-call", password, "home", At(0)))(t)
	Must(SignIn(ctx, db, "on-call", password, "attacker", At(attemptWindow)))(t)
}

func TestAccountsAreCheckedAndOnlyAnAdminManagesThem(t *testing.T) {
	db, ctx := withOnCall(t), t.Context()
	Refused(t, Err(AddUser(ctx, db, admin, "on-call", actor.Viewer, password)), fault.Conflict, "already")
	Refused(t, Err(AddUser(ctx, db, admin, "x", actor.Viewer, "short")), fault.Invalid, "at least 12")
	Refused(t, Err(AddUser(ctx, db, admin, "x", actor.GameServer, password)), fault.Invalid, "role")
	Refused(t, Err(ChangeUser(ctx, db, As(actor.LiveOps), "on-call", UserChange{Role: actor.Admin})), fault.Forbidden, "admin")
	Must(AddUser(ctx, db, admin, "linked", actor.Admin, ""))(t)
	for _, name := range []string{"linked", "nobody", "nul\x00"} {
		Refused(t, Err(SignIn(ctx, db, name, "", "a", At(0))), fault.Unauthorized, "do not match")
	}
}

func TestARevokedTokenIsDeadAndItsNameFree(t *testing.T) {
	db, ctx := withOnCall(t), t.Context()
	first := Must(CreateToken(ctx, db, admin, "nodes", actor.GameServer))(t)
	Equal(t, Must(TokenActor(ctx, db, first.Secret))(t), actor.Actor{Name: "nodes", Kind: actor.Token, Role: actor.GameServer})
	Refused(t, Err(CreateToken(ctx, db, admin, "nodes", actor.Node)), fault.Conflict, "already")
	Must(RevokeToken(ctx, db, admin, first.ID))(t)
	second := Must(CreateToken(ctx, db, admin, "nodes", actor.Node))(t)
	Must(RevokeToken(ctx, db, admin, "nodes"))(t)
	for _, token := range []IssuedToken{first, second} {
		Refused(t, Err(TokenActor(ctx, db, token.Secret)), fault.Unauthorized, "revoked")
	}
}
