"""An MCP server over stdio: a persistent shell, check, undo and log. No tool approves or trusts."""

import os
import subprocess
from collections.abc import Callable
from functools import partial
from typing import Annotated

import anyio
from mcp.types import CallToolResult, TextContent, ToolAnnotations
from pydantic import Field

from safeexec.api import Result, SafeexecError, Shell, arguments
from safeexec.errors import REFUSED
from safeexec.system import caller

try:
    from mcp.server.mcpserver import MCPServer
except ImportError:  # the SDK before 2.0, which gptme needs
    from mcp.server.fastmcp import FastMCP as MCPServer  # type: ignore[no-redef, unused-ignore, attr-defined]

_MAX_OUTPUT = 30_000
_INSTRUCTIONS = (
    "Run shell commands with `shell`. Uncommitted work is saved before each line. A step that would discard it is "
    "refused, and the refusal lists the ways out. Only a person can approve a refused step."
)
Timeout = Annotated[float, Field(gt=0, le=86_400, description="Seconds until the line is stopped.")]


def _reply(text: str, failed: bool = False, data: dict[str, object] | None = None) -> CallToolResult:
    fields = {"content": [TextContent(type="text", text=text)], "isError": failed, "structuredContent": data}
    return CallToolResult.model_validate(fields)


class McpTools:
    """The server's tools. The docstring of each public method is its description for the model."""

    def __init__(self) -> None:
        self._session, self._turn = caller.session(), anyio.Lock()
        self._shell = Shell(session=self._session, merge_stderr=True, max_output=_MAX_OUTPUT)

    def close(self) -> None:
        self._shell.close()

    async def shell(self, line: str, timeout: Timeout = 120) -> CallToolResult:
        """Run a line in a guarded bash that keeps its directory, variables and background jobs between calls.

        If the line waits for input, the call returns: answer with `send_input`, or run another line, which stops it.
        """
        return await self._in_shell(partial(self._shell.run, line, timeout=timeout))

    async def send_input(self, text: str, timeout: Timeout = 120) -> CallToolResult:
        """Type at the line that is waiting for input. End with a newline for Enter. U+0004 ends the input."""
        return await self._in_shell(partial(self._shell.send, text, timeout=timeout))

    async def check(self, line: str) -> CallToolResult:
        """Say what would happen to a line in the shell's directory, and what it would put at risk. Runs nothing."""
        return await self._verb("check", "--", line, fine=REFUSED)

    async def undo(
        self, id: str | None = None, paths: list[str] | None = None, dry_run: bool = False
    ) -> CallToolResult:
        """Put back what a line lost: by default, this session's latest loss. An undo can itself be undone.

        With `paths`, put those files back as they were before the line.
        """
        words = [*filter(None, [id]), *(os.path.join(".", path) for path in paths or [])]
        return await self._verb("undo", *["--dry-run"] * dry_run, "--", *words)

    async def log(self, limit: Annotated[int, Field(ge=1, le=200)] = 20, all_sessions: bool = False) -> CallToolResult:
        """List the latest lines, oldest first, with their ids, verdicts and exit statuses."""
        return await self._verb("log", f"--limit={limit}", *[f"--session={self._session}"] * (not all_sessions))

    async def _in_shell(self, call: Callable[[], Result]) -> CallToolResult:
        async with self._turn:
            try:
                result = await anyio.to_thread.run_sync(call, abandon_on_cancel=True)
            except anyio.get_cancelled_exc_class():
                self._shell.interrupt()
                raise
            except (SafeexecError, ValueError) as error:
                return _reply(f"safeexec: {error}", failed=True)
        text = (
            f"{result.output.removesuffix(chr(10))}\n[exit status {result.status}]" if result.status else result.output
        )
        data = {name: getattr(result, name) for name in ("output", "status", "refused", "timed_out", "waiting")}
        return _reply(text.lstrip("\n") or "[no output]", bool(result.status), data | {"cwd": _text(self._shell.cwd)})

    async def _verb(self, *args: str, fine: int = 0) -> CallToolResult:
        """Run a safeexec verb in the shell's directory. The status `fine` is not an error."""
        try:
            done = await anyio.run_process(
                [arguments.launcher(), *args],
                input=b"\n",
                stderr=subprocess.STDOUT,
                check=False,
                cwd=self._shell.cwd,
                env=arguments.environment(None, self._session),
            )
        except (OSError, ValueError) as error:
            return _reply(f"safeexec: {error}", failed=True)
        return _reply(done.stdout.decode(errors="replace") or "[no output]", done.returncode not in (0, fine))


def _text(path: os.PathLike[str]) -> str:
    return os.fsencode(path).decode(errors="replace")


def serve() -> None:
    """Serve the tools over stdio until the client closes it."""
    server, tools = MCPServer("safeexec", instructions=_INSTRUCTIONS, log_level="WARNING"), McpTools()
    for tool in (tools.shell, tools.send_input, tools.check, tools.undo, tools.log):
        hints = ToolAnnotations.model_validate({"readOnlyHint": tool in (tools.check, tools.log)})
        server.add_tool(tool, annotations=hints)
    try:
        server.run()
    finally:
        tools.close()
