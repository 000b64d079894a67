"""Who wrote each uncommitted change, and who holds it."""
