"""The ledger that makes a remote create happen once."""
