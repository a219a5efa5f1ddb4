-- The process that has a conversation's live shell.
CREATE TABLE conversation_homes (
    conversation BIGINT PRIMARY KEY,
    node         TEXT NOT NULL,
    expires      BIGINT NOT NULL
);
