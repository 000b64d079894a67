"""Read curl's requests, and record those that write."""
