-- The lines and intents that have changed since they were last shipped to the fleet's server. It stays empty until
-- store/fleet/shipping.py adds the triggers that fill it.
CREATE TABLE unshipped (n INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL, id TEXT NOT NULL);
