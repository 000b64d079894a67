"""A refusal ends its line with 77, even when the usual way of ending it fails."""

import pytest

from tests.installed import install_copy

# Each is added to the end of the module that reads processes.
FAULTS = {
    "ps is forbidden": "HAS_PROC, _PS = False, '/no/such/ps'",
    "ps prints nonsense": "HAS_PROC, _PS = False, '/bin/echo'",
    "reading a process fails": "def working_folder_of(_): 1 / 0\ndef every_process(): 1 / 0",
    "the list of ancestors is empty": "def ancestors(): return []",
}
LINES = (
    "true; git checkout -- . 2>/dev/null || true",
    "(git checkout -- .; touch ../after)",
    "bash -c 'git checkout -- .; touch ../after'",
)


@pytest.mark.parametrize("fault", FAULTS)
def test_when_the_lines_processes_cannot_be_read(world, fault):
    world.sh("echo edit >> README.md")
    module = install_copy(world.home / "faulty") / "system/processes.py"
    module.write_text(f"{module.read_text()}\n{FAULTS[fault]}\n")
    for line in LINES:
        done = world.run([str(world.home / "faulty/bin/safeexec"), "-c", f"{line}; touch ../after"])
        assert (done.returncode, done.stderr.count("safeexec: refused")) == (77, 1), (line, done.stderr)
        assert not (world.root / "after").exists(), line
    assert "edit" in world.read("README.md")
