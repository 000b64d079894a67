"""The log as people read it: summary, terminal, HTML."""
