"""Installed as users do it, and run outside the checkout."""

import json
import subprocess
import sys

import pytest

from tests.world import PROJECT, PYTHON, undo_id

# The two adapters import their clients, which safeexec does not depend on.
IMPORT_EVERYTHING = """
import importlib.util, pkgutil, warnings
warnings.filterwarnings("error", category=DeprecationWarning, module="safeexec")
import safeexec
for module in pkgutil.walk_packages(safeexec.__path__, "safeexec."):
    if not module.name.endswith((".gptme", ".mini_swe_agent")):
        importlib.import_module(module.name)
print(safeexec.__file__, importlib.util.find_spec("pytest"))
"""
PRINT_EVERY_HELP = """
import typer.main
from safeexec.cli.app import build_app
def visit(command, words):
    assert root.main([*words, "--help"], "safeexec", standalone_mode=False) == 0
    for name, verb in getattr(command, "commands", {}).items():
        visit(verb, [*words, name])
visit(root := typer.main.get_command(build_app()), [])
"""


def test_every_module_loads_from_the_bare_install(empty_world):
    done = empty_world.run([PYTHON, "-c", IMPORT_EVERYTHING])
    assert done.returncode == 0, done.stderr
    assert done.stdout.endswith("/site-packages/safeexec/__init__.py None\n")


def test_every_verb_prints_its_help(empty_world):
    done = empty_world.run([PYTHON, "-c", PRINT_EVERY_HELP])
    assert (done.returncode, done.stderr) == (0, "")
    assert "safeexec undo" in done.stdout and "safeexec job start" in done.stdout


def test_the_review_page_is_written(world):
    world.sh("echo 'work <b>' >> README.md")
    world.line(": > README.md")
    assert world.verb("review", "--html", world.home / "page.html").returncode == 0
    assert "README.md" in (world.home / "page.html").read_text()


def test_the_mcp_server_ends_cleanly_with_its_input(world):
    client = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    request = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": client}
    done = world.verb("mcp", stdin=json.dumps(request) + "\n")
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr


def run(*argv):
    subprocess.run(argv, check=True, capture_output=True)


def wheel(folder):
    run(sys.executable, "-m", "build", "--outdir", folder, PROJECT)  # by way of the sdist
    return next(folder.glob("*.whl"))


@pytest.mark.slow
@pytest.mark.parametrize("source", [wheel, lambda _: f"git+file://{PROJECT}"], ids=["wheel", "git"])
def test_installed(world, source):
    prefix = world.home / "a folder with spaces"
    run(sys.executable, "-m", "venv", prefix)
    run(prefix / "bin/python", "-m", "pip", "install", source(world.home / "dist"))
    # As pipx and uv do it.
    world.sh(f"mkdir ~/bin; ln -s '{prefix}'/bin/safeexec '{prefix}'/bin/safeexec-bash ~/bin; echo edit >> README.md")
    world.env["PATH"] = f"{world.home}/bin:/usr/bin:/bin"
    assert str(prefix) in world.sh("safeexec paths | grep policies")
    assert world.run(["safeexec-bash", "-c", "git checkout -- ."]).returncode == 77
    lost = world.run(["safeexec-bash", "-c", ": > README.md"])
    world.sh(f"safeexec undo {undo_id(lost.stderr)}; safeexec demo; safeexec review --html ~/page.html")
    assert world.read("README.md") == "# Demo\nedit\n"
