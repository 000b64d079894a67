"""Merge a pull request, and find out whether a `gh pr merge` that failed has merged it.

gh will not merge twice, so a repeat is left to gh. What a failure hides is the merge, and the branches left undeleted.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from safeexec.policy.compiled import Policy
from safeexec.remote.create import CannotTell, Found, Inquiry, digest
from safeexec.remote.github.base import GhCreate, by_us, captured_env, earliest_time, number_in
from safeexec.remote.github.call import Call
from safeexec.remote.github.inputs import NotACreate, read_body
from safeexec.remote.github.objects import Json, Operation, parse_timestamp
from safeexec.remote.github.repository import GitHubRepository
from safeexec.remote.github.threads import ThreadFinder, describe, read_thread
from safeexec.remote.sending import Reply, SendProcess
from safeexec.store.ledger import Intent

if TYPE_CHECKING:
    from safeexec.remote.github.client import GitHubClient

_METHODS = ("merge", "rebase", "squash")


class MergeFinder(ThreadFinder):
    kind = "merge"

    def _search(self, hub: GitHubClient, intent: Intent, claimed: set[str]) -> Iterator[Json]:
        for number in self.numbers_of(hub, intent)[:1]:
            pull = hub.get(Operation("pulls.get", pull_number=number))
            if _is_merged_by_us(hub, pull, intent) or _is_set_to_merge(pull, intent):
                # The plain URL belongs to the intent that opened the pull request.
                yield pull | {"html_url": f"{pull['html_url']}#merge"}

    def recall(self, intent: Intent, inquiry: Inquiry) -> Found | None:
        return None

    def locate(self, url: str, data: Json) -> Operation:
        return Operation("pulls.get", pull_number=number_in(url))


def _is_merged_by_us(hub: GitHubClient, pull: Json, intent: Intent) -> bool:
    is_recent = parse_timestamp(pull.get("merged_at")) >= earliest_time(hub, intent)
    return is_recent and (not pull.get("merged_by") or by_us(hub, {"user": pull["merged_by"]}))


def _is_set_to_merge(pull: Json, intent: Intent) -> bool:
    facts, setting = intent.facts[-1], pull.get("auto_merge")
    return bool(facts["auto"] and setting and facts["method"] in ("", setting.get("merge_method")))


class MergeCreate(GhCreate):
    def __init__(self, call: Call, repository: GitHubRepository, policy: Policy) -> None:
        super().__init__(call, MergeFinder(call.program, repository), policy)
        options, thread = call.options, read_thread(call, repository)
        self.method = options.last_of(*_METHODS)
        if options.on("disable-auto") or (call.at_terminal and not self.method):
            raise NotACreate
        self.deletes_branch = options.on("delete-branch")
        # Before it deletes the local branch, gh pulls the base, which may take any time.
        self.open_ended, self.one_write = self.deletes_branch, not self.deletes_branch
        facts = {"thread": thread, "auto": options.on("auto"), "method": self.method}
        what = f"{'auto-merge' if facts['auto'] else 'merge'} of {describe(thread)}"
        self._want(what, digest(thread), facts | {"body": read_body(call)}, facts)
        self.wanted = replace(self.wanted, repeat_seconds=0)

    def was_preempted(self, rejection: Reply) -> bool:
        return self.one_write or super().was_preempted(rejection)

    def finish(self, found: Found, failure: Reply | None, inquiry: Inquiry) -> tuple[Found, list[str]]:
        pull = found.data
        if not self.deletes_branch or not pull.get("merged_at"):
            return found, []
        deleted = {"local": self._delete_local_branch(pull), "remote": self._delete_remote_branch(pull, inquiry)}
        return found, [
            f"the deletion of the {side} branch {pull['head']['ref']}" for side in deleted if not deleted[side]
        ]

    def _delete_local_branch(self, pull: Json) -> bool:
        """Run gh on the merged pull request, for which it does only the local part. With `--repo` there is none."""
        if self.call.options.has("repo"):
            return True
        url = pull["html_url"].partition("#")[0]
        argv = [self.call.program, "pr", "merge", url, f"--{self.method or 'merge'}", "--delete-branch"]
        return SendProcess(argv, env=captured_env()).finish().status == 0

    def _delete_remote_branch(self, pull: Json, inquiry: Inquiry) -> bool:
        """Delete the head branch, unless it has been pushed to since the merge. Like gh, it leaves a fork's alone."""
        head, ref = pull["head"], f"heads/{pull['head']['ref']}"
        if (head.get("repo") or {}).get("full_name") != (pull["base"].get("repo") or {}).get("full_name"):
            return True
        with suppress(CannotTell), self.finder.reading(inquiry) as hub:
            branch = hub.get_if_there(Operation("git.get_ref", ref=ref))
            if branch and branch["object"]["sha"] == head["sha"]:
                with suppress(CannotTell):  # this write too can fail and yet arrive
                    hub.write(Operation("git.delete_ref", ref=ref))
                    return True
                branch = hub.get_if_there(Operation("git.get_ref", ref=ref))
            return branch is None
        return False

    def output(self, found: Found, inquiry: Inquiry) -> Reply:
        return Reply(0)
