"""Installed as users do it, and run outside the checkout."""

import subprocess
import sys

import pytest

from tests.world import PROJECT, undo_id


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
