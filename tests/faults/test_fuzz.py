"""Whatever the arguments, reading them gives a verdict or a clear error, and changes nothing."""

import os
import shlex

from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st

from safeexec.errors import SafeexecError
from safeexec.policy.compiled import load_policy
from safeexec.programs.git.verbs import VERBS
from safeexec.proxy.check import check_line
from safeexec.proxy.shell import Invocation
from safeexec.remote.github.call import read_call
from safeexec.remote.github.kinds import plan_create
from tests.remote.standin import StandIn
from tests.world import need

fuzzed = settings(
    max_examples=int(os.environ.get("EXAMPLES", 150)),
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
SEED = int(os.environ.get("SEED", 1))
GIT_WORDS = """
-- - . .. : :/ * HEAD HEAD~1 @{-1} a...b main +main :main origin src src/app.py README.md new stash@{0} refs/heads/main
-f -d -D -M -B -b -m -r -rf -x -X -e -n -p -u -s -S -W -z -a -C -c -i --hard --abort --skip --stdin --all --mirror
--delete --force --force-with-lease=main --no-force --source= --stage=9 --orphan --recurse-submodules
--pathspec-from-file=- drop clear remove deinit update foreach expire delete
"""
GH_WORDS = """
-t -b -F -f -R o/r h/o/r -H -B -X POST -l -a --title= --body-file - --fill --jq --input -d --approve 1 #1 v1 k=v
k=@- k[]= repos/o/r/issues repos/{owner}/{repo}/pulls graphql query=mutation{x} https://github.localhost/o/r/pull/1 --
"""
GH_VERBS = ["issue create", "pr create", "issue comment", "pr comment", "pr review", "release create", "api", ""]


def words(known):
    noise = st.text(st.characters(exclude_characters="\0/", exclude_categories=["Cs"]), max_size=6)
    chosen = st.sampled_from(known.split())
    return st.lists(st.one_of(chosen, chosen, chosen, noise, st.builds(str.__add__, chosen, noise)), max_size=6)


def test_git_and_rm(world, sealed_process, monkeypatch):
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")
    world.sh("echo a >> README.md; git stash -q; echo edit >> src/app.py; echo new > new; echo secret > .env")
    look = "git status --short; git for-each-ref; git diff; git stash list; git ls-remote -q"
    before = world.sh(look)

    @seed(SEED)
    @fuzzed
    @given(
        st.sampled_from([*(f"git {verb}" for verb in VERBS if VERBS[verb].can_lose_work), "git", "rm"]),
        words(GIT_WORDS),
    )
    def judged(start, args):
        assert check_line(f"{start} {shlex.join(args)}", str(world.repo)).verdict

    judged()
    assert world.sh(look) == before


def test_gh(world, sealed_process, monkeypatch):
    monkeypatch.chdir(world.repo)
    gh, policy, planned = need("gh"), load_policy(), []

    @seed(SEED)
    @fuzzed
    @given(st.sampled_from(GH_VERBS), words(GH_WORDS))
    def read(verb, args):
        try:
            call = read_call(gh, [*verb.split(), "-R", "o/r", *args] if " " in verb else [*verb.split(), *args])
            planned.append(call and call.writes and plan_create(call, policy))
        except SafeexecError as error:
            assert str(error)

    with StandIn() as hub:
        for name, value in hub.env.items():
            monkeypatch.setenv(name, value)
        read()
    assert any(planned)
    assert not hub.requests


@seed(SEED)
@fuzzed
@given(words("-c -l -lc -o +O pipefail -s -i - -- --rcfile --norc script"))
def test_bashs_own_arguments(args):
    call = Invocation(args)
    assert call.runs_nothing or call.text_at is None or call.text_at < len(args)
