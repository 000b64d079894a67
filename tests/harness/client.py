import json

import pytest

from tests.world import BIN

WORK = "def mine():\n    return 'hours of work'\n"


def first_then_slow(first, *others):
    """Cases for `parametrize`, of which `make test` runs only the first."""
    return [
        first,
        *(pytest.param(*(case if isinstance(case, tuple) else [case]), marks=pytest.mark.slow) for case in others),
    ]


class Client:
    """Calls the hook, and the shell, as a harness does."""

    def __init__(self, world, name="claude", session="s1"):
        self.world, self.name, self.session = world, name, session
        self.env, self.calls = {}, 0

    def send(self, event, *options, **fields):
        payload = {"hook_event_name": event, "session_id": self.session, "cwd": str(self.world.repo)} | fields
        done = self.world.verb("hook", self.name, *options, stdin=json.dumps(payload), env=self.env)
        assert (done.returncode, done.stderr) == (0, "")
        return json.loads(done.stdout)

    def before(self, tool_input, tool="Bash", **fields):
        """Returns the refusal, or None."""
        self.calls += 1
        tool_input = {"command": tool_input} if isinstance(tool_input, str) else tool_input
        self.call = {"tool_name": tool, "tool_input": tool_input, "tool_use_id": f"call-{self.calls}"} | fields
        reply = self.send("PreToolUse", **self.call)
        assert reply == {} or reply["hookSpecificOutput"]["permissionDecision"] == "deny"
        return reply["hookSpecificOutput"]["permissionDecisionReason"] if reply else None

    def after(self, event="PostToolUse", **fields):
        return self.send(event, **self.call, **fields).get("hookSpecificOutput", {}).get("additionalContext", "")

    def by_hooks(self, line):
        """Returns what the model is told."""
        if refusal := self.before(line):
            return refusal
        self.world.run(["bash", "-c", line])
        return self.after()

    def shell(self, *args):
        return self.world.run([BIN / "safeexec-bash", *args], env={"CLAUDE_CODE_SESSION_ID": self.session})
