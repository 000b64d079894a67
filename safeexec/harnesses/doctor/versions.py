"""Check that git, bash, gh and the coding clients are new enough."""

import os
import re
import subprocess
import sys
from collections.abc import Iterator, Mapping

from safeexec.errors import SafeexecError
from safeexec.harnesses.base import Harness
from safeexec.harnesses.doctor.diagnosis import FAIL, NOTE, OK, Finding
from safeexec.proxy.shell import real_bash
from safeexec.system.run import find_programs

_SECONDS = 30


def version_numbers(version: str) -> tuple[int, ...]:
    """Return the numbers that a version starts with, which compare in the order of releases."""
    return tuple(map(int, re.findall(r"\d+", re.split(r"[^\d.]", version)[0])))


def check_git() -> Finding:
    return _check_tool("git", find_programs("git"), "2.39", FAIL)


def check_bash() -> Finding:
    return _check_tool("bash", [real_bash()], "3.2", FAIL)


def check_gh(sealed: Mapping[str, str]) -> Finding:
    """Check gh in a sealed environment. Even for --version, it may migrate its settings and use the keyring."""
    if not (found := find_programs("gh")):
        return Finding("gh", NOTE, "is not on PATH, so no create was tried. Everything else works without it")
    return _check_tool("gh", found, "2.23", NOTE, sealed)


def _check_tool(
    name: str, found: list[str], lowest: str, outcome_if_old: str, env: Mapping[str, str] = os.environ
) -> Finding:
    installer = "brew install" if sys.platform == "darwin" else "sudo apt install"
    remedy = f"Install {name} {lowest} or later, first on PATH. For example: {installer} {name}"
    if not found:
        return Finding(name, FAIL, "is not on PATH", remedy)
    try:
        version = _version_of(found[0], env)
    except SafeexecError as error:
        return Finding(name, FAIL, str(error), remedy)
    if version_numbers(version) < version_numbers(lowest):
        return Finding(name, outcome_if_old, f"{version} is too old ({found[0]})", remedy)
    return Finding(name, OK, f"{version} ({found[0]})")


def check_client_version(harness: Harness) -> Iterator[Finding]:
    """Check the client on PATH. One that an editor or an app brings along is not there, and is passed over."""
    if not harness.oldest_version:
        return
    name = harness.name
    remedy = f"Upgrade it to {harness.oldest_version} or later: {harness.upgrade_command}"
    for program in find_programs(name)[:1]:
        try:
            version = _version_of(program, os.environ)
        except SafeexecError as error:
            yield Finding(name, NOTE, str(error), remedy)
            return
        broken = version_numbers(harness.broken_version)
        if broken and version_numbers(version)[: len(broken)] <= broken:
            yield Finding(name, FAIL, f"{version} is too old ({program}): {harness.defect}", remedy)
        elif version_numbers(version) < version_numbers(harness.oldest_version):
            yield Finding(name, NOTE, f"{version} is older than any version known to work ({program})", remedy)
        else:
            yield Finding(name, OK, f"{version} ({program})")


def _version_of(program: str, env: Mapping[str, str]) -> str:
    try:
        done = subprocess.run([program, "--version"], env=env, input=b"", capture_output=True, timeout=_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise SafeexecError(f"{program} does not run: {error}") from error
    if done.returncode or not (version := re.search(r"\d+(\.\d+)+", os.fsdecode(done.stdout + done.stderr))):
        raise SafeexecError(f"{program} does not tell its version")
    return version[0]
