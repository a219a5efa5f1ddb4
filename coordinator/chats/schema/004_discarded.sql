-- Conversations that no chat has any more, and whose events are being deleted in batches.
CREATE TABLE discarded_conversations (
    id BIGINT PRIMARY KEY
);
