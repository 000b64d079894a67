"""Keep safeexec's records in SQLite, and in a fleet's PostgreSQL. No other package holds SQL."""
