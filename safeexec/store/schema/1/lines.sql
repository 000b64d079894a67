-- Times are seconds since the epoch.

-- `kind` is shell, or what else the row stands for (store/log.py). `parent` is the line that it ran within.
-- `repository` is git's common directory. `verdict` is its steps' strictest. `status` is NULL for a killed line.
-- `pid` is the proxy's, and `context` what its steps know of it (system/caller.py), for as long as it runs.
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

-- Only steps with an effect or a rule. `at_risk` is JSON. A refusal has a `message`, which the proxy prints unless the
-- step has `told` it, and a `status`, which becomes the line's if it `ends_line`.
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

-- `manifest` is a blob in the store. snapshots/catalog.py has the kinds.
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

-- What a line lost or replaced. snapshots/losses.py has the kinds and fates. `restored_by` is the line of an undo.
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

-- One row a session, so that listing them never reads the lines. A subagent's id is its parent's, a slash and its own.
CREATE TABLE sessions (
    id TEXT PRIMARY KEY,
    harness TEXT,
    started REAL NOT NULL,
    seen REAL NOT NULL,
    ended REAL,
    repository TEXT,
    lines INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;
CREATE TRIGGER line_started AFTER INSERT ON lines BEGIN
    INSERT INTO sessions (id, harness, started, seen, repository, lines)
    VALUES (new.session, new.harness, new.started, new.started, new.repository, 1)
    ON CONFLICT (id) DO UPDATE SET
        harness = coalesce(harness, new.harness), seen = max(seen, new.started), ended = NULL,
        repository = coalesce(new.repository, repository), lines = lines + 1;
END;
CREATE TRIGGER line_ended AFTER UPDATE OF ended ON lines WHEN NOT new.killed BEGIN
    UPDATE sessions SET seen = max(seen, new.ended) WHERE id = new.session;
END;
