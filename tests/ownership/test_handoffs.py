import pytest

from tests.ownership.team import Agent, status, with_values

HEADER = "--- a/src/shared.py\n+++ b/src/shared.py\n@@ -1,3 +1,3 @@\n"
PATCH = HEADER + " def one():\n-    value = {}\n+    value = 2\n     return value\n"
NEW_FILE = "--- /dev/null\n+++ b/new/file.txt\n@@ -0,0 +1 @@\n+new\n"


def send(agent, patch, *args):
    done = agent.world.verb("handoff", *args, stdin=patch, env=agent.env)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()[2]


def test_a_conflict_changes_nothing(checkout, ann, bob):
    ann.sets("one", 1)
    handoff = send(bob, NEW_FILE + PATCH.format(1))
    ann.sets("one", 3)
    done = ann.line(f"safeexec handoff apply {handoff}")
    assert done.returncode == 1 and "conflicts with later changes in src/shared.py" in done.stderr
    assert checkout.sh("git status --porcelain") == " M src/shared.py\n"
    assert checkout.read("src/shared.py") == with_values(3)
    assert "conflicts" in bob.does("safeexec inbox").stdout
    ann.does(f"safeexec handoff decline {handoff} -m 'it is 3 now'")
    assert "it is 3 now" in bob.does("safeexec inbox").stdout
    assert status(checkout)["handoffs"] == []


@pytest.mark.slow
def test_a_parent_applies_one_over_its_subagents_hold(checkout, ann):
    first, second = Agent(checkout, "ann/first"), Agent(checkout, "ann/second")
    first.sets("one", 1)
    ann.does(f"safeexec handoff apply {send(second, PATCH.format(1), '-', '--to', 'ann')}")
    assert checkout.read("src/shared.py") == with_values(2)


@pytest.mark.slow
@pytest.mark.parametrize(
    "patch",
    [
        PATCH.format(0),
        PATCH.format(0).replace("\n", "\r\n"),
        "\ufeff" + PATCH.format(0),
        PATCH.format(0).replace("a/src", "src").replace("b/src", "src"),
        PATCH.format(0).replace("1,3 +1,3", "1,9 +1,7"),
    ],
    ids=["plain", "crlf", "bom", "no prefix", "miscounted"],
)
def test_a_patch_file_however_it_was_written(checkout, ann, bob, patch):
    ann.sets("three", 3)
    (checkout.root / "change.patch").write_bytes(patch.encode())
    ann.does(f"safeexec handoff apply {send(bob, '', '../change.patch')}")
    assert checkout.read("src/shared.py") == with_values(2, 0, 3)


@pytest.mark.slow
def test_renames_removals_modes_and_binary_files(checkout, ann, bob):
    change = r"git mv src/app.py src/main.py; git rm -q README.md; chmod +x src/util.py; printf '\0\1' > b; git add -A"
    patch = checkout.sh(f"{change}; git diff --cached --binary; git write-tree > ../tree; git reset -q --hard")
    ann.does("safeexec claim .")
    ann.does(f"safeexec handoff apply {send(bob, patch)}")
    assert checkout.sh("git add -A; git write-tree") == (checkout.root / "tree").read_text()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("patch", "args", "cause"),
    [
        ("hello\n", [], "not a patch"),
        ("", [], "nothing to hand off"),
        ("", ["missing.patch"], "cannot read"),
        (PATCH.format(9), [], "fits neither"),
        (PATCH.format(1), ["--to", "nobody"], "is not known"),
        (NEW_FILE, [], "no other session holds"),
        (NEW_FILE.replace("new/", "../"), [], "not a plain file"),
        (NEW_FILE.replace("new/", ".git/"), [], "not a plain file"),
        ("", ["apply", "123456"], "no hand-off"),
    ],
)
def test_bad_input_names_its_cause(checkout, ann, bob, patch, args, cause):
    ann.sets("one", 1)
    done = checkout.verb("handoff", *args, stdin=patch, env=bob.env)
    assert done.returncode in (1, 2) and cause in done.stderr
    assert checkout.sh("git status --porcelain") == " M src/shared.py\n"
