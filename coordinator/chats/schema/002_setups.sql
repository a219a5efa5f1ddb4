-- Each distinct system text, tool list and policy, kept once for all conversations.
CREATE TABLE agent_setups (
    digest TEXT PRIMARY KEY,
    body   TEXT NOT NULL
);
