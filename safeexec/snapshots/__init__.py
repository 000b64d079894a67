"""Capture, restore and prune saved work."""
