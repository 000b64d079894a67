import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from safeexec.harnesses.registry import unwrap_line
from safeexec.shell.readonly import is_read_only

# What the real client passed to its shell. The last has a line from CLAUDE_ENV_FILE.
CAPTURED = json.loads((Path(__file__).parent / "captured" / "claude-code-2.1.358.json").read_text())
LS = CAPTURED[0]["text"]
GEMINI = """shopt -u promptvars nullglob extglob nocaseglob dotglob; _bgpids_file=/tmp/gemini-shell-Ab1/bgpids.tmp
(
  trap 'jobs -p > "$_bgpids_file"' EXIT
{}
)
__code=$?
exit $__code"""


@pytest.mark.parametrize("call", CAPTURED, ids=lambda call: call["command"])
def test_claude_codes_wrapper(call):
    wrapped = unwrap_line(call["text"])
    assert (wrapped.command, wrapped.typed) == (call["command"], call["command"])
    assert wrapped.insert_at == call["text"].rindex("eval ")


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from([*"'\"\\ \na", "&& eval ", " < /dev/null", " && pwd -P >| /tmp/claude-1-cwd"])))
def test_any_command_comes_back_out(pieces):
    command = "".join(pieces)
    wrapped = unwrap_line(LS.replace("eval ls", "eval '" + command.replace("'", "'\"'\"'") + "'"))
    assert (wrapped.command, wrapped.insert_at) == (command, LS.index("eval ls"))


def test_an_inserted_assignment_reaches_the_command(empty_world):
    text = LS.replace("eval ls", "eval 'printenv ADDED'").replace("/tmp/", f"{empty_world.root}/")
    at = unwrap_line(text).insert_at
    assert empty_world.run(["bash", "-c", f"{text[:at]}ADDED=yes {text[at:]}"]).stdout == "yes\n"


def test_the_layers_of_claude_codes_sandbox():
    texts = json.loads((Path(__file__).parent / "captured" / "claude-code-2.1.358-sandbox.json").read_text())
    layers = [unwrap_line(text) for text in texts]
    assert [layer.typed for layer in layers] == ["git status"] * 3
    assert [layer.command for layer in layers] == [texts[0], texts[1], "git status"]
    assert [layer.insert_at for layer in layers] == [None, None, texts[2].rindex("eval ")]


def test_gemini_clis_wrapper():
    wrapped = unwrap_line(GEMINI.format("ls\ncat 'a b'"))
    assert (wrapped.command, wrapped.insert_at) == ("ls\ncat 'a b'", None)


def test_a_users_set_up_is_judged_with_the_command():
    wrapped = unwrap_line(LS.replace("|| true && ", '|| true && eval "$(direnv export bash)"\n: && ', 1))
    assert wrapped.typed == "ls"
    assert "direnv" in wrapped.command


@pytest.mark.parametrize(
    "text",
    [
        "rm x; " + LS,
        LS + "; rm x",
        LS + "\nrm /tmp/claude-1-cwd",
        LS.replace("/shell-snapshots/", "/"),
        LS.replace("__cc_lib_kept=;", "rm x;"),
        LS.replace("eval ls", "export A=$(rm x) && eval ls"),
        LS.replace("eval ls", "eval 'ls'; rm 'x'"),
        LS.replace("eval ls", "eval ls > x"),
        LS.rpartition(" ")[0] + " README.md",
        "rm x; " + GEMINI.format("ls"),
        GEMINI.format("ls") + "; rm x",
        GEMINI.format("ls").replace("=/tmp", "=$(rm x)/tmp"),
        GEMINI.format("_bgpids_file=README.md"),
    ],
    ids=range(13),
)
def test_a_wrapper_hides_no_write(text):
    wrapped = unwrap_line(text)
    assert not is_read_only(wrapped.command if wrapped else text)


@pytest.mark.parametrize("text", ["", "ls", "true && eval ls", "true && eval ls && pwd -P >| here"])
def test_other_text_is_no_wrapper(text):
    assert unwrap_line(text) is None
