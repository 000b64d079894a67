-- PostgreSQL. The file N.sql takes the schema `safeexec` from format N - 1 to N, and never changes once released.

-- As in the local database, with times by the server's clock. Ids are short, so two machines may draw the same one.
CREATE TABLE intents (
    n bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id text NOT NULL,
    key text NOT NULL,
    kind text NOT NULL,
    place text NOT NULL,
    summary text NOT NULL,
    state text NOT NULL,
    contents text NOT NULL,
    facts text NOT NULL,
    started double precision NOT NULL,
    sent double precision NOT NULL,
    ended double precision,
    resolved double precision,
    url text NOT NULL,
    duplicates text NOT NULL,
    safeguard text NOT NULL,
    UNIQUE (id, key)
);
CREATE INDEX intents_by_key ON intents (key);
CREATE INDEX intents_by_place ON intents USING hash (place);
CREATE INDEX intents_by_sent ON intents (sent);
CREATE INDEX intents_unresolved ON intents (n) WHERE state = 'unresolved';

-- One row for each line of each state home. `document` is JSON: the line's rows in each local table, by table.
-- `version` rises with each change in that home, so that a batch which arrives late replaces nothing newer.
CREATE TABLE lines (
    home bigint NOT NULL,
    id text NOT NULL,
    version bigint NOT NULL,
    session text COLLATE "C" NOT NULL,
    started double precision NOT NULL,
    document text NOT NULL,
    PRIMARY KEY (home, id)
);
CREATE INDEX lines_by_start ON lines (started);
CREATE INDEX lines_by_session ON lines (session, started);
