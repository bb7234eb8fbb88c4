-- +goose Up
CREATE TABLE audit (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    time       timestamptz NOT NULL,
    actor      text NOT NULL,
    actor_kind text NOT NULL,
    action     text NOT NULL,
    target     text NOT NULL,
    summary    text NOT NULL,
    reason     text NOT NULL,
    detail     jsonb NOT NULL
);
CREATE INDEX audit_by_time ON audit (time);
CREATE INDEX audit_by_target ON audit (target, id);

CREATE TABLE users (
    key           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name          text NOT NULL,
    role          text NOT NULL,
    password_hash text NOT NULL, -- empty: cannot sign in with a password
    disabled      boolean NOT NULL DEFAULT false,
    created_at    timestamptz NOT NULL
);
CREATE UNIQUE INDEX users_by_name ON users (lower(name));

CREATE TABLE sessions (
    hash       bytea PRIMARY KEY,
    user_key   bigint NOT NULL REFERENCES users ON DELETE CASCADE,
    expires_at timestamptz NOT NULL
);
CREATE INDEX sessions_by_expiry ON sessions (expires_at);

-- Hashes, so that neither an address nor a password typed as a name is kept.
CREATE TABLE sign_in_attempts (
    account bytea NOT NULL,
    address bytea NOT NULL,
    time    timestamptz NOT NULL
);
CREATE INDEX sign_in_attempts_by_account ON sign_in_attempts (account);
CREATE INDEX sign_in_attempts_by_address ON sign_in_attempts (address);

CREATE TABLE tokens (
    id         text PRIMARY KEY,
    name       text NOT NULL,
    scope      text NOT NULL,
    hash       bytea NOT NULL UNIQUE,
    created_at timestamptz NOT NULL,
    revoked_at timestamptz
);
CREATE UNIQUE INDEX tokens_by_name ON tokens (name) WHERE revoked_at IS NULL;

CREATE TABLE idempotency_keys (
    key         bytea PRIMARY KEY,
    fingerprint bytea NOT NULL,
    status      integer, -- null while the first request runs
    response    bytea,
    claimed_at  timestamptz NOT NULL
);
CREATE INDEX idempotency_keys_by_time ON idempotency_keys (claimed_at);
