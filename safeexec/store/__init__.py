"""Keep safeexec's records in SQLite. No other package holds SQL."""
