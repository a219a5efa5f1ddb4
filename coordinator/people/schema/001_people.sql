-- An account has a row once there is something to remember about it.
CREATE TABLE people_accounts (
    account  TEXT PRIMARY KEY,
    -- One of the linked accounts, which all of them name here.
    person   TEXT NOT NULL,
    -- The platform's other id for the same account.
    alias    TEXT NOT NULL DEFAULT '',
    -- An owner's decision, which goes before the config.
    access   TEXT NOT NULL DEFAULT '' CHECK (access IN ('', 'allowed', 'revoked')),
    name     TEXT NOT NULL DEFAULT '',
    timezone TEXT NOT NULL DEFAULT '',
    -- The account's direct chat, known once it has taken part in a link.
    room     TEXT NOT NULL DEFAULT '',
    unlinked BIGINT NOT NULL DEFAULT 0
) WITHOUT ROWID;
CREATE INDEX people_accounts_person ON people_accounts (person);
CREATE INDEX people_accounts_alias ON people_accounts (alias);
CREATE INDEX people_accounts_room ON people_accounts (room);

-- An owner's choices for a room. The empty room is the whole service.
CREATE TABLE people_settings (
    room  TEXT NOT NULL,
    name  TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (room, name)
) WITHOUT ROWID;

CREATE TABLE people_codes (
    hash    TEXT PRIMARY KEY,
    account TEXT NOT NULL UNIQUE,
    expires BIGINT NOT NULL
) WITHOUT ROWID;

CREATE TABLE people_strangers (
    id      AUTO_KEY,
    account TEXT NOT NULL UNIQUE,
    name    TEXT NOT NULL,
    -- The group that they wrote in, or empty for a direct chat.
    room    TEXT NOT NULL,
    told    BOOLEAN NOT NULL DEFAULT FALSE
);
