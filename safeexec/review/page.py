"""A review as one HTML file that fetches nothing."""

import base64
import hashlib
import json
import os
import re
from importlib.resources import files

import jinja2
from markupsafe import Markup

from safeexec import __version__, wording
from safeexec.errors import SafeexecError
from safeexec.review import phrases, times
from safeexec.review.facts import Facts
from safeexec.review.page_data import MOST_LINES, page_data
from safeexec.review.records import Review
from safeexec.system.paths import write_atomically

_MOST_LISTED = 200


def write_page(path: str, review: Review, facts: Facts) -> None:
    """A new file is for its owner alone to read, as the log is."""
    page = render_page(review, facts).encode()
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            with open(path, "wb") as special:
                special.write(page)
        else:
            write_atomically(os.path.realpath(path), page)
    except OSError as error:
        raise SafeexecError(f"cannot write {wording.quote(path)}: {error.strerror}") from error


def render_page(review: Review, facts: Facts) -> str:
    style, script, template = (
        files(__package__).joinpath(f"templates/page.{ending}").read_text("utf-8") for ending in ("css", "js", "html")
    )
    environment = jinja2.Environment(
        autoescape=True, finalize=_visible, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    # Within a script element, `<` could end it or open a comment.
    data = json.dumps(_visible(page_data(review, facts)), separators=(",", ":")).replace("<", "\\u003c")
    return environment.from_string(template).render(
        review=review,
        phrases=phrases,
        times=times,
        wording=wording,
        version=__version__,
        most_lines=MOST_LINES,
        most_listed=_MOST_LISTED,
        is_web_address=re.compile("https?://").match,
        style=Markup(style),
        script=Markup(script),
        data=Markup(data),
        allowed=f"default-src 'none'; img-src data:; style-src {_hash(style)}; script-src {_hash(script)}",
    )


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _visible(value: object) -> object:
    """Control characters, and those that reorder text, are spelled out as they are at a terminal."""
    if isinstance(value, dict):
        return {name: _visible(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_visible(item) for item in value]
    if isinstance(value, str) and not isinstance(value, Markup) and not value.isprintable():
        return re.sub(r"[^\n\t]+", lambda part: wording.printable(part[0]), value)
    return value
