"""Put a review together, and dismiss its concerns."""

import math

from safeexec import wording
from safeexec.errors import SafeexecError
from safeexec.policy.verdicts import refuses
from safeexec.proxy.consent import record_act, require_person
from safeexec.review.attention import killed_lines, needing_attention
from safeexec.review.by_turn import turns_of
from safeexec.review.changed_files import changed_files
from safeexec.review.facts import LineFacts, remote_view
from safeexec.review.git_work import git_work
from safeexec.review.log import latest_session, line_view
from safeexec.review.refusals import WAITING
from safeexec.review.selection import Selection
from safeexec.review.settings_changes import WatchedSettings
from safeexec.review.views import Concern, LineView, RemarkView, Review, Totals
from safeexec.snapshots import losses
from safeexec.store.approvals import Approval, waiting_approvals
from safeexec.store.line_filter import LineFilter
from safeexec.store.log import TURN, find_line
from safeexec.store.log_reader import LogReader
from safeexec.store.review import dismiss, is_dismissed, line_of_pause_at
from safeexec.worktree.repository import find_repository

EVERYTHING = "all"
# What a person does is told apart from what agents ran.
_DECISIONS = ("approve", "pause", "trust", "dismiss")


def with_default(selection: Selection, cwd: str) -> Selection:
    """Choose the latest session, if the selection has neither a session nor a time.

    It is the latest in the repository at `cwd`, or the latest of all outside one.
    """
    if selection.session is not None or selection.since is not None:
        return selection
    here = find_repository(cwd)
    repository = selection.repository or (here.common_dir if here else None)
    session = latest_session(repository)
    return selection.replace(session=session) if session is not None else selection.replace(repository=repository)


def facts_of(selection: Selection) -> LineFacts:
    return LineFacts(selection.replace(excluded_kinds=(*_DECISIONS, TURN)))


def unsettled_approvals() -> list[Approval]:
    """Return the requests for approval, newest first, without those that a review would no longer show as waiting."""
    requests = waiting_approvals()
    settled = set()
    for session in {one.session for one in requests}:
        lines = [line for one in requests if one.session == session and (line := find_line(one.line))]
        since = min((line.started for line in lines), default=None)
        stories = LineFacts(LineFilter(session=session, since=since)).refusals if lines else []
        settled |= {(one.refusal.line, one.refusal.command) for one in stories if one.refusal.outcome != WAITING}
    return [one for one in requests if (one.line, one.command) not in settled and not is_dismissed("waiting", one.line)]


def _remarks(facts: LineFacts) -> list[RemarkView]:
    told = [step for step in facts.log.steps(facts.lines) if not refuses(step.verdict) and not step.status]
    return [
        RemarkView(step.line, step.command, step.message.removeprefix("safeexec: ")) for step in told if step.message
    ]


def review_of(facts: LineFacts, session: str | None, cwd: str, watched: WatchedSettings) -> Review:
    counts, killed = facts.log.counts(facts.lines), len(killed_lines(facts))
    return Review(
        session=session,
        sessions=(sessions := facts.log.session_ids(facts.lines)),
        worktrees=facts.worktrees,
        started=counts.started,
        ended=counts.ended,
        attention=[one.concern for one in needing_attention(facts, cwd, watched)],
        made=list({one.intent.id: remote_view(one) for one in facts.activity if one.made}.values()),
        writes=[remote_view(one) for one in facts.activity if one.attempts and not one.made],
        duplicates_prevented=[remote_view(one) for one in facts.activity if one.duplicates_prevented],
        refusals=[one.refusal for one in facts.refusals],
        losses=[one for one in facts.losses if one.fate in (*losses.GONE, losses.UNSAVED)],
        decisions=[]
        if counts.started is None
        else _decisions(facts.log, counts.started, counts.ended or counts.started),
        files=changed_files(facts),
        totals=Totals(counts.lines, counts.read_only, counts.failed, counts.refused, killed, counts.saved_first),
        remarks=_remarks(facts),
        turns=turns_of(facts, sessions),
        **vars(git_work(facts)),
    )


def _decisions(log: LogReader, started: float, ended: float) -> list[LineView]:
    """Return what a person decided in a span of time, after any earlier pause that was still in force."""
    earlier = [LineFilter(id=pause)] if (pause := line_of_pause_at(started)) else []
    during = LineFilter(kinds=_DECISIONS, since=started, until=math.nextafter(ended, math.inf))
    return [line_view(entry) for lines in (*earlier, during) for entry in log.entries(lines)]


def dismiss_concerns(words: list[str], selection: Selection, watched: WatchedSettings) -> list[Concern]:
    """Dismiss the concerns under each line's id, or the whole review's for `all`, and return them.

    If one word is wrong, nothing is dismissed.
    """
    require_person("review --dismiss")
    chosen = []
    for word in dict.fromkeys(word.strip().lower() for word in words):
        line = find_line(word)
        scopes = [selection, Selection(line.session)] if line else [selection] * (word == EVERYTHING)
        # Which line a concern is told under can depend on what else is in the review.
        reviews = (needing_attention(facts_of(scope), "", watched) for scope in scopes)
        matches = ([one for one in found if word in (EVERYTHING, one.concern.line)] for found in reviews)
        if not (found := next(filter(None, matches), [])) and word != EVERYTHING:
            raise SafeexecError(f"nothing needs attention under the id {wording.quote(word)}. See: safeexec review")
        chosen += found
    if chosen:
        dismiss([(one.concern.kind, subject) for one in chosen for subject in one.subjects])
        ids = dict.fromkeys(one.concern.line for one in chosen)
        record_act("dismiss", "safeexec review " + " ".join(f"--dismiss {line}" for line in ids))
    return [one.concern for one in chosen]
