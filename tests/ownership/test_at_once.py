"""Sessions that really overlap in time."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness.client import Client
from tests.ownership.team import Agent, owners, status, way, with_values


def replacing(world, function, old, new):
    before, after = (f"def {function}():\n    value = {value}" for value in (old, new))
    return {"file_path": str(world.repo / "src/shared.py"), "old_string": before, "new_string": after}


def carry_out(world, edit):
    text = world.read("src/shared.py").replace(edit["old_string"], edit["new_string"])
    (world.repo / "src/shared.py").write_text(text)


def test_two_subagents_edit_different_functions_at_the_same_time(checkout):
    clients = {name: Client(checkout) for name in ("one", "two")}
    clients["two"].calls = 100
    edits = {name: replacing(checkout, name, 0, value) for name, value in (("one", 1), ("two", 2))}
    assert [clients[name].before(edit, "Edit", agent_id=name) for name, edit in edits.items()] == [None, None]
    for edit in edits.values():
        carry_out(checkout, edit)
    assert [client.after() for client in clients.values()] == ["", ""]
    assert checkout.read("src/shared.py") == with_values(1, 2)
    assert owners(checkout) == {"src/shared.py": ["s1/one", "s1/two"]}
    assert "line 2: session s1/one" in clients["two"].before(replacing(checkout, "one", 1, 3), "Edit", agent_id="two")


@pytest.mark.slow
def test_sessions_race_to_commit_and_each_commit_has_only_its_own_work(checkout):
    def work(name):
        agent = Agent(checkout, name)
        for turn in range(4):
            done = agent.line(f"echo {turn} >> {name}.txt && git add {name}.txt && git commit -qm {name}")
            if done.returncode:
                assert done.returncode == 77, done.stderr
                agent.does(way(done.stderr))

    names = ["ann", "bob", "cat", "dan"]
    for name in names:
        Agent(checkout, name).does("true")
    with ThreadPoolExecutor(len(names)) as pool:
        list(pool.map(work, names))
    commits = checkout.sh("git log -16 --name-only --format=%x00%s").split("\0")[1:]
    assert sorted(commit.split() for commit in commits) == [[name, f"{name}.txt"] for name in names for _ in range(4)]
    assert status(checkout)["files"] == []


@pytest.mark.slow
def test_sessions_race_to_commit_their_own_lines_of_one_file(checkout):
    agents = [Agent(checkout, name) for name in ("one", "two", "three")]
    for value, agent in enumerate(agents, 1):
        agent.sets(agent.session, value)
    with ThreadPoolExecutor(len(agents)) as pool:
        list(pool.map(lambda agent: agent.does(f"safeexec mine commit -qm {agent.session}"), agents))
    assert checkout.sh("git log -3 --format= --numstat") == "1\t1\tsrc/shared.py\n" * 3
    assert checkout.sh("git show HEAD:src/shared.py; git status --porcelain") == with_values(1, 2, 3)
