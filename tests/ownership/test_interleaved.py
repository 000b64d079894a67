"""However a person's edits and a session's are interleaved, the person's work is never taken for the session's."""

import json
import re
import tempfile
import time

import pytest
from hypothesis import HealthCheck, Phase, example, given, seed, settings
from hypothesis import strategies as st

from tests.ownership.team import Agent
from tests.world import SAFEEXEC, World

FORMATTER = r"""
import glob, re
for name in glob.glob("*.py"):
    text = open(name).read().replace("'", '"')
    open(name, "w").write(re.sub(r"call\((.+), (.+)\)", r"call(\n    \1,\n    \2,\n)", text))
"""
KINDS = ["person", "person", "shell", "tool", "format", "stash", "pop", "rename", "sort"]
ACTIONS = st.lists(st.tuples(st.sampled_from(KINDS), st.integers(0, 1)), min_size=3, max_size=8)


def edit_with_tool(world, path, text):
    call = {"session_id": "ann", "cwd": str(world.repo), "tool_name": "Write", "tool_use_id": f"t{time.time()}"}
    call["tool_input"] = {"file_path": str(path), "content": text}
    world.run([SAFEEXEC, "hook", "claude"], stdin=json.dumps(call | {"hook_event_name": "PreToolUse"}))
    path.write_text(text)
    world.run([SAFEEXEC, "hook", "claude"], stdin=json.dumps(call | {"hook_event_name": "PostToolUse"}))


def act(world, ann, kind, path, number):
    if kind == "person":
        path.write_text(f"kept = call('PERSON_{number}', {number})\n{path.read_text()}")
        time.sleep(0.03)  # A file's time is coarser than a line's.
    elif kind == "tool":
        edit_with_tool(world, path, f"{path.read_text()}tool = call('AGENT_{number}', {number})\n")
    else:
        lines = {
            "shell": f"""echo "shell = call('AGENT_{number}', {number})" >> {path.name}""",
            "format": "python3 ~/format.py",
            "stash": "git stash -q",
            "pop": "git stash pop -q || git reset -q",
            "rename": f"git mv {path.name} moved{number}.py",
            "sort": f"sort -o {path.name} {path.name}",
        }
        ann.line(lines[kind])


def persons_marks(world):
    return {mark for path in world.repo.glob("*.py") for mark in re.findall(r"PERSON_\d+", path.read_text())}


def play(actions):
    with tempfile.TemporaryDirectory() as top:
        world = World(top)
        world.repo.mkdir()
        world.sh("git init -q; seq -f 'a%g = 1' 9 > a.py; seq -f 'b%g = 2' 9 > b.py; git add .; git commit -qm one")
        (world.home / "format.py").write_text(FORMATTER)
        ann = Agent(world, "ann")
        for number, (kind, which) in enumerate(actions):
            act(world, ann, kind, sorted(world.repo.glob("*.py"))[which], number)
        stashed = set(re.findall(r"PERSON_\d+", world.sh("git stash list -p")))
        marks = persons_marks(world) - stashed
        for path in sorted(world.repo.glob("*.py")):
            is_only_own = not any(kind in ("person", "pop") for kind, _ in actions)
            done = ann.line(f"git restore --source=HEAD --staged --worktree {path.name}")
            assert done.returncode == 0 or not is_only_own, done.stderr
            if done.returncode:
                ann.line(f"safeexec mine discard {path.name}")
            assert marks <= persons_marks(world), done.stderr


@example([("person", 0), ("stash", 0), ("shell", 0), ("pop", 0), ("format", 0), ("rename", 0)])
@example([("shell", 0), ("tool", 0), ("format", 0)])
@seed(1)
@settings(
    max_examples=2,
    deadline=None,
    database=None,
    phases=[Phase.explicit, Phase.generate],
    suppress_health_check=list(HealthCheck),
)
@given(ACTIONS)
def test_a_few_interleavings(actions):
    play(actions)


@pytest.mark.slow
@seed(2)
@settings(
    max_examples=30, deadline=None, database=None, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
)
@given(ACTIONS)
def test_many_interleavings(actions):
    play(actions)
