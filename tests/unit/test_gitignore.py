"""Patterns match what `git check-ignore` says that they match."""

import random

import pytest

from safeexec.worktree.disposable import Disposable
from safeexec.worktree.gitignore import Patterns

FOLDERS = ["a", "a/b", "a/b/a", "b", "b/a", "db", "db/old", "x y"]
NAMES = ["ab", "c", "key1.pem", "keyA.pem", "#c", "!c", "c ", "*", "[c", "]", "-", "\\", "é", "1"]
PATHS = FOLDERS + NAMES + [f"{folder}/{name}" for folder in FOLDERS for name in NAMES]
CASES = [
    ["db/", "!db/c"],
    ["db/*", "!db/c"],
    ["db/**", "!db/old/"],
    ["*.pem", "!db/"],
    ["*", "!*/", "!c"],
    ["!c", "c"],
    *(
        [one]
        for one in ("/a", "a/b", "b/", "c/", "**/a", "a/**", "a/**/c", "a/***/c", "**", "**/", "/*", "*/c", "a//b")
    ),
    *([one] for one in ("key[[:digit:]].pem", "key[![:upper:]].pem", "[[:punct:]]", "[[:nope:]]", "[[:c]", "[a/c]")),
    *([one] for one in ("#c", r"\#c", r"\!c", "c  ", "c\\ ", r"\*", "[c", r"\[c", "[]]", r"[\]]", "[a-]", "\\", "")),
    *([one] for one in ("?", "??", "é", "[z-a]", "[^a-c]", r"a\/b", "/", "!")),
]
PIECES = ["a", "b", "c", "db", "/", "/", "*", "?", "/**/", "[", "]", "[a-c]", "[!a]", "-", "\\c", "!", " ", "[:alpha:]"]


def generated():
    pick = random.Random(1)
    for _ in range(150):
        texts = ["".join(pick.choices(PIECES, k=pick.randint(1, 4))) for _ in range(pick.randint(1, 4))]
        yield [pick.choice(["", "", "!"]) + text for text in texts]


@pytest.mark.parametrize("cases", [CASES, list(generated())], ids=["chosen", "generated"])
def test_git_agrees(empty_world, cases):
    empty_world.sh("git init -q repo; git -C repo config core.ignoreCase false")
    for folder in FOLDERS:
        (empty_world.repo / folder).mkdir()
    for patterns in cases:
        (empty_world.repo / ".gitignore").write_text("".join(f"{pattern}\n" for pattern in patterns))
        done = empty_world.run(["git", "check-ignore", "-z", "--no-index", "--stdin"], stdin="\0".join(PATHS))
        assert done.returncode in (0, 1), done.stderr
        ours = Patterns(patterns)
        assert [path for path in PATHS if ours.matches(path, path in FOLDERS)] == done.stdout.split("\0")[:-1], patterns


def test_a_file_in_a_disposable_folder_can_be_taken_back(sealed_process):
    disposable = Disposable(str(sealed_process.root), ["build/", "*.o", "!build/results.db", "!vendor/"])
    names = ("build/app", "build/results.db", "src/a.o", "vendor/a.o")
    assert [name for name in names if disposable.if_ignored(name)] == ["build/app", "src/a.o"]
