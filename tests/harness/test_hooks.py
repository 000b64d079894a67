import json
import re
from pathlib import Path

import pytest

from safeexec.harnesses.edit_tools import patched_files
from safeexec.harnesses.registry import unwrap_line
from tests.harness.client import WORK, Client, first_then_slow
from tests.world import BIN, PYTHON, undo_id

CAPTURED = Path(__file__).parents[1] / "shell/captured"
WRAPPER = json.loads((CAPTURED / "claude-code-2.1.358.json").read_text())[0]["text"].partition("eval ls")[0]
SHELL_IS_SET = {"CLAUDE_CODE_SHELL": str(BIN / "safeexec-bash")}


def wrapped(world, line):
    return f"{WRAPPER}eval '{line}' < /dev/null && pwd -P >| {world.home}/tmp/claude-0000-cwd"


def logged(world, *columns):
    return [tuple(row.values()) for row in world.query(f"SELECT {', '.join(columns)} FROM lines ORDER BY n")]


@pytest.mark.parametrize(
    "line",
    [
        "git checkout -- .",
        "sh undo.txt",
        ". undo.txt",
        "cd src && touch x; git stash list; timeout 5 git reset --hard",
        "bash -c 'git restore src'",
    ],
)
def test_a_hook_alone_refuses(dirty, client, line):
    (dirty.repo / "undo.txt").write_text("git reset --hard\n")
    assert "(revert)" in client.by_hooks(line)
    assert logged(dirty, "command", "verdict", "status", "session") == [(line, "block", 77, "s1")]


@pytest.mark.parametrize(
    "line",
    first_then_slow(
        "echo README.md | git restore --pathspec-from-file=-",
        "git stash -u && git reset --hard",
        'cd "$(mktemp -d)" && git init -q && git clean -f',
        "echo 'git reset --hard",
    ),
)
def test_a_hook_alone_lets_harmless_lines_run(dirty, client, line):
    assert client.by_hooks(line) == ""


@pytest.mark.slow
def test_a_clean_is_refused_unless_an_earlier_step_takes_the_untracked_files(dirty, client):
    (dirty.repo / "notes.txt").write_text("notes\n")
    assert "(clean)" in client.before("git stash && git clean -fd")
    assert client.before("git stash -ku && git clean -fd") is None
    assert client.before("git add -A && git clean -fd") is None


@pytest.mark.parametrize("line", ["git reset -q && git checkout -- .", "git restore --staged . ; git restore ."])
@pytest.mark.slow
def test_a_revert_of_what_the_line_first_unstages_is_refused(dirty, client, line):
    dirty.sh("git add -A")
    assert client.before("git checkout -- .") is None
    assert "(revert)" in client.before(line)


@pytest.mark.slow
def test_a_lease_that_the_line_first_renews_protects_nothing(world, client):
    world.sh("git clone -q ../origin.git ../b; cd ../b; seq 9 > theirs; git add .; git commit -qm b; git push -q")
    assert client.before("git push --force-with-lease") is None
    assert "`git push --force-with-lease` (overwrite-remote" in client.before("git fetch; git push --force-with-lease")


def test_what_the_text_hides_is_saved_and_remarked_on(dirty, client):
    remark = client.by_hooks("$(echo git) reset --hard")
    dirty.verb("undo", undo_id(remark))
    assert dirty.read("src/app.py") == WORK


def test_a_call_id_that_comes_again_is_judged_again(world, client):
    assert client.before("ls", tool_use_id="same") is None
    for _ in range(2):
        assert client.before("git reset --hard", tool_use_id="same") is None
    (world.repo / "src/app.py").write_text(WORK)
    assert "refused" in client.before("git reset --hard", tool_use_id="same")
    for name in ("a", "a", "b"):
        client.before({"file_path": name, "content": ""}, "Write", tool_use_id="same")
    assert logged(world, "command") == [("ls",), ("git reset --hard",), ("Write a",), ("Write b",)]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [({}, "hook_event_name"), ({"hook_event_name": "PreToolUse", "tool_input": {"cmd": "ls"}}, "tool_input.command")],
)
def test_a_payload_that_cannot_be_read_is_not_passed_in_silence(empty_world, fields, cause):
    done = empty_world.verb("hook", "codex", stdin=json.dumps({"tool_name": "Bash"} | fields))
    assert (done.returncode, cause in json.loads(done.stdout)["systemMessage"]) == (0, True)


@pytest.mark.slow
def test_an_approval_serves_once(dirty, client):
    approval = re.search(r"safeexec approve (\w+)", client.by_hooks("git reset --hard"))[1]
    assert dirty.verb("approve", approval, "--yes").returncode == 0
    assert "It was saved first" in client.by_hooks("git reset --hard")
    (dirty.repo / "src/app.py").write_text(WORK)
    assert "refused" in client.by_hooks("git reset --hard")


def test_a_rule_on_a_line_that_only_reads(world, client):
    policy = '[[rules]]\nid = "no-guide"\ncommand = "cat docs/guide.md"\nverdict = "forbid"\n'
    (world.repo / ".safeexec.toml").write_text(policy)
    assert "rule no-guide" in client.by_hooks("cat docs/guide.md")


@pytest.mark.parametrize("env", [{}, SHELL_IS_SET], ids=["unexpected", "expected"])
def test_with_shell_and_hooks_a_line_is_recorded_and_remarked_on_once(dirty, client, env):
    client.env, line = env, "cp README.md src/app.py; exit 3"
    assert client.before(line, agent_id="a1") is None
    done = client.shell("-c", wrapped(dirty, line))
    assert client.after("PostToolUseFailure") == ""
    assert logged(dirty, "command", "session", "status") == [(line, "s1/a1", 3)]
    assert len(dirty.query("SELECT * FROM snapshots")) == 1
    dirty.verb("undo", undo_id(done.stderr))
    assert dirty.read("src/app.py") == WORK


def test_each_line_is_joined_to_its_own_subagent(world, client):
    client.env = SHELL_IS_SET
    for line, agent in (("echo 1", "denied"), ("echo 1", "a1"), ("echo 2", "a2"), ("echo 3", "")):
        client.before(line, agent_id=agent)
    for line in ("echo 2", "echo 3", "echo 1"):
        client.shell("-c", wrapped(world, line))
    assert logged(world, "session", "read_only") == [("s1/a2", 1), ("s1", 1), ("s1/a1", 1)]


def test_when_the_shell_is_silently_ignored_the_hook_takes_over(dirty, client):
    client.env = SHELL_IS_SET
    assert "safeexec doctor" in client.by_hooks("ls")
    assert "refused" in client.by_hooks("git reset --hard")
    assert logged(dirty, "command") == [("ls",), ("git reset --hard",)]


def test_a_harness_within_a_line_keeps_the_shims(dirty):
    text = f"PATH=/usr/bin:/bin; {wrapped(dirty, 'git reset --hard')}"
    assert dirty.line('safeexec-bash -c "$TEXT"', env={"TEXT": text}).returncode == 77
    assert dirty.read("src/app.py") == WORK


def test_the_hooks_of_a_harness_within_a_line_join_its_session(world):
    start = {"hook_event_name": "PreToolUse", "session_id": "inner"}
    calls = [
        {"tool_name": "Bash", "tool_input": {"command": "ls"}},
        {"tool_name": "Write", "tool_input": {"file_path": "a"}},
    ]
    env = {"SAFEEXEC_SESSION": "outer", "A": json.dumps(start | calls[0]), "B": json.dumps(start | calls[1])}
    world.line('unset SAFEEXEC_SESSION; safeexec hook claude <<< "$A"; safeexec hook claude <<< "$B"', env=env)
    assert logged(world, "kind", "session") == [("shell", "outer"), ("edit", "outer")]


@pytest.mark.slow
def test_a_denied_call_is_not_taken_for_a_missing_shell(world, client):
    client.env = SHELL_IS_SET
    client.before("touch denied")
    client.send("Stop")
    client.before("touch failed")
    assert client.after("PostToolUseFailure", error="The sandbox could not start") == ""
    client.before("touch next")
    assert world.log() == []


def test_an_overlapping_edit_is_refused_and_another_region_is_not(world, client):
    world.sh("seq 101 140 > numbers; git add numbers; git commit -qm numbers")

    def edit(who, old, new):
        refusal = who.before({"file_path": "numbers", "old_string": old, "new_string": new}, "Edit")
        if not refusal:
            (world.repo / "numbers").write_text(world.read("numbers").replace(old, new))
            assert who.after() == ""
        return refusal

    other = Client(world, session="s2")
    assert edit(client, "102", "mine") is None
    assert edit(other, "138", "theirs") is None
    assert "s1" in edit(other, "mine", "taken")
    assert logged(world, "session", "verdict", "status")[-1] == ("s2", "block", 77)
    client.send("SessionEnd")
    assert edit(other, "mine", "taken") is None


def test_claude_codes_own_calls_are_not_lines(world, client):
    layers = json.loads((CAPTURED / "claude-code-2.1.358-sandbox.json").read_text())
    assert [unwrap_line(layer).is_housekeeping for layer in layers] == [True, True, False]
    assert not unwrap_line(layers[1].replace("/safeexec-bash", "/bash")).is_housekeeping
    done = client.shell("-c", "-l", "\n \\builtin echo '--- claude-code-snapshot-started ---'\necho $SAFEEXEC_LINE")
    assert done.stdout.endswith("--- claude-code-snapshot-started ---\n\n")
    assert world.log() == []


@pytest.mark.parametrize("quote", ["", "'"])
def test_claude_codes_own_rm_is_no_reason_for_a_checkpoint(quote):
    folder = "/home/dev/.claude/rm-guard/0c1a"
    rm, folder = f"{quote}{folder}/rm{quote}", f"{quote}{folder}{quote}"
    guard = (
        rf'{{ {{ \builtin test -x {rm} && PATH="/bin:${{PATH-}}" {rm} -f >/dev/null && \builtin test -x /bin/sh && '
        rf'\builtin export PATH={folder}"${{PATH:+:$PATH}}" && \builtin shopt -s checkhash; }} 2>/dev/null || :; }}'
    )
    text = f"{WRAPPER}{guard} && eval ls < /dev/null && pwd -P >| /tmp/claude-0000-cwd"
    assert unwrap_line(text).command == "ls"
    assert unwrap_line(text.replace("-f >", "-f file >")).command != "ls"


@pytest.mark.parametrize(
    ("name", "cwd"),
    first_then_slow(("src/app.py", "."), ("it's (my) $notes é.txt", "src"), ("a b/c d", ".."), ("new/deep/file", "/")),
)
def test_a_write_over_a_persons_work_can_be_undone(world, client, name, cwd):
    path = world.repo / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(WORK)
    assert client.before({"file_path": str(path), "content": "other\n"}, "Write", cwd=str(world.repo / cwd)) is None
    path.write_text("other\n")
    remark = client.after()
    assert logged(world, "kind", "status") == [("edit", 0)]
    world.verb("undo", undo_id(remark))
    assert path.read_text() == WORK


@pytest.mark.parametrize("ending", first_then_slow("Stop", "SessionEnd", "time"))
def test_a_line_whose_closing_hook_never_comes_is_closed(dirty, client, ending):
    client.before("cp README.md src/app.py")
    dirty.sh("cp README.md src/app.py")
    if ending == "time":
        dirty.query("UPDATE calls SET at = at - 4000")
    else:
        client.send(ending)
    dirty.verb("undo")
    assert logged(dirty, "killed")[0] == (1,)
    assert dirty.read("src/app.py") == WORK


def test_geminis_dialect(dirty):
    gemini = Client(dirty, "gemini")
    call = {"tool_name": "run_shell_command", "tool_input": {"command": "git checkout -- .", "dir_path": "docs"}}
    assert gemini.send("BeforeTool", **call) == {}
    gemini.send("AfterTool", **call, tool_response={"llmContent": "Output: x\nExit Code: 4\nPGID: 9"})
    call["tool_input"]["dir_path"] = "src"
    assert gemini.send("BeforeTool", **call)["decision"] == "deny"
    assert logged(dirty, "harness", "status") == [("gemini", 4), ("gemini", 77)]


def test_a_subagents_end_keeps_its_parent_awake_once(world, client):
    client.before("ls", agent_id="a1")
    for _ in range(2):
        client.send("SubagentStop", agent_id="a1", agent_type="helper")
    client.send("SubagentStop", agent_id="internal", agent_type="")
    assert Client(world, session="s2").send("Stop") == {}
    assert client.send("Stop") == {
        "decision": "block",
        "reason": "safeexec: [needs a reply] subagent a1 (helper) has ended",
    }
    assert client.send("Stop", stop_hook_active=True) == {}
    assert world.query("SELECT id FROM sessions WHERE ended") == [{"id": "s1/a1"}]


@pytest.mark.slow
def test_the_waiting_hook_wakes_for_what_the_stop_hook_missed_and_takes_nothing(world):
    client = Client(world, "opencode")
    client.send("SubagentStop", agent_id="a1")
    done = world.verb("hook", "opencode", "--wait", stdin='{"hook_event_name": "Stop", "session_id": "s1"}')
    assert (done.returncode, "subagent a1" in done.stderr) == (2, True)
    assert client.send("Stop")["decision"] == "block"


def test_events_are_told_at_the_end_of_the_next_line(world, client):
    client.send("SubagentStop", agent_id="a1")
    assert ["subagent a1" in client.shell("-c", "ls").stderr for _ in range(2)] == [True, False]


@pytest.mark.parametrize(
    "fields",
    [
        {"cursor_version": "2", "conversation_id": "c", "hook_event_name": "preToolUse", "tool_name": "Shell"},
        {"sessionId": "s", "toolName": "bash", "toolArgs": "{}"},
        {"hook_event_name": "PreToolUse", "session_id": "s", "timestamp": "now", "tool_name": "Bash"},
        {"hook_event_name": "PreToolUse", "tool_name": ["Bash"], "cwd": 3},
        {"hook_event_name": "SomethingNew"},
    ],
    ids=["cursor", "copilot", "copilot as claude", "odd types", "new event"],
)
def test_other_callers_come_to_no_harm(dirty, fields):
    done = dirty.verb("hook", "claude", stdin=json.dumps(fields | {"tool_input": {"command": "git reset --hard"}}))
    assert (done.returncode, done.stdout, done.stderr) == (0, "{}\n", "")
    assert not (dirty.state / "safeexec.db").exists()


@pytest.mark.parametrize("text", ["", "{", "[]", '{"a": 1} x', pytest.param("[" * 100_000, id="deep")])
def test_input_that_is_no_payload_blocks_nothing(empty_world, text):
    done = empty_world.verb("hook", "claude", stdin=text)
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith("safeexec: the hook's input is not a JSON object")


def test_with_no_state_home_a_hook_still_refuses(dirty, client):
    client.env = {"SAFEEXEC_HOME": str(dirty.repo / "README.md/state")}
    assert "refused `git reset --hard`" in client.before("git reset --hard")


@pytest.mark.parametrize(
    ("event", "tool"), [("PreToolUse", "Bash"), ("PreToolUse", "Edit"), ("PostToolUse", "Bash"), ("Stop", "")]
)
def test_a_hook_imports_nothing_heavy(dirty, client, event, tool):
    client.before("touch warm")
    given = {"command": "touch x", "file_path": "README.md", "old_string": "Demo", "new_string": "x"}
    payload = {"hook_event_name": event, "session_id": "s1", "tool_name": tool, "tool_input": given}
    argv = [PYTHON, "-IS", "-X", "importtime", BIN / "safeexec-python", "safeexec", "", "hook", "claude"]
    done = dirty.run(argv, stdin=json.dumps(payload | {"tool_use_id": "call-1" * (event != "PreToolUse")}))
    imported = {row.rpartition("|")[2].strip() for row in done.stderr.splitlines()}
    assert (done.stdout, "_json" in imported) == ("{}\n", True)
    assert not imported & {"json", "re", "typing", "dataclasses", "pathlib", "subprocess", "typer", "pydantic"}


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("*** Add File: n\n+x\n+y", {"n": b"x\ny\n"}),
        ("*** Delete File: f", {"f": None}),
        ("*** Update File: f\n@@\n a\n-x\n+z", {"f": b"a\r\nz\r\nb\r\nx\r\n"}),
        ("*** Update File: f\n@@ b\n-x\n+z\n*** End of File", {"f": b"a\r\nx\r\nb\r\nz\r\n"}),
        ("*** Update File: f\n*** Move to: g\n@@\n+end", {"f": None, "g": b"a\r\nx\r\nb\r\nx\r\nend\r\n"}),
        ("*** Update File: f\n@@\n-absent", {"f": None}),
    ],
)
def test_patches(body, expected):
    assert patched_files(f"*** Begin Patch\n{body}\n*** End Patch\n", lambda _: b"a\r\nx\r\nb\r\nx\r\n") == expected


@pytest.mark.parametrize("line", first_then_slow("npm run wipe", "psql <<SQL\nDROP TABLE users;\nSQL"))
def test_a_hook_alone_sees_package_scripts_and_input(dirty, client, line):
    (dirty.repo / ".safeexec.toml").write_text('packs = ["databases"]')
    (dirty.repo / "package.json").write_text(json.dumps({"scripts": {"wipe": "psql -c 'DROP TABLE users'"}}))
    assert "(rule databases-drop)" in client.by_hooks(line)
