-- A tool call that a harness's hook announced. It joins the closing hook, and the shell if one follows, to one line.
CREATE TABLE calls (
    n INTEGER PRIMARY KEY,
    harness TEXT NOT NULL,
    session TEXT NOT NULL,
    key TEXT NOT NULL,                  -- the harness's id for the call, or a digest of its input
    command TEXT,                       -- a digest of the line; NULL for an edit tool
    host INTEGER NOT NULL,              -- the pid that ran the hook
    at REAL NOT NULL,
    line TEXT,                          -- the line that the hook opened, until a shell takes it over
    remarks TEXT NOT NULL DEFAULT '',   -- due when the call ends
    approvals TEXT NOT NULL DEFAULT '', -- ids that it uses up, unless a shell follows and uses them itself
    by_shell INTEGER NOT NULL DEFAULT 0,
    ended REAL
);
CREATE INDEX calls_by_session ON calls (session, n);
CREATE INDEX calls_open ON calls (at) WHERE ended IS NULL;
