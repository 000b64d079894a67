import subprocess

import pytest

from tests.ownership.team import Agent, pass_time, status, way, with_values
from tests.world import SAFEEXEC


def claims(world):
    return {one["path"]: one["session"] for one in status(world)["claims"]}


def test_a_claim_gives_a_file_one_owner_until_it_is_released(checkout, ann, bob, edit):
    assert ann.does("safeexec claim src/shared.py").stdout == "claimed  src/shared.py  for session ann\n"
    assert "claimed by session ann" in edit("bob", with_values(2))
    assert edit("ann", with_values(1)) is None
    assert "claimed by session ann" in bob.is_refused("safeexec claim README.md src")
    assert "claimed by session ann" in bob.is_refused("rm src/shared.py")
    assert bob.line("safeexec release --for ann").returncode == 77
    assert claims(checkout) == {"src/shared.py": "ann"}
    assert ann.does("safeexec release").stdout == "released  src/shared.py\n"
    assert edit("bob", with_values(2)) is None


@pytest.mark.slow
def test_a_parent_shares_out_files_before_its_subagents_start(checkout, ann, edit):
    ann.sets("one", 1)
    ann.does("safeexec claim src/ new/ --for ann/first; safeexec claim src/util.py --for ann/second")
    assert edit("ann/first", with_values(2)) is None
    assert edit("ann/second", "", "src/util.py") is None
    assert edit("ann/first", "", "src/util.py") and edit("ann", with_values(2)) and edit("ann/second", "", "new/file")
    Agent(checkout, "ann/first").does("git commit -qam one")


@pytest.mark.slow
def test_anothers_uncommitted_work_cannot_be_claimed_but_can_be_given(checkout, ann, bob):
    ann.sets("one", 1)
    assert "uncommitted work of session ann" in bob.is_refused("safeexec claim src")
    ann.does("safeexec claim src/shared.py --for bob")
    bob.does("git commit -qam one")
    assert claims(checkout) == {}


@pytest.mark.slow
def test_whoever_gave_a_claim_can_apply_over_it_move_it_and_end_it(checkout, ann, bob, edit):
    lead = Agent(checkout, "lead")
    lead.does("safeexec claim src/shared.py --for ann")
    ann.sets("one", 1)
    assert edit("bob", with_values(1, 2))
    sent = bob.does("safeexec handoff src/shared.py --to lead").stdout.split()[2]
    lead.does(f"safeexec handoff apply {sent}")
    assert checkout.read("src/shared.py") == with_values(1, 2)
    refused = bob.line("safeexec release src/shared.py")
    assert refused.returncode == 77 and "only session ann" in refused.stderr
    assert lead.does("safeexec release src/shared.py").stdout == "released  src/shared.py\n"
    assert edit("bob", with_values(1, 2, 3)) is None and "session ann" in edit("bob", with_values(5, 2))
    lead.does("safeexec claim README.md --for ann && safeexec claim README.md --for bob")
    assert claims(checkout) == {"README.md": "bob"}
    lead.does("safeexec release --for bob")
    assert claims(checkout) == {}


@pytest.mark.slow
def test_a_parent_is_shown_how_to_take_over_from_live_subagents(checkout, ann):
    Agent(checkout, "ann/first").sets("one", 1)
    Agent(checkout, "ann/second").does("safeexec claim README.md; echo more >> README.md")
    ann.does(way(ann.is_refused("git add -A"), "If your subagents"))
    ann.does("git commit -qam both")


@pytest.mark.slow
def test_mine_is_no_way_round_the_persons_work_or_anothers_commit(checkout, ann, bob):
    checkout.sh("echo persons >> src/shared.py")
    bob.does("echo more >> README.md; git commit -qm more README.md")
    ann.does("safeexec claim src/shared.py")
    ann.sets("one", 1)
    amended = checkout.verb("mine", "commit", "--amend", "--no-edit", env=ann.env)
    assert amended.returncode == 77 and "session bob" in amended.stderr
    ann.does("safeexec mine discard src/shared.py")
    assert checkout.read("src/shared.py") == with_values() + "persons\n"


@pytest.mark.slow
def test_anothers_changed_file_is_not_untracked(ann, bob):
    ann.sets("one", 1)
    assert "It would untrack work of another" in bob.is_refused("git rm -r --cached src")
    bob.does("git rm -q --cached README.md")


@pytest.mark.slow
@pytest.mark.parametrize("how", ["ends", "idles", "is released by a person"])
def test_a_claim_ends_when_its_owner(checkout, ann, bob, how):
    assert checkout.verb("claim", "src", env=ann.env).returncode == 0
    {"ends": ann.ends, "idles": lambda: pass_time(checkout, 31)}.get(
        how, lambda: checkout.sh("safeexec release --for ann")
    )()
    bob.does("safeexec claim src/app.py")
    ann.does("true")
    assert claims(checkout) == {"src/app.py": "bob"}


@pytest.mark.slow
def test_of_racing_claims_one_wins(checkout):
    racers = [
        subprocess.Popen(
            [SAFEEXEC, "claim", "README.md"], cwd=checkout.repo, env=checkout.env | {"SAFEEXEC_SESSION": f"s{n}"}
        )
        for n in range(6)
    ]
    codes = [racer.wait(120) for racer in racers]
    assert sorted(codes) == [0, *[77] * 5]
    assert claims(checkout) == {"README.md": f"s{codes.index(0)}"}


@pytest.mark.slow
@pytest.mark.parametrize("args", [["../outside"], [".git/config"], [""], ["README.md", "--for", ""]])
def test_a_claim_that_makes_no_sense_is_an_error(checkout, ann, args):
    done = checkout.verb("claim", *args, env=ann.env)
    assert (done.returncode, done.stderr[:10], claims(checkout)) == (2, "safeexec: ", {})
