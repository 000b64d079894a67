"""Record and redact."""
