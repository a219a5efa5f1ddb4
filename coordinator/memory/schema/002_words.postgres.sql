-- The full-text index, which index.go describes. Size counts an entry's words.
CREATE TABLE memory_words (
    rowid BIGINT PRIMARY KEY,
    words TSVECTOR NOT NULL,
    size  BIGINT NOT NULL
);
CREATE INDEX memory_words_search ON memory_words USING GIN (words);
