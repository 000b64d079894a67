"""What lets sessions share a checkout: ownership, claims, leases and events."""
