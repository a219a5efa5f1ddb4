CREATE TABLE conversations (
    id      AUTO_KEY,
    chat    TEXT NOT NULL,
    created BIGINT NOT NULL
);

-- A chat has a row once paws has taken part in it.
CREATE TABLE chats (
    key          TEXT PRIMARY KEY,
    conversation BIGINT NOT NULL
) WITHOUT ROWID;

CREATE TABLE events (
    conversation BIGINT NOT NULL,
    seq          BIGINT NOT NULL CHECK (seq > 0),
    time         BIGINT NOT NULL,
    kind         TEXT NOT NULL,
    body         TEXT NOT NULL,
    PRIMARY KEY (conversation, seq)
);

CREATE TABLE overheard (
    id      AUTO_KEY,
    chat    TEXT NOT NULL,
    expires BIGINT NOT NULL,
    line    TEXT NOT NULL
);
CREATE INDEX overheard_chat ON overheard (chat, id);

CREATE TABLE room_settings (
    room  TEXT NOT NULL,
    name  TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (room, name)
) WITHOUT ROWID;

CREATE TABLE cursors (
    platform TEXT NOT NULL,
    key      TEXT NOT NULL,
    value    TEXT NOT NULL,
    PRIMARY KEY (platform, key)
) WITHOUT ROWID;

-- A turn's answer that is shown as it grows, by the key of its outbox row.
CREATE TABLE previews (
    turn TEXT PRIMARY KEY,
    key  TEXT NOT NULL
) WITHOUT ROWID;

-- A turn that waits for a decision. The conversation's log has the question and keeps the answer.
CREATE TABLE approvals (
    id        TEXT PRIMARY KEY,
    turn      TEXT NOT NULL UNIQUE,
    platform  TEXT NOT NULL,
    chat      TEXT NOT NULL,
    lane      TEXT NOT NULL,
    principal TEXT NOT NULL,
    asked     BIGINT NOT NULL,
    expires   BIGINT NOT NULL,
    approved  BOOLEAN NOT NULL DEFAULT FALSE,
    decider   TEXT NOT NULL DEFAULT '',
    reason    TEXT NOT NULL DEFAULT '',
    CHECK (decider <> '' OR NOT approved)
);
CREATE INDEX approvals_chat ON approvals (chat);
