"""Record the publishing of a package. It is never held, since a registry takes each version only once."""

import json
import os
import tomllib
from contextlib import suppress

from safeexec.remote.commands import ClientRun, public_address
from safeexec.remote.create import digest
from safeexec.remote.declared import UNCLEAR_ERROR
from safeexec.remote.writes import Write
from safeexec.shell.argv import GH, parse
from safeexec.store.ledger import Safeguard
from safeexec.wording import shorten

_REGISTRY_OPTIONS = ("repository-url", "publish-url", "registry", "repository", "repo", "index", "host")
_SPEC = "registry= repository= repository-url= publish-url= repo= index= host= w|workspace= F|filter= C|prefix= dir= "
_SPEC += "cwd= directory= project= tag= access= otp= token= p|password= u|username= key= h|help"
_ARCHIVES = (".whl", ".tar.gz", ".tgz", ".gem", ".zip")
_MANIFESTS = {"package.json": ("npm", "pnpm", "yarn", "bun"), "Cargo.toml": ("cargo",)}


def run_publish(run: ClientRun, verbs: tuple[str, ...]) -> int | None:
    """Run a command that changes a registry, and return its status or minus a signal. Return None for any other."""
    client, options = run.argv[0], parse(_SPEC, run.argv[1:], syntax=GH)
    words = [word for word in options.operands if not word.startswith("+")]  # as in `cargo +nightly`
    words = words[2:] if words[:1] == ["workspace"] else words
    words = words[1:] if words[:1] in (["npm"], ["recursive"]) else words
    if not words or words[0] not in verbs or options.on("help", "dry-run") or words[:2] == ["dist-tag", "ls"]:
        return None
    registry = next(filter(None, map(options.text, _REGISTRY_OPTIONS)), "")
    place = public_address(registry) or f"{client}'s configured registry"
    files = [os.path.basename(word) for word in words[1:] if word.endswith(_ARCHIVES)]
    is_upload = words[0] in ("publish", "upload", "push")
    what = " ".join(files if is_upload else words[1:2]) or _package_here(client) or os.path.basename(os.getcwd())
    summary = f"{client} {words[0]} {shorten(what, 200)} to {place}"
    write = Write("publish", place, summary, digest(os.getcwd(), what, run.argv), Safeguard.IDEMPOTENT)
    return run.send(write, lambda errors: bool(UNCLEAR_ERROR.search(errors[-4000:])))


def _package_here(client: str) -> str:
    """Return the name and version in the folder's manifest, or ""."""
    name = next((name for name, clients in _MANIFESTS.items() if client in clients), "pyproject.toml")
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError), open(name, encoding="utf-8-sig") as file:
        data = json.load(file) if name.endswith(".json") else tomllib.loads(file.read())
        package = data if name.endswith(".json") else data.get("package") or data["project"]
        return "@".join(part for part in (package["name"], package.get("version")) if isinstance(part, str))
    return ""
