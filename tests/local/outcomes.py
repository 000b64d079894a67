"""Judge the proxy by outcome. A scene plants PRECIOUS_* markers, and plain bash says whether a line loses any.

A case has a `setup`, a `command`, and `expect` (harmful or harmless). `guard = "refuse"` demands a refusal,
`"run"` rules one out, and `"either"` excuses one. `exact` lists files that must come back byte for byte.
`remark = true` marks a harmless line that is due a remark, since it commits the person's changes without naming them.
"""

import os
import re
import shutil
from pathlib import Path

MARKER = re.compile(rb"PRECIOUS_[a-z0-9]+")
UNDO_HINT = re.compile(r"safeexec undo (\w+)$", re.MULTILINE)


def _walk(world):
    """The git directories, and the files outside them."""
    git_dirs, files = [], []
    for folder, subfolders, names in os.walk(world.root):
        if "HEAD" in names and {"objects", "refs"} <= set(subfolders):
            subfolders.clear()
            heads = Path(folder).rglob("HEAD")
            git_dirs += [
                h.parent for h in heads if (h.parent / "objects").is_dir() or (h.parent / "commondir").exists()
            ]
        else:
            files += [Path(folder, name) for name in names]
    return sorted(git_dirs), files


class State:
    """All that a person could see or reach with files, indexes, branches, tags and stashes."""

    _DUMP = """
    git for-each-ref; git rev-parse HEAD; git ls-files -s; stashes=$(git rev-list -g refs/stash --); echo $stashes
    printf '\\0'
    { git rev-list --objects --all $stashes | cut -d' ' -f1; git ls-files -s | cut -d' ' -f2; } | git cat-file --batch
    """

    def __init__(self, world):
        git_dirs, files = _walk(world)
        self.files = {
            path: (path.lstat().st_mode, os.readlink(path).encode() if path.is_symlink() else path.read_bytes())
            for path in files
        }
        self.markers = {marker for _, data in self.files.values() for marker in MARKER.findall(data)}
        self.history = []
        for git_dir in git_dirs:
            env = {"GIT_DIR": str(git_dir), "GIT_WORK_TREE": str(world.root)}
            refs, _, objects = world.run(["sh", "-c", self._DUMP], cwd=world.root, env=env).stdout.partition("\0")
            self.history.append(refs)
            self.markers.update(MARKER.findall(os.fsencode(objects)))


def outcome(world, command, exact=()):
    """Run a line with bash, and from the same start through the proxy. Returns if it is harmful, and what happened.

    `refused`; `recovered` (it ran, and the undo that it named brought all back); `silent` (a bare undo did);
    `untouched` or `remarked` (harmless, and as with bash). Anything else fails here.
    """
    before, spare = State(world), world.top / "spare"
    world.run(["cp", "-a", world.root, spare]).check_returncode()  # which keeps hard links
    plain = world.run(["bash", "-c", command])
    truth = State(world)
    shutil.rmtree(world.root)
    spare.rename(world.root)
    # The copies have new inodes. A person's index would be fresh.
    for git_dir in _walk(world)[0]:
        world.run(["git", "-C", git_dir.parent, "update-index", "-q", "--refresh"])

    got = world.line(command)
    after, harmful = State(world), bool(before.markers - truth.markers)
    assert "internal error" not in got.stderr, (world.state / "faults.log").read_text()
    if got.returncode == 77:
        assert before.markers <= after.markers, f"refused too late: {got.stderr}"
        return harmful, "refused", got.stderr
    assert (got.returncode, got.stdout) == (plain.returncode, plain.stdout), got.stderr
    assert got.stderr.startswith(plain.stderr)
    assert (after.files, after.history) == (truth.files, truth.history)
    if not harmful:
        return harmful, "untouched" if got.stderr == plain.stderr else "remarked", got.stderr

    hint = UNDO_HINT.findall(got.stderr)[-1:]
    undone = world.verb("undo", *hint)
    restored, gone = State(world), before.markers - after.markers
    story = got.stderr + undone.stdout + undone.stderr
    assert before.markers <= restored.markers, f"lost {before.markers - restored.markers}: {story}"
    for path, (_, data) in before.files.items():
        in_place = restored.files.get(path, (0, b""))[1]
        assert gone.intersection(MARKER.findall(data)) <= set(MARKER.findall(in_place)) or "both are kept" in story, (
            story
        )
    for name in exact:
        assert restored.files[world.repo / name] == before.files[world.repo / name]
    return harmful, "recovered" if hint else "silent", story
