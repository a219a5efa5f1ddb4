-- Sums begin with half hours, and ranks are kept for each month too. Both are made again from the records.
DELETE FROM ledger_sums;
DELETE FROM ledger_totals;
DELETE FROM ledger_conversations;
UPDATE ledger_state SET folded = 0, generation = generation + 1;

-- The same as ledger_totals without tasks, models and purposes, for the days of any timezone.
CREATE TABLE ledger_hours AS SELECT * FROM ledger_sums;
CREATE INDEX ledger_hours_by_time ON ledger_hours (span, started);

-- What each person and chat has in the sums, over one month in UTC or over all time.
DROP TABLE ledger_ranks;
CREATE TABLE ledger_ranks (
    per     TEXT NOT NULL,
    who     TEXT NOT NULL,
    period  BIGINT NOT NULL, -- the month's start, or -1 for all time
    nano    BIGINT NOT NULL, -- of USD
    tokens  BIGINT NOT NULL,
    records BIGINT NOT NULL,
    PRIMARY KEY (per, who, period)
) WITHOUT ROWID;
CREATE INDEX ledger_ranks_by_nano ON ledger_ranks (per, period, nano DESC, tokens DESC, who);
