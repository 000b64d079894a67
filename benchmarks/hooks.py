"""What a client pays for its hooks and stubs, against a line through `safeexec -c` in the same repository."""

import json
import sys
from itertools import count

from benchmarks.timing import Case, medians, report, sealed_world, timed
from tests.world import SAFEEXEC, World

_calls = count()


def hook_pair(world: World, harness: str, tool: str, given: dict[str, str], line: Case | None = None) -> Case:
    """The hooks before and after one call, and between them the line, if a shell runs it."""
    folder = world.home / ".config/safeexec/harnesses" / harness
    argv, env = [f"{folder}/safeexec", "hook", harness], {"CLAUDE_CODE_SHELL": f"{folder}/safeexec-bash"}

    def case() -> float:
        call = {"session_id": "s", "tool_name": tool, "tool_input": given, "tool_use_id": f"call-{next(_calls)}"}
        before, after = (
            timed(world, argv, stdin=json.dumps(call | {"hook_event_name": event}), env=env)
            for event in ("PreToolUse", "PostToolUse")
        )
        return before() + (line() if line else 0) + after()

    return case


def main() -> int:
    with sealed_world() as world:
        world.sh("echo work >> src/app.py; safeexec setup claude --yes; safeexec setup gemini --yes")
        world.env["SAFEEXEC_SESSION"] = "s"
        shell = [str(world.home / ".config/safeexec/harnesses/claude/safeexec-bash"), "-c", "touch x"]
        edit = {"file_path": "README.md", "old_string": "Demo", "new_string": "Demo"}
        took = medians(
            {
                "line": timed(world, [SAFEEXEC, "-c", "touch x"]),
                "stub": timed(world, shell),
                "claude": hook_pair(world, "claude", "Bash", {"command": "touch x"}, timed(world, shell)),
                "edit": hook_pair(world, "claude", "Edit", edit),
                "reading": hook_pair(world, "gemini", "run_shell_command", {"command": "ls"}),
                "writing": hook_pair(world, "gemini", "run_shell_command", {"command": "touch x"}),
            }
        )
    rows = [
        ("a line through the shell that setup installs", "stub", 1.1),
        ("a line in Claude Code, with both of its hooks", "claude", 2.5),
        ("an edit tool's two hooks", "edit", 2),
        ("hooks alone, around a read-only line", "reading", 1.5),
        ("hooks alone, around a line that writes", "writing", 2),
    ]
    met = [report(title, took[name], took["line"], most) for title, name, most in rows]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
