-- What each record adds to a total. A further amount of a call adds only money.
CREATE VIEW ledger_facts AS
SELECT id, started, filed, conversation, turn, person, chat, task, model, purpose, COALESCE(cost_unit, '') AS unit,
    CASE WHEN state = 'refused' THEN 0 ELSE 1 END AS calls,
    CASE WHEN state = 'refused' THEN 1 ELSE 0 END AS refused,
    CASE WHEN state <> 'refused' AND (input IS NULL OR output IS NULL) THEN 1 ELSE 0 END AS unmeasured,
    CASE WHEN state <> 'refused' AND on_plan THEN 1 ELSE 0 END AS planned,
    CASE WHEN cost_unit IS NULL AND NOT on_plan AND input IS NOT NULL AND output IS NOT NULL THEN 1 ELSE 0 END AS unpriced,
    CASE WHEN cost_unit IS NULL THEN 0 ELSE 1 END AS costed,
    CASE WHEN cost_source <> 'provider' THEN 1 ELSE 0 END AS estimated,
    CASE WHEN cost_assumed THEN 1 ELSE 0 END AS assumed,
    input, CASE WHEN input IS NULL THEN 0 ELSE 1 END AS inputs,
    output, CASE WHEN output IS NULL THEN 0 ELSE 1 END AS outputs,
    cache_read, CASE WHEN cache_read IS NULL THEN 0 ELSE 1 END AS cache_reads,
    cache_write, CASE WHEN cache_write IS NULL THEN 0 ELSE 1 END AS cache_writes,
    reasoning, CASE WHEN reasoning IS NULL THEN 0 ELSE 1 END AS reasonings,
    cost_nano AS nano, cost_atto AS atto, cost_ronto AS ronto, saved_nano,
    charge_nano, charge_tokens, CASE WHEN charge_nano IS NULL THEN charge_tokens ELSE 0 END AS charge_unpriced
FROM ledger
UNION ALL
SELECT call_id, started, filed, conversation, turn, person, chat, task, model, purpose, unit,
    0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, nano, atto, ronto, 0, 0, 0, 0
FROM ledger_extra_costs CROSS JOIN ledger WHERE id = call_id;

-- The facts of past days, summed over blocks of `span` milliseconds. The records can rebuild it.
CREATE TABLE ledger_sums (
    span BIGINT NOT NULL, started BIGINT NOT NULL, conversation BIGINT NOT NULL,
    person TEXT NOT NULL, chat TEXT NOT NULL, task TEXT NOT NULL, model TEXT NOT NULL, purpose TEXT NOT NULL, unit TEXT NOT NULL,
    calls BIGINT, refused BIGINT, unmeasured BIGINT, planned BIGINT, unpriced BIGINT, costed BIGINT, estimated BIGINT, assumed BIGINT,
    input BIGINT, inputs BIGINT, output BIGINT, outputs BIGINT, cache_read BIGINT, cache_reads BIGINT,
    cache_write BIGINT, cache_writes BIGINT, reasoning BIGINT, reasonings BIGINT,
    nano BIGINT, atto BIGINT, ronto BIGINT, saved_nano BIGINT,
    charge_nano BIGINT, charge_tokens BIGINT, charge_unpriced BIGINT
);
CREATE INDEX ledger_sums_by_time ON ledger_sums (span, started);
CREATE INDEX ledger_sums_by_person ON ledger_sums (person, span, started);
CREATE INDEX ledger_sums_by_chat ON ledger_sums (chat, span, started);

-- The same without people and chats, of which there may be very many.
CREATE TABLE ledger_totals AS SELECT * FROM ledger_sums;
CREATE INDEX ledger_totals_by_time ON ledger_totals (span, started);

-- The same by conversation and model alone. The other two tables have 0 for the conversation.
CREATE TABLE ledger_conversations AS SELECT * FROM ledger_sums;
CREATE INDEX ledger_conversations_by_time ON ledger_conversations (span, started);
CREATE INDEX ledger_conversations_by_id ON ledger_conversations (conversation, span, started);

-- The dollars and tokens of each person and chat over all the days that are summed up.
CREATE TABLE ledger_ranks (
    per    TEXT NOT NULL,
    who    TEXT NOT NULL,
    nano   BIGINT NOT NULL,
    tokens BIGINT NOT NULL,
    PRIMARY KEY (per, who)
) WITHOUT ROWID;
CREATE INDEX ledger_ranks_by_nano ON ledger_ranks (per, nano DESC, tokens DESC, who);
CREATE INDEX ledger_ranks_by_tokens ON ledger_ranks (per, tokens DESC, who);

-- One row. The sums cover all before `folded`, and `generation` counts the times that any were withdrawn.
CREATE TABLE ledger_state (folded BIGINT NOT NULL, generation BIGINT NOT NULL);
INSERT INTO ledger_state (folded, generation) VALUES (0, 0);

-- The charges of one account in one period. A budget's first check makes the row from the
-- records, and every later change of a record updates it. Deleting one loses nothing.
CREATE TABLE ledger_tallies (
    account  TEXT NOT NULL,
    ends     BIGINT NOT NULL,
    starts   BIGINT NOT NULL,
    nano     BIGINT NOT NULL,
    tokens   BIGINT NOT NULL,
    unpriced BIGINT NOT NULL,
    PRIMARY KEY (account, ends, starts)
) WITHOUT ROWID;

-- The budgets that were set in chat. One with neither limit lifts the config's.
CREATE TABLE ledger_budgets (
    who    TEXT NOT NULL,
    per    TEXT NOT NULL,
    period TEXT NOT NULL,
    usd    TEXT,
    tokens BIGINT,
    PRIMARY KEY (who, per, period)
) WITHOUT ROWID;

-- What has been said about a budget in a period, so that it is said once.
CREATE TABLE ledger_notices (
    account TEXT NOT NULL,
    ends    BIGINT NOT NULL,
    notice  TEXT NOT NULL,
    PRIMARY KEY (account, ends, notice)
) WITHOUT ROWID;
