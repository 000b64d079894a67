"""Start-up is the whole cost, so what a line imports is pinned."""

import re

import pytest

from tests.installed import install_copy

HEAVY = {"re", "enum", "typing", "dataclasses", "pathlib", "json", "subprocess", "functools", "collections", "hashlib"}
LIBRARIES = {"pydantic", "typer", "rich", "ghapi", "tenacity", "tree_sitter", "pexpect"}


def imported_by(world, line):
    """By the proxy and by its steps. An installed package starts without `site`, which imports more."""
    prefix = world.home / "installed"
    install_copy(prefix)
    boot = prefix / "bin/safeexec-python"
    note = f"sys.addaudithook(lambda name, args: name == 'import' and print(args[0], file=open('{prefix}/seen', 'a')))"
    boot.write_text(re.sub("^import sys$", f"import sys\n{note}", boot.read_text(), flags=re.MULTILINE))
    for _ in range(2):
        (prefix / "seen").write_text("")
        world.run([prefix / "bin/safeexec", "-c", line])
    return set((prefix / "seen").read_text().split())


@pytest.mark.parametrize(
    ("line", "reaches"),
    [
        ("git status | head", "safeexec.shelltext.readonly"),
        ("echo more >> README.md && git add -A", "safeexec.snapshots.checkpoint"),
        ("git switch -q main", "safeexec.effects.checkout"),
        ("true; git checkout -- .", "safeexec.proxy.refusal"),
    ],
)
def test_nothing_heavy_is_imported(world, line, reaches):
    world.sh("echo edit >> src/app.py")
    modules = imported_by(world, line)
    assert reaches in modules
    assert not modules & (HEAVY | LIBRARIES)


def test_a_read_only_line_gets_shims_only_where_they_can_matter(world):
    world.sh("touch .env")
    (world.repo / ".safeexec.toml").write_text('[[rules]]\nid = "no-env"\ncommand = "cat .env"\n')
    assert world.line("git log --oneline | head -1; cat README.md").returncode == 0
    assert not (world.state / "shims").exists()
    assert world.line("command -v git").stdout.startswith(str(world.state))
    plain = ("cat .env", "c'a't .env", "ls | cat .env", 'echo "$(cat .env)"', "timeout 9 cat .env")
    unclear = ("cat .e*", "f=.env; cat $f", "echo .env | xargs cat", "cat .{env,x}")
    assert [text for text in plain + unclear if world.line(text).returncode != 77] == []
