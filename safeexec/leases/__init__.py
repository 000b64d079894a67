"""Make commands take turns: those that a policy names, and git at its index."""
