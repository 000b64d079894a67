"""Checks a rule's `match` and `no_match` lines. Nothing is run."""

from collections.abc import Iterator

from safeexec.policy.forms import assigned, forms
from safeexec.policy.matching import matches
from safeexec.policy.schema import Selector
from safeexec.policy.selectors import compile_selector
from safeexec.policy.toml_lines import Location
from safeexec.shelltext.grammar import Unparsable
from safeexec.shelltext.parse import parse_steps
from safeexec.wording import shorten

# Fixed, so that a file is valid for everyone or for no one.
_HOME, _CWD = "/home/user", "/home/user/project"


def failing_examples(selector: Selector) -> Iterator[tuple[Location, str]]:
    compiled = compile_selector(selector)
    for key, lines in (("match", selector.match), ("no_match", selector.no_match)):
        for index, line in enumerate(lines):
            example = f"`{shorten(line, 200)}`"
            try:
                steps = parse_steps(line, _CWD, {"HOME": _HOME})
            except Unparsable as error:
                yield (key, index), f"the example {example} is not a line of bash: {error}."
                continue
            matched = any(
                matches(compiled, form, step.cwd, _HOME, step.env | assigned(step.argv, form))
                for step in steps
                for form in forms(step.argv)
            )
            if key == "match" and not matched:
                advice = "Widen `command`, or move the example to `no_match`."
                yield (key, index), f"`{selector.id}` does not match its example {example}. {advice}"
            elif key == "no_match" and matched:
                advice = "Add a word to `unless`, or move the example to `match`."
                yield (key, index), f"`{selector.id}` matches {example}, and should not. {advice}"
