"""Writes through MCP tools, which safeexec sees only from a client's hooks."""
