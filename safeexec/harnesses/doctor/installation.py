"""Check that the libraries that safeexec needs can be imported, and word the commands that install things again."""

import importlib
import json
import re
import sys
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from safeexec import wording
from safeexec.harnesses.doctor.diagnosis import FAIL, OK, Finding
from safeexec.harnesses.doctor.versions import version_numbers
from safeexec.system.paths import launcher_folder

# The libraries whose module is not named after them.
_MODULES = {"graphql-core": "graphql", "pyyaml": "yaml"}


def check_libraries() -> Iterator[Finding]:
    try:
        # Those with a marker are for development.
        requirements = [one for one in metadata.requires("safeexec") or [] if ";" not in one]
    except metadata.PackageNotFoundError:
        yield Finding("libraries", FAIL, "cannot be listed, as no installer has recorded safeexec", reinstall_remedy())
        return
    problems = {one: problem for one in requirements if (problem := _problem_with(one))}
    for requirement, problem in problems.items():
        yield Finding("libraries", FAIL, problem, install_command(requirement))
    if not problems:
        yield Finding("libraries", OK, f"all {len(requirements)} can be imported on Python {sys.version.split()[0]}")


def _problem_with(requirement: str) -> str:
    name = re.split(r"[^\w.-]", requirement)[0].lower()
    try:
        importlib.import_module(_MODULES.get(name, name.replace("-", "_")))
        version = metadata.version(name)
    except Exception as error:  # A library that does not fit this Python, or another library, can raise anything.
        return f"{name} cannot be imported: {type(error).__name__}: {error}"
    lowest = requirement.partition(">=")[2]
    return f"{name} {version} is too old" if version_numbers(version) < version_numbers(lowest) else ""


def install_command(*what: str) -> str:
    """Return the command that installs something afresh where safeexec is, with the tool that put safeexec there."""
    prefix = Path(launcher_folder()).parent
    settings = prefix / "pyvenv.cfg"
    if (prefix / "pipx_metadata.json").exists():
        pip = ["pipx", "runpip", prefix.name, "install"]
    elif settings.exists() and b"\nuv = " in settings.read_bytes():
        pip = ["uv", "pip", "install", "--python", sys.executable]
    else:
        pip = [sys.executable, "-m", "pip", "install"]
    return wording.command([*pip, "--force-reinstall", *what])


def reinstall_remedy() -> str:
    """Say how to install safeexec again from the place that it came from."""
    try:
        origin = json.loads(metadata.distribution("safeexec").read_text("direct_url.json") or "{}")
    except metadata.PackageNotFoundError:
        origin = {}
    if "url" not in origin:
        return f"Install the newest safeexec again. In a clone of it, run: {install_command('.')}"
    source = f"{origin['vcs_info']['vcs']}+{origin['url']}" if "vcs_info" in origin else origin["url"]
    options = ["-e"] if origin.get("dir_info", {}).get("editable") else []
    return f"Install the newest safeexec again: {install_command(*options, source)}"
