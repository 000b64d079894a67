"""An upgrade in place, while a line or a Shell is running."""

import pytest

from tests.harness.client import WORK
from tests.installed import install_copy
from tests.world import undo_id

# The next release renames things that both opening and closing a line use.
UPGRADE = """find "$PACKAGE" -name '*.py' -exec sed -i -E 's/\\b(find_repository|Policy)\\b/\\1_2/g' {} +"""


@pytest.fixture
def installed(dirty):
    """The bin folder of a copy of safeexec."""
    prefix = dirty.home / "installed"
    dirty.env["PACKAGE"] = str(install_copy(prefix))
    return prefix / "bin"


def test_a_running_line_is_still_told_of_its_loss(dirty, installed):
    done = dirty.run([installed / "safeexec", "-c", f"{UPGRADE}; cp README.md src/app.py; exit 3"])
    assert (done.returncode, done.stderr.count("safeexec:")) == (3, 1)
    dirty.verb("undo", undo_id(done.stderr))
    assert dirty.read("src/app.py") == WORK


@pytest.mark.slow
def test_a_shell_keeps_its_state_and_its_guard(dirty, installed):
    host = """import safeexec, sys
with safeexec.Shell(merge_stderr=True) as shell:
    for line in sys.argv[1:]:
        print(shell.run(line).output, end="|")
"""
    lines = [f"x=kept; {UPGRADE}", "git checkout -- .", "echo $x", "cp README.md src/app.py"]
    done = dirty.run([installed / "python", "-c", host, *lines])
    upgrade, refusal, kept, loss, _ = done.stdout.split("|")
    assert (upgrade, kept, "(revert)" in refusal) == ("", "kept\n", True)
    dirty.verb("undo", undo_id(loss))
    assert dirty.read("src/app.py") == WORK
