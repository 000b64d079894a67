-- A blocked step that a person may allow. Each approval, pause and trust is also a row of `lines`, of that kind.
CREATE TABLE approvals (
    n INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,        -- what the refusal tells a person to type
    line TEXT NOT NULL,             -- the latest line in which it was refused
    session TEXT NOT NULL,
    at REAL NOT NULL,
    cwd TEXT NOT NULL,
    command TEXT NOT NULL,          -- redacted
    reason TEXT NOT NULL,           -- an effect, or `rule ID`
    explanation TEXT NOT NULL,      -- the rows of the refusal that say what is at stake
    step TEXT NOT NULL,             -- a digest of the folder and the arguments
    stakes TEXT NOT NULL,           -- a word for each rule, and each version of a file or ref, at stake
    unsaved INTEGER NOT NULL,       -- whether it was refused because it could not be saved first
    rule_match TEXT,                -- a digest of the rule and the command that it matched, without wrappers
    minutes REAL NOT NULL,          -- how long it lasts once granted
    granted REAL,                   -- when a person allowed it
    used_by TEXT,                   -- the line in which it then ran
    used_in INTEGER                 -- the pid that ran it, or NULL if it was judged before its line ran
);
CREATE INDEX approvals_by_step ON approvals (step);

-- Only the latest row counts.
CREATE TABLE pauses (
    n INTEGER PRIMARY KEY,
    line TEXT NOT NULL,
    ends REAL NOT NULL
);

-- Each session is told once that a policy waits for trust.
CREATE TABLE trust_notices (
    session TEXT NOT NULL,
    waiting TEXT NOT NULL,          -- a digest of the changes that wait
    at REAL NOT NULL,
    PRIMARY KEY (session, waiting)
) WITHOUT ROWID;
