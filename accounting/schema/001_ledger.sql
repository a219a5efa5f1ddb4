-- One row for each model call. NULL means not known, which is not zero.
CREATE TABLE ledger (
    -- The call's start in Unix microseconds, or under a second more, so the key is also the index by time.
    id             AUTO_KEY,
    started        BIGINT NOT NULL,
    state          TEXT NOT NULL CHECK (state = 'pending' OR state = 'answered' OR state = 'failed' OR state = 'refused' OR state = 'lost'),
    person         TEXT NOT NULL,
    chat           TEXT NOT NULL,
    conversation   BIGINT NOT NULL,
    turn           TEXT NOT NULL,
    task           TEXT NOT NULL,
    purpose        TEXT NOT NULL,
    profile        TEXT NOT NULL,
    provider       TEXT NOT NULL,
    model          TEXT NOT NULL,
    input_estimate BIGINT NOT NULL,
    on_plan        BOOLEAN NOT NULL, -- a subscription pays
    -- What counts against budgets: the reservation, until better is known. NULL if there is no price.
    charge_nano    BIGINT,
    charge_tokens  BIGINT NOT NULL,

    took_ms        BIGINT,
    failure        TEXT, -- the class of the error
    response_id    TEXT,
    response_model TEXT,
    input          BIGINT,
    cache_read     BIGINT,
    cache_write    BIGINT,
    cache_write_1h BIGINT,
    output         BIGINT,
    reasoning      BIGINT,
    raw_usage      TEXT,

    cost_source    TEXT,    -- 'provider', 'profile', or the price table with its date
    cost_rates     TEXT,    -- for an estimate, the applied rates as JSON
    cost_assumed   BOOLEAN, -- a cache rate or counter was lacking
    -- An amount is nano/10^9 + atto/10^18 + ronto/10^27. Each part sums exactly as an integer.
    cost_unit      TEXT,
    cost_nano      BIGINT,
    cost_atto      BIGINT,
    cost_ronto     BIGINT,
    saved_nano     BIGINT, -- USD that the cache saved at the known rates, less what writing to it added
    filed          BOOLEAN NOT NULL DEFAULT FALSE, -- set when its day is summed up
    CHECK ((cost_source IS NULL) = (cost_unit IS NULL) AND (cost_unit IS NULL) = (cost_nano IS NULL))
);

-- Settling changes no indexed column, so it writes to the table alone.
CREATE INDEX ledger_by_turn ON ledger (turn);
CREATE INDEX ledger_by_conversation ON ledger (conversation);
-- A record enters these with the rest of its day, so that no call pays for them.
CREATE INDEX ledger_by_person ON ledger (person, id) WHERE filed;
CREATE INDEX ledger_by_chat ON ledger (chat, id) WHERE filed;
CREATE INDEX ledger_by_task ON ledger (task, id) WHERE filed AND task <> '';

-- The second and later amounts of the rare call that is billed in several units.
CREATE TABLE ledger_extra_costs (
    call_id BIGINT NOT NULL REFERENCES ledger (id),
    unit    TEXT NOT NULL,
    nano    BIGINT NOT NULL,
    atto    BIGINT NOT NULL,
    ronto   BIGINT NOT NULL,
    PRIMARY KEY (call_id, unit)
) WITHOUT ROWID;
