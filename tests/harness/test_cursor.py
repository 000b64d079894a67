"""Cursor cannot be run here, so these payloads are written from its documented hooks."""

import json

from tests.clients.scenes import WORK


def send(world, event, **fields):
    """Run each hook that Cursor would load for the event, from the folder that a user's hooks run in."""
    common = {"conversation_id": "c1", "cursor_version": "2", "cwd": "", "workspace_roots": [str(world.repo)]}
    payload = json.dumps({"hook_event_name": event} | common | fields)
    assert world.verb("hook", "claude", stdin=payload).stdout == "{}\n"
    hook = json.loads((world.home / ".cursor/hooks.json").read_text())["hooks"][event][0]
    return json.loads(world.run(["sh", "-c", hook["command"]], stdin=payload, cwd=world.home / ".cursor").stdout)


def test_its_hooks_refuse_checkpoint_and_remark_and_log_each_line_once(world):
    assert "untested" in world.verb("setup", "cursor", "--yes").stdout
    (world.repo / "src/app.py").write_text(WORK)
    assert send(world, "beforeSubmitPrompt", prompt="Tidy up") == {}
    revert = {"tool_name": "Shell", "tool_use_id": "1", "tool_input": {"command": "git checkout -- ."}}
    denial = send(world, "preToolUse", **revert)
    assert denial["permission"] == "deny"
    assert "src/app.py" in denial["agent_message"]

    given = {"command": "cp ../README.md app.py; exit 3", "working_directory": str(world.repo / "src")}
    copy = {"tool_name": "Shell", "tool_use_id": "2", "tool_input": given}
    assert send(world, "preToolUse", **copy) == {}
    world.sh("cp README.md src/app.py")
    remark = send(world, "postToolUse", **copy, tool_output='{"exitCode": 3, "stdout": ""}')
    assert "safeexec undo" in remark["additional_context"]

    rows = world.query("SELECT id, status, session FROM lines ORDER BY n")
    assert [(row["status"], row["session"]) for row in rows] == [(0, "c1"), (77, "c1"), (3, "c1")]
    world.verb("undo", rows[2]["id"])
    assert world.read("src/app.py") == WORK
    assert "last came through" in world.verb("doctor").stdout
