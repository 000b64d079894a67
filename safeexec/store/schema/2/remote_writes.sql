-- The ledger holds every remote write. store/ledger.py has the safeguards; format 1 held only checked creates.
ALTER TABLE intents ADD COLUMN safeguard TEXT NOT NULL DEFAULT 'checked';
