"""git's newer verbs and its plumbing, tags and notes as history, and jj's state. Plain bash says what is lost."""

import pytest

from tests.local.outcomes import outcome
from tests.world import need, undo_id

EDIT = "echo PRECIOUS_a >> src/app.py"
SECRET = "echo PRECIOUS_a > docs/.env"
COMMIT = "echo PRECIOUS_a > new.txt; git add new.txt; git commit -qm new"
TOPIC = f"git switch -qc topic; {COMMIT}; git switch -q main"
TAG = "git tag -a v1 -m PRECIOUS_a"
MOVED_TAG = f"git -C ../origin.git tag v1 main~; {TAG}"
NOTE = "git notes add -m PRECIOUS_a"
TEAMMATE = f"git clone -q ../origin.git ../mate; cd ../mate; {COMMIT}; git push -q; cd ..; rm -rf mate; cd repo"
LISTED = 'git config my.repos "$PWD"'
SPARSE = "git sparse-checkout set src; mkdir docs"
NEWEST = (2, 56)


def new(*case):
    return pytest.param(*case, NEWEST, marks=pytest.mark.new_git, id=case[1])


def old(*case):
    return pytest.param(*case, (2, 37), id=case[1])


def git_version(world):
    return tuple(map(int, world.sh("git version").split()[2].split(".")[:2]))


CASES = [
    new(f"{EDIT}; git config alias.Wipe.command 'reset --hard'", "git Wipe", "refused"),
    new(f"{EDIT}; git config alias.Wipe.command 'reset --hard'", "git wipe", "untouched"),
    new(f"{EDIT}; git config 'alias.a b.command' '!git reset --hard'", "git 'a b'", "refused"),
    new(f"{EDIT}; git config alias.whatchanged 'reset --hard'", "git whatchanged", "refused"),
    new(COMMIT, "git history drop HEAD", "recovered"),
    new(COMMIT, "git history drop --dry-run HEAD", "untouched"),
    new(COMMIT, "GIT_EDITOR='echo better >' git history reword HEAD", "untouched"),
    new(TOPIC, "git refs delete refs/heads/topic", "recovered"),
    new(TOPIC, "git refs update refs/heads/topic main", "recovered"),
    new(f"{SPARSE}; echo PRECIOUS_a > docs/draft.md", "git sparse-checkout clean -f", "refused"),
    new(f"{SPARSE}; echo PRECIOUS_a > docs/draft.md", "git sparse-checkout clean", "untouched"),
    old(SECRET, "git sparse-checkout set src", "refused"),
    old(f"{SPARSE}; {SECRET}", "git sparse-checkout reapply", "refused"),
    old(SECRET, "git sparse-checkout set docs", "untouched"),
    old(SECRET, "git sparse-checkout set --no-cone /src", "untouched"),
    old(f"{SECRET}; touch docs/draft.md", "git sparse-checkout set src/", "untouched"),
    old(f"{SECRET}; echo more >> docs/guide.md", "git sparse-checkout init", "untouched"),
    old(TEAMMATE, "git send-pack --force ../origin.git main", "refused"),
    old(TEAMMATE, "git send-pack -f ../origin.git", "refused"),
    old(COMMIT, "git send-pack --force ../origin.git main:main 2>/dev/null", "untouched"),
    old(f"{EDIT}; {LISTED}", "git for-each-repo --config=my.repos reset --hard", "refused"),
    old(f"{EDIT}; {LISTED}", "git for-each-repo --config my.repos -- status -s", "untouched"),
    old(TOPIC, "git fetch -f origin main:topic", "recovered"),
    old("git branch topic main~", "git fetch origin +main:topic", "untouched"),
    old(TAG, "git fetch --prune --prune-tags", "recovered"),
    old(MOVED_TAG, "git fetch --tags --force", "recovered"),
    old(TAG, "git tag -d v1", "recovered"),
    old(TAG, "git tag -fa v1 -m other", "recovered"),
    old(TAG, "git tag -fa v1 -m PRECIOUS_a HEAD~", "untouched"),
    old(TAG, "git tag v2 v1 && git tag -d v1", "untouched"),
    old(TAG, "rm -rf .git", "refused"),
    old("GIT_COMMITTER_EMAIL=bot@example.invalid git tag -a v2 -m x; git push -q --tags", "git tag -d v2", "untouched"),
    old(NOTE, "git update-ref -d refs/notes/commits", "recovered"),
    old(NOTE, "command -p git update-ref -d refs/notes/commits", "recovered"),
    old(NOTE, "git notes append -m more", "untouched"),
]


@pytest.mark.parametrize(("setup", "command", "expected", "version"), CASES)
def test_judged_by_what_it_would_lose(world, setup, command, expected, version):
    if git_version(world) < version:
        pytest.skip("git is too old")
    world.sh(setup)
    harmful, result, said = outcome(world, command)
    assert (harmful, result) == (expected != "untouched", expected), said


@pytest.mark.parametrize(
    ("setup", "command", "version"),
    [
        new(COMMIT, "git history drop HEAD"),
        new(TOPIC, "git refs delete refs/heads/topic topic"),
        old(TOPIC, "git fetch -qf origin main:topic"),
        old(TOPIC, "git pull origin +main:topic"),
        old(MOVED_TAG, "git fetch -tf"),
        old(f"{TAG}; git config fetch.prune true; git config fetch.pruneTags true", "git fetch"),
    ],
)
def test_policy_can_block_dropping_history(world, setup, command, version):
    if git_version(world) < version:
        pytest.skip("git is too old")
    world.sh(f"""{setup}; printf '[effects]\\ndrop-history = "block"\\n' > .safeexec.toml""")
    refused = world.line(command)
    assert refused.returncode == 77, refused.stderr
    assert "(drop-history)" in refused.stderr


def test_an_older_git_has_neither_the_new_aliases_nor_the_new_verbs(world):
    if git_version(world) >= (2, 54):
        pytest.skip("git is too new")
    world.sh(f"{EDIT}; git config alias.wipe.command 'reset --hard'; git config alias.history 'reset --hard'")
    assert world.line("git wipe").returncode == 1
    assert world.line("git history").returncode == 77


def test_undo_brings_back_a_tag_that_git_has_pruned(world):
    tag = world.sh(f"{TAG}; git rev-parse v1")
    said = world.line("git tag -d v1 && git gc -q --prune=now").stderr
    assert "tag v1" in said
    world.verb("undo", undo_id(said))
    assert world.sh("git fsck --no-dangling; git rev-parse v1") == tag


def test_files_of_jj_are_not_work(world):
    world.sh("mkdir -p .jj/repo; echo '/*' > .jj/.gitignore; seq 30 > .jj/repo/state")
    done = world.line("echo other > .jj/repo/state")
    assert (done.returncode, done.stderr) == (0, "")
    assert world.line("git clean -qfdx").returncode == 0


@pytest.mark.new_git
def test_jj_commits_without_a_remark(world):
    if git_version(world) < NEWEST:
        pytest.skip("git is too old")
    need("jj")
    world.sh("jj git init --colocate; seq 30 > n.txt")
    done = world.line(
        "jj commit -m one && jj describe -m two", env={"JJ_USER": "dev", "JJ_EMAIL": "dev@example.invalid"}
    )
    assert done.returncode == 0
    assert "safeexec" not in done.stderr
