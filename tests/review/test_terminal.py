import re

import pexpect
import pytest
from rich.cells import cell_len

from tests.review.scenes import Reader
from tests.world import REPOSITORY, SAFEEXEC, World, need

NAME = "[red]a\x1b]0;x\x07\u202e[link=x]:smile:" + "長" * 50 + "\udcff.txt"
SESSION = "[bold]s\x1b[2J" + "x" * 70
VERBS = ("log", "sessions", "review", "show")


@pytest.fixture(scope="module")
def reader(tmp_path_factory, compiled_policy):
    reader = Reader(World(tmp_path_factory.mktemp("terminal"), compiled_policy))
    reader.world.sh(REPOSITORY)
    (reader.world.repo / NAME).write_text("[blink]\x1b[5m" + "word " * 50 + "\n")
    reader.agent("git clean -fd", SESSION)
    reader.lost = reader.agent(f"rm '{NAME}' # [/nothing]\n# {'long ' * 40}", SESSION)
    return reader


def at_a_terminal(reader, verb, **env):
    args = [verb, reader.lost] if verb == "show" else [verb]
    options = {"cwd": reader.world.repo, "env": reader.world.env | {"TERM": "xterm-256color"} | env}
    with pexpect.spawn(SAFEEXEC, args, dimensions=(24, 80), encoding="utf-8", timeout=120, **options) as child:
        return child.read().replace("\r\n", "\n")


@pytest.mark.parametrize("verb", VERBS)
@pytest.mark.slow
def test_output_is_coloured_fits_80_columns_and_leaves_logged_text_as_text(reader, verb):
    coloured = at_a_terminal(reader, verb)
    rows = re.sub("\x1b\\[(0|[12]|(1;)?3\\d)m", "", coloured).split("\n")
    assert "\x1b[0m" in coloured
    assert all(row.isprintable() and cell_len(row) <= 80 for row in rows), rows
    assert "[bold]s\\x1b[2J" in "".join(rows)


def test_no_color_and_a_pipe_are_plain(reader):
    assert "\x1b" not in at_a_terminal(reader, "review", NO_COLOR="1")
    piped = reader.text("log", env={"FORCE_COLOR": "1"})
    assert "\x1b" not in piped
    assert piped.rstrip().endswith("long long   [lost work]")


@pytest.mark.slow
def test_bash_completes_verbs_and_ids(reader):
    script = r"""
    eval "$(_SAFEEXEC_COMPLETE=source_bash safeexec)"
    offer() { COMP_WORDS=(safeexec "$@"); COMP_CWORD=$#; _safeexec_completion safeexec; echo "${COMPREPLY[*]}"; }
    offer rev; offer show "$ID"; offer log --verdict b; offer review --ht
    """
    offered = reader.world.sh(script, env={"ID": reader.lost[:5]})
    assert offered.splitlines() == ["review", reader.lost, "block", "--html"]


@pytest.mark.parametrize(
    ("args", "status", "cause"),
    [
        (["show", "\x1bnope"], 1, "there is no line $'\\x1bnope'"),
        (["review", "--html", "no/folder/page.html"], 1, "cannot write no/folder/page.html: No such file"),
        (["review", "--check", "nobody"], 2, "there is no session nobody"),
    ],
)
@pytest.mark.slow
def test_bad_input_names_the_cause(reader, args, status, cause):
    done = reader.world.verb(*args)
    assert (done.returncode, done.stdout) == (status, "")
    assert cause in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize(("shell", "script"), [("bash", ".bash_completions/safeexec.sh"), ("zsh", ".zfunc/_safeexec")])
def test_completion_installs_for_the_calling_shell(empty_world, shell, script):
    done = empty_world.run([need(shell), "-c", "safeexec --install-completion; exit $?"])
    assert done.returncode == 0, done.stderr
    assert "_SAFEEXEC_COMPLETE" in (empty_world.home / script).read_text()
