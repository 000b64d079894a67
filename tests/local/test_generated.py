"""Generated repository states and git commands: nothing is lost for good, and nothing harmless is refused."""

import os
import shutil
import tempfile

import pytest
from hypothesis import HealthCheck, assume, event, given, seed, settings
from hypothesis import strategies as st

from tests.local.outcomes import outcome
from tests.world import World

BASE = r"""
git init -q -b main repo && cd repo && mkdir d
for f in a b d/c; do printf '%s one\n\n\n\n\n%s two\n' $f $f > $f; done
printf '.env\nlocal/\nbuild/\n' > .gitignore
git add -A; git commit -qm first
git checkout -qb topic
sed -i '1s/.*/from the topic/' a; git rm -q b; mkdir local; echo new > n; echo shared > .env; echo conf > local/x
git add -f -A; git commit -qm topic
git checkout -q main; echo later >> d/c; git commit -qam second; git tag v1
"""
SCENES = {
    "plain": "",
    "unpushed": "echo PRECIOUS_commit >> b; git commit -qam mine",
    "detached": "git checkout -q --detach; echo PRECIOUS_loose >> b; git commit -qam loose",
    "stash": "echo PRECIOUS_stash >> b; git stash -q",
    "side branch": "git checkout -qb side; echo PRECIOUS_side > s; git add s; git commit -qm side; git checkout -q -",
    **{
        f"{verb} conflict": f"sed -i '1s/.*/from main/' a; git commit -qam ours; git {verb} topic >/dev/null 2>&1 || :"
        for verb in ("merge", "cherry-pick", "rebase")
    },
}
TRACKED_STATES = {
    "edited": "echo {m} >> {f}",
    "staged": "echo {m} >> {f}; git add {f}",
    "staged and edited": "echo {m} >> {f}; git add {f}; echo {m}2 >> {f}",
    "only staged": "echo {m} >> {f}; git add {f}; git show HEAD:{f} > {f} || :",
    "deleted": "rm -f {f}",
    "deletion staged": "git rm -qf --ignore-unmatch {f}",
    "uncached": "git rm -qf --cached --ignore-unmatch {f}; echo {m} >> {f}",
    "assume-unchanged": "git update-index --assume-unchanged {f} || :; echo {m} >> {f}",
    "skip-worktree": "git update-index --skip-worktree {f} || :; echo {m} >> {f}",
    "now a folder": "rm -f {f}; mkdir {f}; echo {m} > {f}/inner",
    "executable": "chmod +x {f} || :",
}
NEW_STATES = {
    "written": "echo {m} > {f}",
    "added": "echo {m} > {f}; git add -f {f}",
    "added and edited": "echo {m} > {f}; git add -f {f}; echo {m}2 >> {f}",
    "added and removed": "echo {m} > {f}; git add -f {f}; rm {f}",
    "intent to add": "echo {m} > {f}; git add -f -N {f}",
}
file_states = st.fixed_dictionaries(
    {},
    optional={name: st.sampled_from(sorted(TRACKED_STATES)) for name in ("a", "b", "d/c")}
    | {name: st.sampled_from(sorted(NEW_STATES)) for name in ("n", "d/u")}
    | {name: st.just("written") for name in (".env", "local/x")},
)


def words(*parts):
    """A string is one choice of those between its bars."""
    choices = [st.sampled_from(part.split("|")) if isinstance(part, str) else part for part in parts]
    return st.tuples(*choices).map(lambda chosen: " ".join(filter(None, chosen)))


REVISION = "HEAD|HEAD~1|topic|main|v1|nowhere"
PATHS = words(".|a|b|d|d/c|n|:/|'*'|a b|d/u|.env|missing|. ':!a'|'[ab]'")
commands = st.one_of(
    words(
        "git checkout",
        "|-f|-q|--ours|--theirs|-m|--no-overlay|--ignore-skip-worktree-bits",
        f"||{REVISION}",
        "|--",
        PATHS,
    ),
    words("git checkout", "|-f|--forc|-m|--detach|-fb new|-B main|-B side|--orphan o|-f --no-force", f"|{REVISION}"),
    words(
        "git switch", "|-f|--discard-changes|-fc new|-C side|-fd|-m|--orphan o|--no-overwrite-ignore", f"|{REVISION}"
    ),
    words(
        "git restore", "|-S|-SW|-W|--overlay|--theirs|-m|--ignore-unmerged", "|||-s topic|--source=HEAD~1|-sHEAD", PATHS
    ),
    words("git reset", "|--hard|--har|--merge|--keep|--soft|--hard --mixed", f"|{REVISION}", "||-q|--hard|-- a"),
    words("git clean", "-f|-fd|-fdx|-fX|-fdX|-n -fdx|-dx|-fdxq -e .env|--force -x", st.one_of(st.just(""), PATHS)),
    words("git rm", "|-f|-rf|-r|--cached -rf|-rfn", PATHS),
    words("git mv", "|-f", "a|b|d/c", "a|b|n|d|.env"),
    words("git checkout-index", "-f|-fu|-q|-f --stage=2", "-a|a|d/c|n"),
    words("git read-tree", "--reset -u|-m -u|--reset|-n --reset -u", REVISION),
    words("git", "merge|rebase|cherry-pick", "--abort|--abort|--skip|--quit|topic"),
    words("git stash", "|-u|-a|-k|drop|clear|pop|push -- a"),
    words("git", "branch -D|branch -d|branch -f|branch -M|tag -d|update-ref -d", "side|topic|v1|refs/heads/side"),
)


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    world = World(tmp_path_factory.mktemp("base"))
    world.sh(BASE)
    return world.repo


def check(base, compiled_policy, scene, files, command):
    # git 2.39 stops at a conflicted path even where the pathspec leaves it out. What was asked for is refused.
    assume(not ("conflict" in scene and ":!a" in command))
    with tempfile.TemporaryDirectory() as top:
        world = World(top, compiled_policy)
        shutil.copytree(base, world.repo)
        script = ["git update-index -q --refresh", SCENES[scene] or ":", "mkdir -p d local"]
        for number, (name, state) in enumerate(files.items()):
            script.append((TRACKED_STATES | NEW_STATES)[state].format(f=name, m=f"PRECIOUS_{number}x"))
        world.run(["bash", "-c", "\nmkdir -p d\n".join(script)])
        harmful, result, said = outcome(world, command)
        event(f"{'harmful' if harmful else 'harmless'}, {result}")
        assert harmful or result != "refused", said


def generated(examples):
    quiet = list(HealthCheck)
    run = settings(max_examples=examples, deadline=None, database=None, suppress_health_check=quiet)
    return lambda test: run(given(scene=st.sampled_from(sorted(SCENES)), files=file_states, command=commands)(test))


@seed(1)
@generated(25)
def test_generated_states_and_commands(base, compiled_policy, scene, files, command):
    check(base, compiled_policy, scene, files, command)


@pytest.mark.slow
@seed(int(os.environ.get("SEED", 2)))
@generated(1000)
def test_many_generated_states_and_commands(base, compiled_policy, scene, files, command):
    check(base, compiled_policy, scene, files, command)
