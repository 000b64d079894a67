"""Share one ledger and one log among many machines, in PostgreSQL. Nothing here is loaded unless a server is named."""
