"""`gh pr merge`, whose failure can hide a merge."""

import pytest

from tests.remote.standin import Fault

slow = pytest.mark.slow
MERGE = "gh pr merge 2 -R o/r --squash"
CLONE = """git init -qb main repo; cd repo; git commit -qm one --allow-empty; git branch older
git remote add origin http://github.localhost/o/r.git"""


@pytest.mark.parametrize(
    ("fault", "sends"), [(Fault.COMMIT_THEN_502, 1), pytest.param(Fault.NO_COMMIT_502, 2, marks=slow)]
)
def test_a_merge_that_fails_unclearly_ends_as_a_clean_one(agent, hub, fault, sends):
    hub.fail_write(fault)
    assert agent.ok(MERGE).stdout == ""
    assert "already merged" in agent.ok(MERGE).stderr
    assert (hub.pulls[0].merged_by, len(hub.writes)) == (hub.login, sends)


@slow
def test_auto_merge_counts_once_it_is_on_but_not_for_a_plain_merge(agent, hub):
    hub.pulls[0].is_blocked = True
    hub.fail_write(Fault.COMMIT_THEN_DROP)
    agent.ok(f"{MERGE} --auto")
    assert (hub.pulls[0].auto_merge, len(hub.writes)) == ("squash", 1)
    assert agent.run(MERGE).returncode == 1


@slow
def test_the_branches_that_gh_never_deleted_are_deleted(agent, hub):
    agent.world.sh(CLONE)
    hub.fail_write(Fault.COMMIT_THEN_502)
    agent.ok("gh pr merge 2 --squash -d")
    assert (hub.pulls[0].has_branch, agent.world.sh("git branch")) == (False, "* main\n")


@slow
def test_a_local_error_after_the_merge_says_that_it_merged(agent, hub):
    agent.world.sh(f"{CLONE}; touch .git/refs/heads/older.lock")
    done = agent.run("gh pr merge 2 --squash -d")
    assert (done.returncode, hub.pulls[0].has_branch) == (1, False)
    assert "made merge of #2 in o/r" in done.stderr
    assert "lacks the deletion of the local branch older" in done.stderr
