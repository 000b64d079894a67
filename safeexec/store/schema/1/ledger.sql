-- docs/remote.md has the states. `key` is a digest. `contents` and `facts` are JSON lists with an entry for each send.
-- `sent` and `ended` are the latest send's.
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

-- What each line did about an intent. store/ledger.py has the events.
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
