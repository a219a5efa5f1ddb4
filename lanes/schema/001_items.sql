CREATE TABLE lane_items (
    id          AUTO_KEY,
    queue       TEXT NOT NULL,
    lane        TEXT NOT NULL,
    key         TEXT NOT NULL,
    sender      TEXT NOT NULL,
    payload     TEXT NOT NULL,
    state       TEXT NOT NULL CHECK (state IN ('waiting', 'ready', 'claimed', 'done', 'set_aside')),
    -- When the item may next be claimed. For a claimed item, that is the end of its lease.
    due         BIGINT,
    generation  BIGINT NOT NULL DEFAULT 0,
    attempts    BIGINT NOT NULL DEFAULT 0 CHECK (attempts >= 0),
    -- The start of the first attempt whose outcome is unknown, or 0.
    doubt       BIGINT NOT NULL DEFAULT 0,
    interrupted BOOLEAN NOT NULL DEFAULT FALSE,
    note        TEXT NOT NULL DEFAULT '',
    created     BIGINT NOT NULL,
    claimed     BIGINT NOT NULL DEFAULT 0,
    settled     BIGINT,
    CHECK ((due IS NOT NULL) = (state IN ('ready', 'claimed'))),
    CHECK ((settled IS NOT NULL) = (state IN ('done', 'set_aside'))),
    CHECK (state <> 'claimed' OR (generation > 0 AND claimed > 0))
);

CREATE UNIQUE INDEX lane_items_key ON lane_items (queue, key);

-- A lane has at most one head: the item that is ready or claimed. The two conditions mean the
-- same, and differ so that a planner cannot look for one lane's head among all that are due.
CREATE UNIQUE INDEX lane_items_head ON lane_items (queue, lane) WHERE state IN ('ready', 'claimed');
CREATE INDEX lane_items_due ON lane_items (queue, due, id) WHERE due IS NOT NULL;
CREATE INDEX lane_items_waiting ON lane_items (queue, lane, id) WHERE state = 'waiting';
CREATE INDEX lane_items_sender ON lane_items (sender, id) WHERE settled IS NULL AND sender <> '';
CREATE INDEX lane_items_set_aside ON lane_items (queue, id) WHERE state = 'set_aside';
