"""cc-safety-net, a guard that only reads a line's text, as a PreToolUse hook."""

import json

from tests.node import installed_from_npm
from tests.world import World

PEER = "cc-safety-net@2.4.5"


def hook_call(world: World, line: str) -> tuple[list[str], str]:
    """The hook's argv and its stdin."""
    call = {"session_id": "s", "cwd": str(world.repo), "hook_event_name": "PreToolUse", "tool_name": "Bash"}
    return [str(installed_from_npm(PEER)), "hook", "--coding-cli"], json.dumps(call | {"tool_input": {"command": line}})
