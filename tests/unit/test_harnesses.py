"""What is known of a coding client is in its own file under harnesses/, and nowhere else."""

import json
import re
import subprocess
import sys

import pytest

from safeexec.harnesses.base import AFTER, BEFORE
from safeexec.harnesses.client_setup import ClientSetup
from safeexec.harnesses.registry import HARNESSES, find_client, load_harness, variable_prefixes
from tests.world import PROJECT

# In SQL and CSS a cursor is something else, so only Cursor's name and folder are looked for.
CLIENT_NAMES = re.compile(
    r"(?i:claude|codex|gemini|opencode|gptme|mini.?swe|copilot|qwen|oh-my-|(?<!-)\b(omp|pi)\b)|OMPCODE|\bPI_|Cursor|\.cursor/"
)


def test_no_client_is_named_outside_harnesses():
    sources = [path for kind in ("py", "sh", "js", "sql") for path in PROJECT.glob(f"safeexec/**/*.{kind}")]
    naming = {path.relative_to(PROJECT).parts[:2] for path in sources if CLIENT_NAMES.search(path.read_text())}
    assert naming == {("safeexec", "harnesses")}


def test_no_clients_file_imports_anything_slow():
    script = f"import sys; sys.path[:] = {[str(PROJECT), *sys.path]!r}\n"
    script += "from safeexec.harnesses import registry\n"
    script += "assert [registry.load_harness(name).name for name in registry.HARNESSES] == list(registry.HARNESSES)\n"
    script += "print(*{'re', 'json', 'typing', 'dataclasses', 'pathlib'} & set(sys.modules))"
    done = subprocess.run([sys.executable, "-IS", "-c", script], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("\n", "")


@pytest.mark.parametrize(
    ("variables", "pinned", "name", "session"),
    [
        ({}, "", "", ("", "")),
        ({"CLAUDE_CODE_SESSION_ID": "c"}, "", "claude", ("c", "")),
        ({"CODEX_SESSION_ID": "r", "CODEX_THREAD_ID": "r"}, "", "codex", ("r", "")),
        ({"CODEX_SESSION_ID": "r", "CODEX_THREAD_ID": "t"}, "", "codex", ("r", "t")),
        ({"PI_SESSION_ID": "p", "CLAUDE_CODE_SESSION_ID": "c"}, "", "pi", ("p", "")),
        ({"PI_SESSION_ID": "p", "CLAUDE_CODE_SESSION_ID": "c"}, "claude", "claude", ("c", "")),
        ({"PI_SESSION_ID": "p", "OMPCODE": "1"}, "", "omp", ("", "")),
        ({"SAFEEXEC_HARNESS": "mini", "CLAUDE_CODE_SESSION_ID": "c"}, "", "mini", ("", "")),
    ],
)
def test_the_client_and_its_session_are_found(sealed_process, monkeypatch, variables, pinned, name, session):
    for variable, value in variables.items():
        monkeypatch.setenv(variable, value)
    client = find_client(pinned)
    assert (client.name, client.session()) == (name, session)


def test_a_scratch_repository_drops_the_clients_variables_and_not_pips():
    names = ["CLAUDE_CODE_SHELL", "CODEX_TOOL_CALL_ID", "PI_SESSION_ID", "OMPCODE", "PIP_CONFIG_FILE", "PATH"]
    assert [name for name in names if not name.startswith(variable_prefixes())] == ["PIP_CONFIG_FILE", "PATH"]


@pytest.mark.parametrize("name", HARNESSES)
def test_each_client_reads_its_own_example_and_denies_it(sealed_process, name):
    harness = load_harness(name)
    event = harness.parse(harness.example_call("ls", "/"))
    assert (event.moment, event.command, event.session, event.cwd) == (BEFORE, "ls", "doctor", "/")
    assert {"deny", "the reason"} <= set(json.dumps(harness.render(event, "the reason")).split('"'))


@pytest.mark.parametrize(
    ("name", "event", "tool", "fields", "status"),
    [
        ("claude", "PostToolUse", "Bash", {}, 0),
        ("claude", "PostToolUseFailure", "Bash", {"error": "Exit code 3\nExit code 4"}, 3),
        ("claude", "PostToolUseFailure", "Bash", {"error": "denied"}, 1),
        ("codex", "PostToolUse", "Bash", {"tool_response": "Exit code: 3"}, None),
        ("codex", "PostToolUse", "apply_patch", {"tool_response": "Exit code: 2\nfailed"}, 2),
        ("gemini", "AfterTool", "run_shell_command", {"tool_response": {"llmContent": "x\nExit Code: 5\n"}}, 5),
        ("gemini", "AfterTool", "replace", {"tool_response": {"error": {"message": "no match"}}}, 1),
        ("omp", "PostToolUse", "bash", {"exit_code": 7}, 7),
    ],
)
def test_a_calls_status_is_read_in_each_clients_words(sealed_process, name, event, tool, fields, status):
    call = {"hook_event_name": event, "session_id": "s", "tool_name": tool, "tool_input": {"command": "x"}}
    parsed = load_harness(name).parse(call | fields)
    assert (parsed.moment, parsed.status) == (AFTER, status)


@pytest.mark.parametrize(
    "layout",
    [
        lambda command: {"matcher": "Bash", "hooks": [{"command": "theirs"}, {"type": "command", "command": command}]},
        lambda command: {"type": "command", "bash": command},
    ],
    ids=["grouped", "flat"],
)
def test_our_hook_is_found_in_any_layout(sealed_process, layout):
    setup, file = ClientSetup("new", "New", sealed_process.root, False), sealed_process.root / "hooks.json"
    file.write_text(json.dumps({"hooks": {"before": [layout("theirs"), layout(setup.hook_command)]}}))
    assert setup.installed_hooks(file, "before") == {1: setup.hook_command}
