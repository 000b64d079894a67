"""The one scan of uncommitted work."""
