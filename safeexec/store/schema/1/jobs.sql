-- What a session is to be told, once.
CREATE TABLE events (
    n INTEGER PRIMARY KEY AUTOINCREMENT,
    session TEXT NOT NULL,          -- who is told
    type TEXT NOT NULL,
    key TEXT NOT NULL,              -- what it is about, such as a job's id
    text TEXT NOT NULL,
    needs_reply INTEGER NOT NULL,
    status INTEGER,                 -- an exit status, where there is one
    at REAL,                        -- NULL while it is only expected: it then says what to tell if its lifeline dies
    awaited REAL,                   -- when the session was kept from going idle for it
    delivered REAL,
    UNIQUE (session, key, type)
);
CREATE INDEX events_undelivered ON events (session) WHERE delivered IS NULL;
CREATE INDEX events_delivered ON events (delivered) WHERE delivered IS NOT NULL;
CREATE TRIGGER events_expire AFTER INSERT ON events BEGIN
    DELETE FROM events WHERE delivered < strftime('%s', 'now') - 14 * 86400;
END;

-- A job's session and outcome are its event's.
CREATE TABLE jobs (
    id TEXT PRIMARY KEY,
    event INTEGER NOT NULL UNIQUE,
    command TEXT NOT NULL,
    cwd TEXT NOT NULL,
    started REAL NOT NULL,
    pid INTEGER,                    -- its line's process group, as the job itself sees it
    cancelled_by TEXT               -- the session that asked for it to stop
);

-- Steps that hold leases or wait for them, in order of arrival. A row counts only while its process lives.
CREATE TABLE turns (
    n INTEGER PRIMARY KEY AUTOINCREMENT,
    leases TEXT NOT NULL,           -- a JSON list of names, all taken at once
    later TEXT NOT NULL,            -- a JSON list of other leases, which steps inside it may ask for
    within TEXT NOT NULL,           -- a JSON list of the turns that the step runs inside
    session TEXT NOT NULL,
    line TEXT NOT NULL,
    command TEXT NOT NULL,
    pid INTEGER NOT NULL,
    birth TEXT NOT NULL,            -- what tells that process from another with its pid; '' where unknown
    behind TEXT NOT NULL,           -- a digest of the leased command, if the process is only its wrapper
    asked REAL NOT NULL,
    started REAL                    -- NULL while it waits
);
