"""Start-up is the whole cost, so what a line imports is pinned."""

import hashlib
import json
import re
import sys
from types import SimpleNamespace

import pytest

from safeexec import startup
from safeexec.harnesses.registry import HARNESSES
from tests.installed import install_copy
from tests.world import PROJECT, undo_id

HEAVY = {"re", "enum", "typing", "dataclasses", "pathlib", "json", "subprocess", "functools", "collections", "hashlib"}
LIBRARIES = {"pydantic", "typer", "rich", "ghapi", "tenacity", "tree_sitter", "pexpect"}

# Spoils each private module for safeexec's own imports. The standard library keeps the real ones, as after a release.
SPOIL = """
import builtins
def changed(*args, **named):
    raise TypeError("the signature has changed")
def spoiling(name, *args, real=builtins.__import__, **named):
    importer = sys._getframe(1).f_globals["__name__"].partition(".")[0]
    if importer not in ("safeexec", "__main__") or name[:1] != "_" or name == "__future__" or name not in {names}:
        return real(name, *args, **named)
    print(name, file=open("{seen}", "a"))
    if "{how}" == "missing":
        raise ModuleNotFoundError(name)
    module = type(sys)(name)
    if "{how}" == "changed" and name != "_collections_abc":
        vars(module).update({{key: changed if callable(value) else value for key, value in vars(real(name)).items()}})
    return module
builtins.__import__ = spoiling
"""
PRIVATE = {"_frozen_importlib_external", "_signal", "_collections_abc", "_json", "_blake2", "_sha1", "_functools"}


def install_with_prelude(prefix, code):
    """Install a copy whose every process runs `code` first."""
    install_copy(prefix)
    boot = prefix / "bin/safeexec-python"
    boot.write_text(boot.read_text().replace("\nimport sys\n", f"\nimport sys\n{code}\n", 1))


def imported_by(world, line, env=None):
    """By the proxy and by its steps. An installed package starts without `site`, which imports more."""
    prefix = world.home / "installed"
    note = f"sys.addaudithook(lambda name, args: name == 'import' and print(args[0], file=open('{prefix}/seen', 'a')))"
    install_with_prelude(prefix, note)
    for _ in range(2):
        (prefix / "seen").write_text("")
        world.run([prefix / "bin/safeexec", "-c", line], env=env)
    return set((prefix / "seen").read_text().split())


@pytest.mark.parametrize(
    ("line", "reaches"),
    [
        ("git status | head", "safeexec.shell.readonly"),
        ("echo more >> README.md && git add -A", "safeexec.snapshots.checkpoint"),
        ("git switch -q main", "safeexec.programs.git.checkout"),
        ("true; git checkout -- .", "safeexec.ownership.blame"),
        ("touch a.py && git add a.py && git commit -qm a", "safeexec.programs.git.named_commits"),
    ],
)
def test_nothing_heavy_is_imported(world, line, reaches):
    world.sh("echo edit >> src/app.py")
    modules = imported_by(world, line)
    assert reaches in modules
    assert not modules & (HEAVY | LIBRARIES)


def test_a_line_loads_its_own_clients_file_and_no_other(world):
    modules = imported_by(world, "git status", env={"CODEX_THREAD_ID": "thread"})
    assert [name for name in HARNESSES if f"safeexec.harnesses.{name}" in modules] == ["codex"]
    assert not modules & (HEAVY | LIBRARIES)


@pytest.mark.parametrize(
    ("how", "names"),
    [
        ("missing", PRIVATE),
        ("empty", PRIVATE),
        ("changed", PRIVATE),
        ("missing", {"_sqlite3"}),
        ("changed", {"_sqlite3"}),
    ],
)
def test_lines_and_hooks_outlive_private_modules(world, how, names):
    prefix = world.home / "installed"
    install_with_prelude(prefix, SPOIL.format(how=how, names=names, seen=prefix / "seen"))
    safeexec = prefix / "bin/safeexec"
    world.sh("echo edit >> README.md")
    assert world.run([safeexec, "-c", "true; git checkout -- ."]).returncode == 77
    call = {"hook_event_name": "PreToolUse", "session_id": "s", "tool_use_id": "t", "cwd": str(world.repo)}
    call |= {"tool_name": "Bash", "tool_input": {"command": "git reset --hard"}, "list": [1]}
    reply = world.run([safeexec, "hook", "claude"], stdin=json.dumps(call))
    assert json.loads(reply.stdout)["hookSpecificOutput"]["permissionDecision"] == "deny"
    lost = world.run([safeexec, "-c", ": > README.md"])
    assert world.verb("undo", undo_id(lost.stderr)).returncode == 0
    assert world.read("README.md") == "# Demo\nedit\n"
    assert set((prefix / "seen").read_text().split()) == names


def test_only_one_module_imports_private_names():
    private = re.compile(r"""^\s*(?:import|from) _[a-z]|__import__\(f?["']_""", re.MULTILINE)
    assert [path.name for path in PROJECT.glob("safeexec/**/*.py") if private.search(path.read_text())] == [
        "startup.py"
    ]


def test_a_read_only_line_gets_shims_only_where_they_can_matter(world):
    world.sh("touch .env")
    (world.repo / ".safeexec.toml").write_text('[[rules]]\nid = "no-env"\ncommand = "cat .env"\n')
    assert world.line("git log --oneline | head -1; cat README.md").returncode == 0
    assert not (world.state / "shims").exists()
    assert world.line("command -v git").stdout.startswith(str(world.state))
    plain = ("cat .env", "c'a't .env", "ls | cat .env", 'echo "$(cat .env)"', "timeout 9 cat .env")
    unclear = ("cat .e*", "f=.env; cat $f", "echo .env | xargs cat", "cat .{env,x}")
    assert [text for text in plain + unclear if world.line(text).returncode != 77] == []


@pytest.mark.parametrize("private", ["real", "missing", "changed"])
@pytest.mark.parametrize("algorithm", ["sha1", "sha256"])
def test_a_digest_is_the_same_without_its_private_module(monkeypatch, algorithm, private):
    expected = hashlib.new(algorithm, b"work").hexdigest()
    spoilt = {"missing": None, "changed": SimpleNamespace(**{algorithm: lambda: None})}
    if private in spoilt:
        monkeypatch.setitem(sys.modules, startup._SHA_MODULES[algorithm], spoilt[private])
    assert startup.hex_digest(b"work", algorithm) == expected
