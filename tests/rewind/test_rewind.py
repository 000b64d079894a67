"""`safeexec diff`, `safeexec rewind` and `safeexec undo ID FOLDER`, with a person or a teammate at work too."""

import pytest

from tests.rewind.support import NUMBERED, agent, rewind, run_all, state_of, take_back

TEAMMATE_PUSHES = (
    "git clone -q ../origin.git ../mate; cd ../mate; sed -i 15s/.*/TEAMMATE/ a.py; git commit -qam mate; git push -q"
)


@pytest.fixture
def world(world):
    world.sh(NUMBERED)
    return world


def changed_rows(world, *options):
    rows = world.verb("diff", *options).stdout.splitlines()
    return [row for row in rows if row[:1] in "+-" and row[:3] not in ("+++", "---")]


def test_what_a_pull_or_the_person_brought_is_not_in_the_diff_and_outlasts_the_rewind(world):
    world.sh(TEAMMATE_PUSHES)
    run_all(world, "sed -i 1s/.*/first/ a.py; git commit -qam first", "git pull -q --rebase")
    world.sh("sed -i 22s/.*/TYPED/ a.py; rm b.py")
    run_all(world, "sed -i 30s/.*/second/ a.py; echo KEY=1 > .env")
    assert changed_rows(world) == ["-a1", "+first", "-a30", "+second"]
    rewind(world)
    assert world.sh("git log -1 --format=%s; git status -s --ignored") == "mate\n M a.py\n D b.py\n"
    assert world.sh("git diff -U0 a.py | tail -n 2") == "-a22\n+TYPED\n"


def test_a_conflicting_file_is_left_alone_and_named_and_a_push_is_listed(world):
    run_all(world, "sed -i 1s/.*/agent/ a.py b.py; git commit -qam both; git push -q")
    world.sh("sed -i 1s/$/-and-mine/ a.py")
    said = rewind(world, status=1)
    assert "a.py: someone else's edits conflict with the session's" in said
    assert "push" in said.partition("changes nothing remote")[2]
    assert world.sh("head -qn 1 a.py b.py; git log -1 --format=%s origin/main") == "agent-and-mine\nb1\nboth\n"


def test_nothing_changes_without_consent_or_for_another_agent(world):
    run_all(world, "echo more >> a.py")
    before = state_of(world)
    assert "would restore a.py" in world.verb("rewind", "--dry-run").stdout
    assert world.verb("rewind").returncode == 2
    other = agent(world, "SAFEEXEC_SESSION=ann safeexec rewind ann --yes", "bob")
    assert (other.returncode, "only its own session" in other.stderr) == (77, True)
    assert state_of(world) == before
    own = agent(world, "safeexec rewind --yes")
    assert (own.returncode, own.stderr, world.sh("git status -s")) == (0, "", "")


def test_undo_with_a_folder_takes_what_the_line_changed_there_and_no_more(world):
    world.sh("echo mine >> src/util.py; echo draft > src/draft")
    run_all(world, "echo junk | tee -a src/app.py src/util.py a.py > src/new.py")
    world.sh("echo later >> src/draft")
    world.verb("undo", world.log()[-1]["id"], "src")
    assert world.sh("git status -s; grep -rl junk src || :") == " M a.py\n M src/util.py\n?? src/draft\n"
    assert world.read("src/draft") == "draft\nlater\n"


@pytest.mark.slow
def test_rewinds_can_follow_one_another_with_more_work_between(world):
    start = state_of(world)
    run_all(world, "echo one >> a.py; git commit -qam one")
    middle = state_of(world)
    run_all(world, "echo two >> a.py; git commit -qam two; echo two >> b.py; git add b.py")
    second = world.log()[-1]["id"]
    assert changed_rows(world, "--since", second, "--", "a.py") == ["+two"]
    rewind(world, "--to", second)
    assert state_of(world) == middle
    run_all(world, "echo three >> a.py; git commit -qam three")
    end = state_of(world)
    assert changed_rows(world) == ["+one", "+three"]
    said = rewind(world)
    assert (state_of(world), changed_rows(world)) == (start, [])
    assert "Nothing to rewind" in rewind(world)
    take_back(world, said)
    assert state_of(world) == end


@pytest.mark.slow
def test_a_branch_that_the_person_has_built_on_stays(world):
    run_all(world, "git switch -qc topic; sed -i 1s/.*/agent/ a.py; git commit -qam agent")
    world.sh("echo mine >> b.py; git commit -qam mine; git branch theirs")
    assert "branch topic: someone else has moved it since" in rewind(world)
    assert world.sh("git log -1 --format='%s %D'; head -n 1 a.py") == "mine HEAD -> topic, theirs\na1\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("scene", "lines"),
    [
        ("git switch -qc other; echo o >> b.py; git commit -qam o; git switch -q main", ["git merge -q other"]),
        (
            "git switch -qc other; echo o >> b.py; git commit -qam o; git switch -q main",
            ["git switch -q other", "sed -i 1s/.*/x/ b.py; git commit -qam x"],
        ),
        ("true", ["git switch -qc t; echo x >> a.py; git commit -qam x", "git switch -q main", "git merge -q t"]),
        (
            "echo '*.py eol=crlf' > .gitattributes; git add -A; git commit -qm e; rm a.py; git restore a.py",
            ["sed -i 1s/a/x/ a.py", "git commit -qam x"],
        ),
        ("rm -rf .git; git init -q", ["git add -A; git commit -qm first", "echo x >> a.py"]),
    ],
)
def test_a_rewind_gives_the_start(world, scene, lines):
    world.sh(scene)
    start = state_of(world)
    run_all(world, *lines)
    said = rewind(world)
    assert state_of(world) == start, said
