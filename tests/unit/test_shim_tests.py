"""Which steps the shims of git and gh hand to the judge."""

import shlex

import pytest

from safeexec.programs.git.verbs import VERBS
from safeexec.programs.registry import program_class
from safeexec.remote.github.call import WATCHED_COMMANDS


def handed_over(world, program, commands):
    test = program_class(program).shim_test().replace("@CONTENDED_VARIABLE@", "CONTENDED")
    calls = "\n".join(f"_se_harmless {command} || echo {shlex.quote(command)}" for command in commands)
    return world.run(["bash", "-c", f"_se_real={program} _se_state=/nowhere\n{test}\n{calls}"]).stdout.splitlines()


def test_every_judged_command_is_handed_over(empty_world):
    always = [name for name, verb in VERBS.items() if verb.can_lose_work and not verb.harmless_if]
    git = [*always, "an-alias", "-C src -c a.b=c branch -D topic", "stash drop", "cherry-pick --abort"]
    assert handed_over(empty_world, "git", [*git, "", "status", "add -A", "branch topic", "-C a log"]) == git
    gh = [*WATCHED_COMMANDS, "an-alias", "issue an-alias", "gist new", "run -R o/r rerun"]
    assert handed_over(empty_world, "gh", [*gh, "", "pr view 1", "run list", "auth status"]) == gh


ORDINARY = ["fetch", "fetch -q --all --prune --tags", "-C . fetch origin main", "pull --ff-only", "pull --rebase"]


def test_only_a_fetch_that_may_drop_local_refs_is_handed_over(world):
    risky = ["fetch -qf --tags", "fetch --forc -t", "fetch -pP", "fetch --prune-tags", "fetch --stdin", "pull -f"]
    risky += ["fetch origin +main:topic", "-c fetch.pruneTags=true fetch -p"]
    assert handed_over(world, "git", ORDINARY + risky) == risky


@pytest.mark.parametrize("setting", ["remote.origin.fetch '+refs/heads/*:refs/heads/*'", "fetch.pruneTags true"])
def test_settings_can_make_any_fetch_drop_local_refs(world, setting):
    world.sh(f"git config --global --add {setting}")
    assert handed_over(world, "git", ORDINARY) == ORDINARY


def test_only_a_curl_that_may_write_is_handed_over(empty_world):
    writes = ["-d a u", "-sSd a u", "-X DELETE u", "-XPUT u", "-sX POST u", "--json {} u", "-F a=b u", "-T f u", "-K f"]
    writes += ["""u/graphql -d '{"query": "mutation { a }"}'""", "-G -X POST -d a u"]
    reads = ["-fsSL u", "-X GET u", "-sG -d a u", "-I u", """-X POST u/graphql -d '{"query": "{ a }"}'"""]
    assert handed_over(empty_world, "curl", reads + writes) == writes
