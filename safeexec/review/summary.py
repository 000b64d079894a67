"""Put a review together."""

from dataclasses import replace

from safeexec import wording
from safeexec.errors import SafeexecError
from safeexec.proxy.consent import record_act, require_person
from safeexec.review.attention import dismiss, killed_lines, needing_attention
from safeexec.review.diffs import diffs_of
from safeexec.review.facts import Facts, as_remote
from safeexec.review.log import as_line, latest_session, rows_where
from safeexec.review.records import ChangedFile, Concern, Line, Review, Totals
from safeexec.review.selection import Selection
from safeexec.review.versions import UNKNOWN, Versions
from safeexec.snapshots import losses
from safeexec.store.database import connect
from safeexec.store.line_filter import Condition
from safeexec.store.log import find_line
from safeexec.worktree.repository import find_repository

EVERYTHING = "all"
# What a person does is told apart from what agents ran.
_DECISIONS = ("approve", "pause", "trust", "dismiss")
_TOTALS = """SELECT count(*) AS lines, min(started) AS started,
    max(iif(killed, started, coalesce(ended, started))) AS ended,
    total(read_only) AS read_only, total(verdict IN ('block', 'forbid')) AS refused,
    total(status != 0 AND verdict NOT IN ('block', 'forbid')) AS failed, total(verdict = 'snapshot') AS saved_first"""


def with_default(selection: Selection, cwd: str) -> Selection:
    """With neither a session nor a time, the latest session in the repository. Outside one, the latest of all."""
    if selection.session is not None or selection.since is not None:
        return selection
    here = find_repository(cwd)
    repository = selection.repository or (here.common_dir if here else None)
    session = latest_session(repository)
    return selection.replace(session=session) if session is not None else selection.replace(repository=repository)


def facts_of(selection: Selection) -> Facts:
    return Facts(selection.replace(excluded_kinds=_DECISIONS))


def review_of(facts: Facts, session: str | None, cwd: str) -> Review:
    counted = connect().rows(f"{_TOTALS} FROM lines WHERE {facts.condition.sql}", *facts.condition.values)[0]
    started, ended = counted.pop("started"), counted.pop("ended")
    return Review(
        session=session,
        sessions=facts.distinct("session"),
        worktrees=facts.worktrees,
        started=started,
        ended=ended,
        attention=[one.concern for one in needing_attention(facts, cwd)],
        made=list({one.intent.id: as_remote(one) for one in facts.activity if one.made}.values()),
        duplicates_prevented=[as_remote(one) for one in facts.activity if one.duplicates_prevented],
        refusals=[one.refusal for one in facts.refusals],
        losses=[one for one in facts.losses if one.fate in (*losses.GONE, losses.UNSAVED)],
        decisions=[] if started is None else _decisions(started, ended),
        files=_files(facts),
        totals=Totals(**{name: int(number) for name, number in counted.items()}, killed=len(killed_lines(facts))),
    )


def _decisions(started: float, ended: float) -> list[Line]:
    """With a pause that began earlier and had not run out."""
    during = Condition(f"kind IN {_DECISIONS} AND started BETWEEN ? AND ?", (started, ended))
    earlier = (
        "SELECT line, ends FROM pauses JOIN lines ON lines.id = line WHERE started < ? ORDER BY pauses.n DESC LIMIT 1"
    )
    paused = Condition(f"id = (SELECT line FROM ({earlier}) WHERE ends > ?)", (started, started))
    return [as_line(row) for row in rows_where(paused) + rows_where(during)]


def net_changes(facts: Facts) -> dict[Versions, list[str]]:
    """For each file, from before the first line that changed it to after the last; and those lines."""
    found: dict[str, tuple[Versions, list[str]]] = {}
    for line, files in facts.changes.items():
        for one in files:
            first, by = found.get(one.path, (one, []))
            by.append(line)
            found[one.path] = replace(one, before=first.before, ignored=first.ignored or one.ignored), by
    return dict(found[path] for path in sorted(found))


def _files(facts: Facts) -> list[ChangedFile]:
    net = net_changes(facts)
    diffs = diffs_of(net, facts.present, with_rows=False)
    return [
        ChangedFile(one.worktree, one.name, _change(one), diffs[one].added, diffs[one].removed, by)
        for one, by in net.items()
    ]


def _change(one: Versions) -> str:
    if one.before == one.after != UNKNOWN:
        return "unchanged"
    return "added" if not one.before else "edited" if one.after else "deleted"


def dismiss_concerns(words: list[str], selection: Selection) -> list[Concern]:
    """Each word is a line's id, or `all` for everything in this review. If one is wrong, nothing is dismissed."""
    require_person("review --dismiss")
    chosen = []
    for word in dict.fromkeys(word.strip().lower() for word in words):
        line = find_line(word)
        scopes = [selection, Selection(line.session)] if line else [selection] * (word == EVERYTHING)
        # Which line a concern is told under can depend on what else is in the review.
        reviews = (needing_attention(facts_of(scope), "") for scope in scopes)
        matches = ([one for one in found if word in (EVERYTHING, one.concern.line)] for found in reviews)
        if not (found := next(filter(None, matches), [])) and word != EVERYTHING:
            raise SafeexecError(f"nothing needs attention under the id {wording.quote(word)}. See: safeexec review")
        chosen += found
    if chosen:
        dismiss(chosen)
        ids = dict.fromkeys(one.concern.line for one in chosen)
        record_act("dismiss", "safeexec review " + " ".join(f"--dismiss {line}" for line in ids))
    return [one.concern for one in chosen]
