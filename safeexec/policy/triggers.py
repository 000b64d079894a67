"""The cheap test that comes before a rule: shims make it in shell, and a line's text is given it here.

On the start-up path. A trigger is a list of groups of globs. It fires when, from each group, some glob matches the
arguments joined and surrounded by spaces. A rule never matches a step that does not fire its trigger.
"""

Trigger = list[list[str]]


def fires(triggers: list[Trigger], words: list[str]) -> bool:
    text = f" {' '.join(words)} "
    return any(all(any(fits(text, glob) for glob in group) for group in trigger) for trigger in triggers)


def in_shell(triggers: list[Trigger]) -> str:
    """`fires`, as sh text that calls `_se_judge`. The globs hold nothing but spaces that a shell would quote."""
    rows = ['_se_words=" $* "\n'] * bool(triggers)
    for trigger in triggers:
        patterns = ["|".join(group).replace(" ", "\\ ") for group in trigger]
        opening = "".join(f"case $_se_words in {pattern}) " for pattern in patterns)
        rows.append(f'{opening}_se_judge "$@"{" ;; esac" * len(patterns)}\n')
    return "".join(dict.fromkeys(rows))


def fits(text: str, glob: str) -> bool:
    """Match a glob whose only wildcard is `*`."""
    if "*" not in glob:
        return text == glob
    first, *middle, last = glob.split("*")
    at = len(first)
    for piece in middle:
        found = text.find(piece, at)
        if found < 0:
            return False
        at = found + len(piece)
    return text.startswith(first) and text[at:].endswith(last)
