-- Numbers come from here and are never used twice, since conversations go on quoting them.
CREATE TABLE memory_counter (
    name TEXT PRIMARY KEY,
    last BIGINT NOT NULL
) WITHOUT ROWID;

CREATE TABLE memory_notes (
    id      BIGINT PRIMARY KEY,
    scope   TEXT NOT NULL,
    author  TEXT NOT NULL,
    created BIGINT NOT NULL,
    text    TEXT NOT NULL
);
CREATE INDEX memory_notes_scope ON memory_notes (scope, id);

-- An event that is in the search index. Its text stays in the event log alone.
CREATE TABLE memory_passages (
    id           AUTO_KEY,
    room         TEXT NOT NULL,
    conversation BIGINT NOT NULL,
    seq          BIGINT NOT NULL
);
CREATE INDEX memory_passages_room ON memory_passages (room);

-- How far each conversation has been indexed.
CREATE TABLE memory_progress (
    room         TEXT NOT NULL,
    conversation BIGINT NOT NULL,
    seq          BIGINT NOT NULL,
    PRIMARY KEY (room, conversation)
) WITHOUT ROWID;
