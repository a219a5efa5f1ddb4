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
