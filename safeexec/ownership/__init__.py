"""Track who wrote each uncommitted change, and keep sessions from taking each other's work."""
