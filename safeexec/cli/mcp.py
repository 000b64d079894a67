def command() -> None:
    """Serve a guarded shell, check, undo and log as MCP tools, over stdio."""
    from safeexec.harnesses.mcp_server import serve  # the SDK is too slow to import for `safeexec --help`

    serve()
