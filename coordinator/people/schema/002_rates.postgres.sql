-- Recent messages and guesses at link codes. A process on SQLite counts them in memory.
CREATE TABLE people_rates (
    key     TEXT PRIMARY KEY,
    tally   TEXT NOT NULL,
    expires BIGINT NOT NULL
);
CREATE INDEX people_rates_expires ON people_rates (expires);
