-- A cancelled task stays as an empty row for a while, so that its id and its call are not used again.
CREATE TABLE tasks (
    id         AUTO_KEY,
    person     TEXT NOT NULL,
    platform   TEXT NOT NULL,
    room       TEXT NOT NULL,
    -- Names the request that made it, if that can be replayed.
    request    TEXT UNIQUE,
    state      TEXT NOT NULL CHECK (state IN ('active', 'paused', 'done', 'cancelled')),
    due        BIGINT CHECK (due IS NULL OR state = 'active'),
    changed    BIGINT NOT NULL,
    -- How far the run that is under way has come.
    stage      TEXT CHECK (stage IN ('asked', 'queued', 'job', 'errand')),
    definition TEXT NOT NULL,
    progress   TEXT NOT NULL
);
CREATE INDEX tasks_due ON tasks (platform, due) WHERE due IS NOT NULL;
CREATE INDEX tasks_stage ON tasks (platform, stage) WHERE stage IS NOT NULL;
CREATE INDEX tasks_person ON tasks (person);
CREATE INDEX tasks_room ON tasks (room);
CREATE INDEX tasks_changed ON tasks (state, changed);

CREATE TABLE task_runs (
    task    BIGINT NOT NULL REFERENCES tasks (id) ON DELETE CASCADE,
    key     TEXT NOT NULL,
    -- Counts the task's runs, since a clock can go back.
    number  BIGINT NOT NULL,
    due     BIGINT NOT NULL,
    began   BIGINT NOT NULL,
    late    BOOLEAN NOT NULL,
    outcome TEXT NOT NULL,
    reason  TEXT NOT NULL,
    PRIMARY KEY (task, key)
) WITHOUT ROWID;
