"""Create and find releases, by their tag. With files, gh makes a draft, uploads each, and then publishes."""

from __future__ import annotations

import glob
import hashlib
import mimetypes
import os
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from safeexec.policy.compiled import Policy
from safeexec.remote.create import CannotTell, Found, Inquiry
from safeexec.remote.github.base import GhCreate, GitHubFinder, by_us, earliest_time
from safeexec.remote.github.call import Call
from safeexec.remote.github.failures import sounds_unclear
from safeexec.remote.github.inputs import NotACreate, read_body
from safeexec.remote.github.objects import (
    Json,
    Operation,
    author,
    fingerprint,
    normalize_login,
    normalize_text,
    parse_timestamp,
)
from safeexec.remote.github.repository import GitHubRepository
from safeexec.remote.sending import Reply
from safeexec.store.ledger import Intent, SendFacts

if TYPE_CHECKING:
    from safeexec.remote.github.client import GitHubClient

_SET_ON_PUBLISHING = ("make_latest", "discussion_category_name")
_COMPOSING_NOTES = ("generate_release_notes", "notes-from-tag", "notes-start-tag")
_BY_TAG = """query($owner: String!, $name: String!, $tag: String!) {
    repository(owner: $owner, name: $name) { release(tagName: $tag) { databaseId } }
}"""


class _Unlisted(CannotTell):
    """Raised when a draft is not in the list, and cannot be read directly."""


@dataclass(frozen=True)
class Asset:
    path: str
    label: str

    @property
    def name(self) -> str:
        return os.path.basename(self.path)

    def is_in(self, release: Json) -> bool:
        """Say whether a release has this file. Only letters and digits are compared, as GitHub rewrites punctuation."""
        uploaded = (asset["name"] for asset in release["assets"] if asset["state"] == "uploaded")
        return _letters(self.name) in map(_letters, uploaded)


def _letters(name: str) -> str:
    return "".join(char for char in unicodedata.normalize("NFKD", name) if char.isascii() and char.isalnum())


class ReleaseFinder(GitHubFinder):
    kind = "release"

    def _search(self, hub: GitHubClient, intent: Intent, claimed: set[str]) -> Iterable[Json]:
        releases = self._with_tag(hub, intent)
        if any(facts["draft"] or facts["staged"] for facts in intent.facts):
            with suppress(CannotTell):  # a second opinion: the list has answered
                releases += self._unlisted_draft(hub, intent, releases)
        return [
            release
            for release in releases
            if _made_at(release) >= earliest_time(hub, intent)
            # A published release's URL is its tag's, so an earlier claim on it may be to one since deleted.
            and not (release["draft"] and release["html_url"] in claimed)
            and any(_fits(release, facts) for facts in intent.facts)
            and by_us(hub, release)
        ]

    def _with_tag(self, hub: GitHubClient, intent: Intent) -> list[Json]:
        """Return the drafts and the release with the intent's tag.

        Only the list has drafts, and it is read until a page ends in a release that is older than the intent.
        """
        tag = intent.facts[0]["tag"]
        drafts = []
        for position, release in enumerate(hub.pages(Operation("repos.list_releases")), 1):
            if release["draft"] and release["tag_name"] == tag:
                drafts.append(release)
            if position % 100 == 0 and not release["draft"] and _made_at(release) < earliest_time(hub, intent):
                break
        published = hub.get_if_there(Operation("repos.get_release_by_tag", tag=tag))
        return [*drafts, published] if published else drafts

    def _unlisted_draft(self, hub: GitHubClient, intent: Intent, known: list[Json]) -> list[Json]:
        """Ask GraphQL for a draft that the list omits. Nothing else finds one by its tag, and it names just one."""
        reply = hub.query(_BY_TAG, owner=self.repository.owner, name=self.repository.name, tag=intent.facts[0]["tag"])
        number = (reply["repository"]["release"] or {}).get("databaseId")
        if not number or any(release["id"] == number for release in known):
            return []
        release = hub.get_if_there(Operation("repos.get_release", release_id=number))
        return [release] if release else []

    def find(self, intent: Intent, inquiry: Inquiry) -> list[Found]:
        return sorted(super().find(intent, inquiry), key=lambda found: bool(found.data["draft"]))

    def _read_again(self, hub: GitHubClient, url: str, intent: Intent) -> Json | None:
        releases = self._with_tag(hub, intent)
        if not releases and intent.facts[-1]["draft"]:
            try:
                releases = self._unlisted_draft(hub, intent, [])
            except CannotTell as why:
                raise _Unlisted(str(why)) from None
        # The start of the URL changes when the repository moves.
        ending = "/releases/tag/" + url.partition("/releases/tag/")[2]
        return next((release for release in releases if release["html_url"].endswith(ending)), None)

    def recall(self, intent: Intent, inquiry: Inquiry) -> Found | None:
        try:
            return super().recall(intent, inquiry)
        except _Unlisted:
            return Found(intent.url)  # gh said that it made it, and nothing says that it is gone

    def locate(self, url: str, data: Json) -> Operation:
        if not data:
            raise CannotTell("GitHub does not list it yet")
        return Operation("repos.get_release", release_id=data["id"])


def _made_at(release: Json) -> float:
    """Return when a release was made. `created_at` comes last, as it is the tagged commit's date once there is one."""
    return parse_timestamp(release.get("published_at") or release.get("updated_at") or release["created_at"])


def _fits(release: Json, facts: SendFacts) -> bool:
    is_at_a_stage = release["draft"] == facts["draft"] or (release["draft"] and facts["staged"])
    return is_at_a_stage and all(facts[part] in (None, fingerprint(release[part])) for part in ("name", "body"))


class ReleaseCreate(GhCreate):
    def __init__(self, call: Call, repository: GitHubRepository, policy: Policy, payload: Json | None = None) -> None:
        super().__init__(call, ReleaseFinder(call.program, repository), policy)
        self.assets = _read_assets(call.operands[1:])
        self.open_ended, self.one_write = bool(self.assets), not self.assets
        files = {asset.name: [asset.label, _file_digest(asset.path)] for asset in self.assets}
        self.payload = _payload(call) if payload is None else payload
        tag, body = str(self.payload.get("tag_name") or ""), normalize_text(self.payload.get("body"))
        if not tag:
            raise NotACreate
        composed = any(self.payload.get(name) for name in _COMPOSING_NOTES)
        facts = {
            "tag": tag,
            "draft": self.payload.get("draft") in (True, "true"),
            "staged": bool(self.assets),
            "name": fingerprint(self.payload["name"]) if self.payload.get("name") else None,
            "body": None if composed else fingerprint(body),
        }
        self._want(f"release {tag}", tag, self.payload | {"body": body, "files": files}, facts)

    def is_unclear(self, failure: Reply) -> bool:
        """Count a clash of file names as unclear too.

        gh sends an upload again after a 502, trips over its own first copy, and deletes the draft.
        """
        has_namesakes = len({_letters(asset.name) for asset in self.assets}) < len(self.assets)
        return super().is_unclear(failure) or (b"ReleaseAsset.name already exists" in failure.err and not has_namesakes)

    def may_be_withdrawn(self, failure: Reply | None) -> bool:
        """Say whether gh may have deleted the draft that it made only to upload to, as it does if it cannot finish."""
        if failure is None:
            return bool(self.assets) and not self.wanted.facts["draft"]
        return sounds_unclear(failure.err.decode(errors="replace").partition("cleaning up draft failed")[2])

    def was_preempted(self, rejection: Reply) -> bool:
        """Recognise the reason in JSON too, which is how `gh api` prints it."""
        return super().was_preempted(rejection) or (not self.assets and b'"already_exists"' in rejection.out)

    def finish(self, found: Found, failure: Reply | None, inquiry: Inquiry) -> tuple[Found, list[str]]:
        release = found.data
        with self.finder.reading(inquiry) as hub:
            failed = [asset for asset in self.assets if not asset.is_in(release) and not _upload(hub, release, asset)]
            if failed:  # an upload can fail and yet arrive
                with suppress(CannotTell):
                    release = hub.get(self.finder.locate("", release))
            missing = [f"the file {asset.name}" for asset in failed if not asset.is_in(release)]
            if release["draft"] and not self.wanted.facts["draft"]:
                release = release if missing else self._publish(hub, release)
                missing += ["publication (it is still a draft)"] if release["draft"] else []
        return Found(release["html_url"], release), missing

    def _publish(self, hub: GitHubClient, release: Json) -> Json:
        """Publish a draft, and return the release as it then is."""
        later = {name: self.payload[name] for name in _SET_ON_PUBLISHING if self.payload.get(name)}
        with suppress(CannotTell):
            return hub.write(Operation("repos.update_release", release_id=release["id"]), {"draft": False, **later})
        return hub.get(self.finder.locate("", release))


def _upload(hub: GitHubClient, release: Json, asset: Asset) -> bool:
    """Upload a file, and say whether that worked. A failed upload, gh's or this one, can leave a stub in its way."""
    _delete_stub(hub, release, asset, release["assets"])
    if _send(hub, release, asset):
        return True
    listed = hub.pages(Operation("repos.list_release_assets", release_id=release["id"]))
    return _delete_stub(hub, release, asset, listed) and _send(hub, release, asset)


def _delete_stub(hub: GitHubClient, release: Json, asset: Asset, candidates: Iterable[Json]) -> bool:
    """Delete the empty `starter` asset that our account's failed upload of this file left, and say if there was one.

    The release is ours, so its author is our account, even for a token that may not ask for its own name.
    """
    with suppress(CannotTell):
        for candidate in candidates:
            uploader = normalize_login((candidate.get("uploader") or {}).get("login", ""))
            is_ours = uploader and uploader == author(release) and _letters(candidate["name"]) == _letters(asset.name)
            if is_ours and candidate["state"] == "starter":
                hub.write(Operation("repos.delete_release_asset", asset_id=candidate["id"]))
                return True
    return False


def _send(hub: GitHubClient, release: Json, asset: Asset) -> bool:
    query = {"name": asset.name} | ({"label": asset.label} if asset.label else {})
    content_type, encoding = mimetypes.guess_type(asset.name)
    try:
        with open(asset.path, "rb") as file:
            headers = {"Content-Type": (not encoding and content_type) or "application/octet-stream"}
            hub.post(release["upload_url"].partition("{")[0], params=query, headers=headers, content=file)
    except (CannotTell, OSError):
        return False
    return True


def _payload(call: Call) -> Json:
    """Return the call's options under the names that the API uses."""
    options = call.options
    has_notes = options.has("notes", "notes-file") or options.on("generate-notes", "notes-from-tag")
    if not call.operands or (call.at_terminal and not has_notes):
        raise NotACreate
    return {
        "tag_name": call.operands[0],
        "name": options.text("title"),
        "body": read_body(call, "notes"),
        "draft": options.on("draft"),
        "prerelease": options.on("prerelease"),
        "target_commitish": options.text("target"),
        "discussion_category_name": options.text("discussion-category"),
        "make_latest": str(options.on("latest")).lower() if options.has("latest") else "",
        "generate_release_notes": options.on("generate-notes"),
        "notes-from-tag": options.on("notes-from-tag"),
        "notes-start-tag": options.text("notes-start-tag"),
    }


def _read_assets(operands: list[str]) -> list[Asset]:
    """Return the files to upload. Each operand is `PATH` or `PATH#LABEL`, and a path may be a pattern."""
    assets = []
    for operand in operands:
        pattern, _, label = operand.partition("#")
        paths = [pattern] if os.path.exists(pattern) else sorted(glob.glob(pattern, include_hidden=True))
        if not paths or not all(os.path.isfile(path) and os.access(path, os.R_OK) for path in paths):
            raise NotACreate
        assets += [Asset(path, label) for path in paths]
    return assets


def _file_digest(path: str) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
