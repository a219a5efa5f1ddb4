-- The idempotency keys that webhooks have taken, with a digest of what each one posted.
CREATE TABLE webhook_keys (
    webhook TEXT NOT NULL,
    key     TEXT NOT NULL,
    digest  TEXT NOT NULL,
    created BIGINT NOT NULL,
    PRIMARY KEY (webhook, key)
) WITHOUT ROWID;
CREATE INDEX webhook_keys_created ON webhook_keys (created);
