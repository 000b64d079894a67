"""Install an earlier release from git's history, and upgrade it in place as a user would."""

import shlex
import shutil
import subprocess
import sys

import pytest
from uv import find_uv_bin

from tests.installed import install_copy
from tests.world import PROJECT

# The commit that released each set of formats: database 1 and snapshot manifest 1.
RELEASES = ["1c91ea6521a473cbdd7c5442cc77fae7e32f98ca"]


def build_wheel(source, folder):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder]
    subprocess.run(build, cwd=source, check=True, capture_output=True)
    (wheel,) = folder.glob("*.whl")
    return wheel


def build_release(commit, folder):
    archive = subprocess.run(["git", "archive", commit], cwd=PROJECT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"this checkout lacks commit {commit:.7}: run `git fetch --unshallow`")
    subprocess.run(["tar", "-xf", "-", "-C", folder], input=archive.stdout, check=True)
    return build_wheel(folder, folder / "dist")


def make_environment(prefix):
    """Make an environment that has the libraries, and no safeexec."""
    package = install_copy(prefix)
    shutil.rmtree(package)
    for path in [*package.parent.glob("safeexec-*.dist-info"), *prefix.glob("bin/safeexec*")]:
        path.unlink()


def install_command(prefix, wheel):
    """Return a shell line that installs the wheel over whatever the environment has."""
    options = ["--quiet", "--offline", "--no-cache", "--no-deps", "--reinstall", "--python", prefix / "bin/python"]
    return shlex.join(map(str, [find_uv_bin(), "pip", "install", *options, wheel]))
