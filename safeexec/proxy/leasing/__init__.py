"""Which leases a step needs, and having it wait for them and for its turn at git's index."""
