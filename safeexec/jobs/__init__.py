"""Run guarded lines in the background, and tell their sessions how they end."""
