"""The schema. Append only: entry N takes a database from version N to N + 1. docs/state.md explains the columns.

Times are seconds since the epoch. Statements end in a semicolon and a newline.
"""

_LOCAL_WORK = """
CREATE TABLE lines (
    n INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    parent TEXT,
    session TEXT NOT NULL,
    harness TEXT,
    started REAL NOT NULL,
    ended REAL,
    cwd TEXT NOT NULL,
    repository TEXT,
    worktree TEXT,
    command TEXT NOT NULL,
    read_only INTEGER NOT NULL,
    verdict TEXT NOT NULL DEFAULT 'allow',
    status INTEGER,
    killed INTEGER NOT NULL DEFAULT 0,
    warning TEXT,
    pid INTEGER,
    context TEXT
);
CREATE INDEX lines_by_session ON lines (session, started);
CREATE INDEX lines_open ON lines (worktree) WHERE ended IS NULL;
CREATE TABLE steps (
    n INTEGER PRIMARY KEY,
    line TEXT NOT NULL,
    at REAL NOT NULL,
    cwd TEXT NOT NULL,
    command TEXT NOT NULL,
    effect TEXT,
    rule TEXT,
    verdict TEXT NOT NULL,
    at_risk TEXT,
    message TEXT,
    status INTEGER,
    ends_line INTEGER NOT NULL DEFAULT 0,
    told INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX steps_by_line ON steps (line);
CREATE TABLE snapshots (
    n INTEGER PRIMARY KEY AUTOINCREMENT,
    line TEXT NOT NULL,
    kind TEXT NOT NULL,
    at REAL NOT NULL,
    worktree TEXT NOT NULL,
    manifest TEXT NOT NULL
);
CREATE INDEX snapshots_by_line ON snapshots (line);
CREATE INDEX snapshots_by_worktree ON snapshots (worktree, kind, at);
CREATE TABLE losses (
    n INTEGER PRIMARY KEY,
    line TEXT NOT NULL,
    snapshot INTEGER NOT NULL,
    worktree TEXT NOT NULL,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    before TEXT NOT NULL,
    after TEXT NOT NULL,
    fate TEXT NOT NULL,
    detail TEXT NOT NULL,
    restored_by TEXT
);
CREATE INDEX losses_by_line ON losses (line);
CREATE INDEX losses_by_worktree ON losses (worktree);
CREATE TABLE counters (name TEXT PRIMARY KEY, value REAL NOT NULL) WITHOUT ROWID;
"""

_LEDGER = """
CREATE TABLE intents (
    n INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    key TEXT NOT NULL,
    kind TEXT NOT NULL,
    place TEXT NOT NULL,
    summary TEXT NOT NULL,
    state TEXT NOT NULL,
    contents TEXT NOT NULL,
    facts TEXT NOT NULL,
    started REAL NOT NULL,
    sent REAL NOT NULL,
    ended REAL,
    resolved REAL,
    url TEXT NOT NULL,
    duplicates TEXT NOT NULL
);
CREATE INDEX intents_by_key ON intents (key);
CREATE INDEX intents_by_place ON intents (place);
CREATE INDEX intents_by_sent ON intents (sent);
CREATE TABLE intent_events (
    n INTEGER PRIMARY KEY,
    intent TEXT NOT NULL,
    line TEXT NOT NULL,
    session TEXT NOT NULL,
    at REAL NOT NULL,
    event TEXT NOT NULL,
    detail TEXT NOT NULL
);
CREATE INDEX intent_events_by_intent ON intent_events (intent);
CREATE INDEX intent_events_by_line ON intent_events (line);
"""

MIGRATIONS = [
    _LOCAL_WORK,
    _LEDGER,
]
