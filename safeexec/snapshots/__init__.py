"""Save uncommitted work, find what a line lost or changed, and put it back."""
