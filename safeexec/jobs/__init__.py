"""Background jobs and the inbox."""
