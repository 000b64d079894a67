"""A prompt starts a turn, which the review groups lines by, and which a rewind can go back to."""

import json

import pytest

from tests.harness.client import Client
from tests.review.browser import chromium, open_page
from tests.rewind.support import rewind, run_all

TOKEN = "ghp_" + "a1B2" * 9


@pytest.fixture
def two_turns(world):
    client = Client(world, session="ann")
    assert client.send("UserPromptSubmit", prompt=f"\nAdd one <b>, with {TOKEN}\nSECOND ROW") == {}
    run_all(world, "echo 1 > one")
    client.send("UserPromptSubmit", prompt="Add two")
    run_all(world, "echo 2 > two", session="ann/helper")
    return world


def test_the_review_groups_lines_by_turn_and_its_rewind_works(two_turns):
    world = two_turns
    review = json.loads(world.verb("review", "--json").stdout)
    first, second = review["turns"]
    assert first["prompt"].startswith("Add one <b>, with ")
    assert [[line["command"] for line in turn["lines"]] for turn in (first, second)] == [
        ["echo 1 > one"],
        ["echo 2 > two"],
    ]
    assert review["totals"]["lines"] == 2
    stored = b"".join(path.read_bytes() for path in world.state.glob("safeexec.db*"))
    assert b"Add one" in stored and TOKEN.encode() not in stored and b"SECOND ROW" not in stored
    text = world.verb("review").stdout
    assert text.index("echo 1 > one") < text.index("Add two") < text.index(second["rewind"])
    assert "there is no turn 3" in world.verb("rewind", "--to", "3").stderr
    world.sh(f"{second['rewind']} --yes")
    assert world.sh("git status -s") == "?? one\n"
    rewind(world, "--to", "1")
    assert world.sh("git status -s") == ""


def test_a_policy_keeps_prompts_out_of_the_log(world):
    (world.repo / ".safeexec.toml").write_text("[log]\nprompts = false\n")
    Client(world).send("UserPromptSubmit", prompt="A private matter")
    assert [(row["kind"], row["command"]) for row in world.log()] == [("turn", "")]


@pytest.mark.slow
def test_the_page_groups_lines_by_turn(two_turns):
    file = two_turns.top / "review.html"
    two_turns.verb("review", "--html", str(file))
    with chromium() as browser:
        page = open_page(browser, file)
        rows = page.locator("#window .turn, #window .line code").all_inner_texts()
        assert rows[0].startswith("Turn 1: Add one <b>")
        assert rows[1:] == ["echo 1 > one", "Turn 2: Add two", "echo 2 > two"]
        page.click(".line:has-text('echo 2')")
        command = f"safeexec rewind --to {two_turns.log()[2]['id']}"
        assert command in page.inner_text("#detail") and command in page.inner_text(".summary")
        assert page.trouble == []


@pytest.mark.slow
def test_settings_from_before_turns_get_a_note_from_doctor_and_no_failure(world):
    world.verb("setup", "claude", "--yes")
    file = world.home / ".claude/settings.json"
    settings = json.loads(file.read_text())
    del settings["hooks"]["UserPromptSubmit"]
    file.write_text(json.dumps(settings))
    done = world.verb("doctor")
    assert (done.returncode, "turns are not logged" in " ".join(done.stdout.split())) == (0, True), done.stdout
