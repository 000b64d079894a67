from typing import Annotated

import typer

from safeexec import wording
from safeexec.cli._options import Json
from safeexec.cli._reading import Repository, Since, line_ids, print_json, session_ids
from safeexec.review.selection import select
from safeexec.system import caller


def command(
    session: Annotated[
        str | None,
        typer.Argument(metavar="[SESSION]", autocompletion=session_ids, help="By default, the latest here."),
    ] = None,
    since: Since = None,
    repository: Repository = None,
    check: Annotated[bool, typer.Option("--check", help="Exit 1 while anything needs attention.")] = False,
    html: Annotated[str | None, typer.Option(metavar="FILE", help="Write a page that stands alone.")] = None,
    dismiss: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", autocompletion=line_ids, help="Accept a line's concerns, or `all`. For a person."),
    ] = None,
    everything: Annotated[bool, typer.Option("--all", "-a", help="Cut no list short.")] = False,
    as_json: Json = False,
) -> None:
    """Say what a session ran, risked, lost and made, starting with what needs attention.

    With --since, it takes all sessions.
    """
    from safeexec.review import summary

    cwd = caller.working_folder()
    selection = summary.with_default(select(session, repository, since=since), cwd)
    if dismiss:
        dismissed = summary.dismiss_concerns(dismiss, selection)
        rows = [wording.printable(f"Dismissed {one.line}: {one.title}") for one in dismissed]
        (wording.say if as_json else print)("\n".join(rows) or "Nothing needs attention.")
        if not (check or as_json or html):
            return
    facts = summary.facts_of(selection)
    review = summary.review_of(facts, selection.session, cwd if html is None else "")
    if html is not None:
        from safeexec.review.page import write_page

        write_page("/dev/stdout" if html == "-" else html, review, facts)
        wording.say(f"Wrote {'the page' if html == '-' else wording.printable(html)}")
    if as_json:
        print_json([review])
    elif html is None:
        from safeexec.review.terminal import print_review

        print_review(review, everything)
    raise typer.Exit(int(check and bool(review.attention)))
