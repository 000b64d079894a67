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
