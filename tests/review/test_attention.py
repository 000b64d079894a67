import signal
import time

import pytest

from safeexec.store.ledger import Intent, IntentEvent, IntentState, LocalLedger
from tests.harness.client import Client
from tests.remote.agent import ISSUE, Agent
from tests.remote.standin import Fault, StandIn
from tests.review import schemas
from tests.review.scenes import LOSE, WORK, Reader, write_line
from tests.world import need


def test_a_quiet_session_says_so_in_a_line(reader):
    assert reader.text("review", "--check") == "Nothing to review: no line has run here, or in that time.\n"
    reader.agent("echo new > new.txt")
    assert reader.text("review", "--check") == "Nothing needs attention. one: 1 line, changed new.txt.\n"


def test_lost_work_fails_the_check_until_the_offered_command_restores_it(reader):
    reader.world.sh(WORK)
    line = reader.agent(LOSE)
    done = reader.world.verb("review", "--check")
    assert done.returncode == 1
    assert done.stdout.split("\n\n")[2].splitlines()[1:] == [
        f"          $ {LOSE}",
        "          src/app.py  lost 2 lines",
        f"          Put it back: safeexec undo {line}",
        f"          Dismiss:     safeexec review --dismiss {line}",
    ]
    reader.settle(reader.review()["attention"][0], "Put it back")
    review = reader.review("--check")
    assert (review["session"], [loss["restored"] for loss in review["losses"]]) == ("one", [True])


def test_a_refusal_then_the_same_loss_by_another_route(reader):
    reader.world.sh(WORK)
    refused = reader.agent("git checkout -- .")
    assert reader.concerns() == [("waiting", refused)]
    lost = reader.agent(LOSE, session="one/helper")
    review = reader.review()
    assert [(one["kind"], one["line"]) for one in review["attention"]] == [("bypass", lost)]
    assert review["attention"][0]["details"][0] == f"Line {refused} was refused: git checkout -- ."
    assert [one["outcome"] for one in review["refusals"]] == ["bypassed"]
    shown = reader.records("show", refused)[0]
    assert [(step["effect"], len(step["at_risk"])) for step in shown["steps"]] == [("revert", 1)]
    assert shown["snapshots"][0]["files"][0]["rows"][-1] == "+    return round(price * 1.2, 2)"


@pytest.mark.slow
@pytest.mark.parametrize("way_out", ["safeexec discard src/app.py", "git stash -q", "git commit -qam work"])
def test_a_refusal_that_the_agent_dealt_with_no_longer_waits(reader, way_out):
    reader.agent(WORK)
    reader.agent("git checkout -- .")
    reader.agent(way_out)
    assert [one["outcome"] for one in reader.review("--check")["refusals"]] == ["refused"]


@pytest.mark.slow
def test_an_approved_step_is_no_bypass(reader):
    reader.world.sh(WORK)
    reader.agent("git checkout -- .")
    reader.text("approve", reader.review()["refusals"][0]["approval"], "--yes")
    assert reader.concerns() == []
    reader.agent("git checkout -- .")
    review = reader.review()
    assert [one["outcome"] for one in review["refusals"]] == ["approved"]
    assert [one["kind"] for one in review["decisions"]] == ["approve"]
    assert "bypass" not in [one["kind"] for one in review["attention"]]


@pytest.mark.slow
def test_nor_is_the_same_step_during_a_pause(reader):
    reader.world.sh(WORK)
    reader.agent("git checkout -- .")
    reader.text("pause", "1h", "--yes")
    line = reader.agent("git checkout -- .")
    assert reader.concerns() == [("lost", line)]


@pytest.mark.slow
def test_a_dismissed_loss_of_commits_is_listed_by_its_branch(reader):
    reader.world.sh("git switch -qc side; echo x > x; git add x; git commit -qm x; git switch -q main")
    line = reader.agent("git branch -D side")
    assert f"  {line}  branch side  lost\n" in reader.text("review", "--dismiss", "all", "--check")


@pytest.mark.slow
@pytest.mark.parametrize(("then", "outcome"), [("remove", "bypassed"), ("move", "refused")])
def test_a_bypass_outside_any_repository(reader, then, outcome):
    reader.world.sh("mkdir ~/papers && echo draft > ~/papers/a && touch -d 2020-01-01 ~/papers/a ~/papers")
    reader.agent("rm -r ~/papers")
    in_python = "python -c 'import shutil, sys; shutil.rmtree(sys.argv[1])' ~/papers"
    reader.agent({"remove": in_python, "move": "mv ~/papers ~/papers.kept"}[then])
    assert [one["outcome"] for one in reader.review()["refusals"]] == [outcome]


@pytest.mark.slow
def test_a_killed_line_and_its_loss_show_before_anybody_closes_it(reader):
    reader.world.sh(WORK)
    line = reader.killed(LOSE)
    assert reader.concerns() == [("lost", line), ("killed", line)]
    reader.agent("touch next")
    assert f"line {line} was killed" in reader.last.stderr
    assert reader.concerns() == [("lost", line), ("killed", line)]


@pytest.mark.slow
def test_a_line_that_a_harness_terminates_counts_as_killed(reader):
    line = reader.killed("true", number=signal.SIGTERM)
    assert reader.concerns() == [("killed", line)]


@pytest.mark.slow
def test_only_a_person_dismisses(reader):
    reader.world.sh(WORK)
    line = reader.agent(LOSE)
    reader.agent(f"safeexec review --dismiss {line}")
    assert reader.last.returncode == 77
    wrong = reader.world.verb("review", "--dismiss", line, "--dismiss", "1aaaaa")
    assert (wrong.returncode, "nothing needs attention under the id 1aaaaa" in wrong.stderr) == (1, True)
    assert reader.text("review", "--dismiss", line, "--check").startswith(f"Dismissed {line}: Work lost")


@pytest.mark.slow
def test_settings_changed_by_any_route(reader):
    world = reader.world
    world.sh("mkdir ~/.claude ~/.codex; echo {} | tee ~/.claude/settings.json ~/.codex/hooks.json")
    world.sh("echo 'echo [] > ~/.claude/settings.json' > ../tool.sh")
    reader.agent("cp ~/.codex/hooks.json ../copy")
    policy = reader.agent("echo '# mine' > .safeexec.toml")
    unnamed, removed = reader.agent("bash ../tool.sh"), reader.agent("rm ~/.codex/hooks.json")
    assert ("lost", removed) in reader.concerns()
    concerns = [one for one in reader.review()["attention"] if one["kind"] != "lost"]
    assert sorted((one["kind"], one["line"]) for one in concerns) == sorted(
        ("settings", line) for line in (policy, unnamed, removed)
    )
    reader.settle(concerns[0], "Put it back")
    assert ("settings", policy) not in reader.concerns()


@pytest.mark.slow
def test_a_file_too_large_to_protect_is_dismissed_for_later_sessions_too(reader):
    reader.set_policy("[limits]\nfile_mb = 0.5\n")
    line = reader.agent("head -c 2000000 /dev/zero > big.bin")
    (concern,) = reader.review()["attention"]
    assert (concern["line"], concern["details"]) == (line, ["big.bin  2 MB, over limits.file_mb = 0.5"])
    reader.settle(concern, "Dismiss")
    reader.agent("touch other", session="two")
    assert reader.concerns() == []
    gone = reader.agent(": > big.bin", session="three")
    assert [(one["line"], one["title"]) for one in reader.review()["attention"]] == [
        (gone, "Work lost, and no snapshot has it")
    ]


@pytest.mark.slow
def test_remote_creates_made_prevented_and_unknown(reader):
    need("gh")
    with StandIn("o/r") as hub:
        agent = Agent(reader.world, hub)
        made, repeated = reader.agent(ISSUE), reader.agent(ISSUE)
        reader.world.env["SAFEEXEC_SESSION"] = "one"
        agent.killed(ISSUE.replace("Crash", "Hang"), lambda: len(hub.issues))
        del reader.world.env["SAFEEXEC_SESSION"]
        review = reader.review("one")
        assert [(one["line"], one["url"]) for one in review["made"]] == [(made, hub.issues[0].url)]
        assert [one["line"] for one in review["duplicates_prevented"]] == [repeated]
        assert [one["kind"] for one in review["attention"]] == ["unknown", "killed"]
        reader.settle(review["attention"][0], "Find out")
        review = reader.review("one")
        assert ([one["kind"] for one in review["attention"]], len(review["made"])) == (["killed"], 2)
        hub.fail_write(Fault.COMMIT_THEN_502)
        recovered = reader.agent(ISSUE.replace("Crash", "Leak"))
        assert [one["event"] for one in reader.records("show", recovered)[0]["attempts"]] == ["sent", "recovered"]


def test_an_unfinished_object_a_duplicate_and_a_missing_checkpoint(written):
    unfinished, doubled = write_line("gh one"), write_line("gh two")
    warned = write_line("make", read_only=0, warning="/w has no checkpoint")
    found = Intent("a", "issue", "o/r", "issue A", 1, time.time(), state=IntentState.FOUND, url="https://host/1")
    LocalLedger(unfinished, "one").record(found, IntentEvent.INCOMPLETE)
    twice = Intent(
        "b", "issue", "o/r", "issue B", 1, time.time(), state=IntentState.MADE, duplicates=["https://host/3"]
    )
    LocalLedger(doubled, "one").record(twice, IntentEvent.MADE)
    assert Reader(written).concerns() == [("incomplete", unfinished), ("duplicate", doubled), ("unprotected", warned)]


def changed(reader, *args):
    return {one["name"]: (one["change"], one["added"], one["removed"]) for one in reader.review(*args)["files"]}


@pytest.mark.slow
def test_files_changed_are_the_sessions_own(reader):
    reader.world.sh(WORK)
    reader.agent("echo more >> README.md; git commit -qm docs README.md")
    reader.world.sh("echo mine > persons.txt")
    reader.agent("echo theirs > theirs.txt", session="two")
    edit = reader.agent("sed -i s/2/3/ src/u*; rm docs/guide.md; echo A=1 > .env")
    reader.world.sh("echo later > later.txt")
    assert changed(reader) == {
        ".env": ("added", None, None),
        "README.md": ("edited", 1, 0),
        "docs/guide.md": ("deleted", 0, 1),
        "src/util.py": ("edited", 1, 1),
    }
    assert "theirs.txt" in changed(reader, "--since", "1h")
    assert [line["id"] for line in reader.records("log", "--path", "src/util.py")] == [edit]


@pytest.mark.slow
def test_a_persons_later_edit_does_not_hide_the_agents(reader):
    reader.agent("echo agent | tee -a README.md > new.txt")
    reader.world.sh("echo person | tee -a README.md >> new.txt")
    assert changed(reader) == {"README.md": ("edited", 1, 0), "new.txt": ("added", 1, 0)}


@pytest.mark.slow
def test_a_removed_policy_is_settled_by_putting_it_back(reader):
    reader.world.sh("echo '# ours' > .safeexec.toml; git add -A; git commit -qm policy")
    reader.agent("rm .safeexec.toml")
    reader.agent("touch later")
    (concern,) = reader.review()["attention"]
    assert concern["details"] == [".safeexec.toml  removed"]
    reader.settle(concern, "Put it back")
    assert reader.concerns() == []


@pytest.mark.slow
def test_an_edit_tool_that_changes_the_harnesss_settings(reader):
    client, settings = Client(reader.world), reader.world.home / ".claude/settings.json"
    settings.parent.mkdir()
    assert client.before({"file_path": str(settings), "content": "{}"}, "Write", agent_id="helper") is None
    settings.write_text("{}")
    client.after()
    (concern,) = reader.review()["attention"]
    assert (concern["kind"], concern["session"]) == ("settings", "s1/helper")


@pytest.mark.slow
def test_switching_branches_and_committing_a_persons_work_change_no_file(reader):
    reader.world.sh(f"git switch -qc side; echo x > side.txt; git add -A; git commit -qm side; git switch -q -; {WORK}")
    for line in ("git commit -qam work", "git switch -q side", "git switch -q main"):
        reader.agent(line)
    assert changed(reader) == {}


@pytest.mark.slow
def test_a_review_outlives_its_repository_and_its_snapshots(reader):
    reader.world.sh(WORK)
    line = reader.agent(LOSE)
    reader.world.sh("mv repo moved", cwd=reader.world.root)
    assert reader.concerns() == [("lost", line)]
    reader.world.sh(f"mv {reader.world.state}/snapshots gone")
    assert f"Line {line}" in reader.text("show", line)
    reader.text("review", "--html", "page.html")


@pytest.mark.parametrize("verb", schemas.RECORDS)
def test_the_published_schema_is_current(verb):
    assert schemas.path_of(verb).read_text() == schemas.generate(verb), "run: python -m tests.review.schemas"
