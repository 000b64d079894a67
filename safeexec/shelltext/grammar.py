"""Get a true tree from tree-sitter-bash, by mending the text wherever it and bash would disagree."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from safeexec.errors import SafeexecError

DEEPEST = 40
_MOST_MENDS = 300

_LANGUAGE = Language(tree_sitter_bash.language())
_SUBSTITUTIONS = ("command_substitution", "process_substitution")
_SIMPLE = ("command", "declaration_command", "unset_command", "file_redirect", "redirected_statement")
_STRAY_KEYWORDS = ("then", "elif", "else", "fi", "do", "done", "esac", "}")
_QUOTED = r"""'[^']*+'|"(?:[^"\\]|\\.)*+"|\\."""
_HERE_DOCUMENT = re.compile(rf"""<<(-?)[ \t]*((?:{_QUOTED}|[^\s;&|<>()'"\\])++)""", re.DOTALL)
_REST_OF_LINE = re.compile(rf"(?:[ \t]#[^\n]*+|{_QUOTED}|[^\n])*+\n?", re.DOTALL)
_TIMED_COMPOUND = re.compile(r"(?:time(?: +-p)?|coproc) +(?=[({!]|(?:for|while|until|if|case)\s|\w+=)")

# What the grammar misreads, and text of the same length that it is shown instead.
_DISGUISES = [
    (re.compile(r"[^\t\n -~]"), "%"),
    (re.compile(r"(?<=\n)\\(?=\w)"), "%"),
    (re.compile(r"\\[ \t]"), "%%"),
    (re.compile(r"<<<"), "<  "),
    (re.compile(r"<>"), ">>"),
    (re.compile(r"(?<= )=[=~](?= )(?![^\n]{0,300}\])"), "%%"),
    (re.compile(r"\$(?=[\s|;&)/]|\Z)"), "%"),
]


class Unparsable(SafeexecError):
    pass


class TooDeep(Unparsable):
    def __init__(self) -> None:
        super().__init__(f"the line nests more than {DEEPEST} levels deep")


@dataclass(frozen=True)
class Source:
    """Offsets in the tree are offsets in `text`, where each here-document has become `<KEY`."""

    text: str
    root: Node
    here_documents: dict[str, tuple[str, str]]


def read_source(original: str) -> Source:
    text = original
    here_documents: dict[str, tuple[str, str]] = {}
    for _ in range(_MOST_MENDS):
        root = _tree(text)
        mended = _mend(text, root, here_documents)
        if mended is not None:
            text = mended
        elif fault := _fault(text, root):
            raise Unparsable(f"the line has a syntax error, or syntax that safeexec cannot read: {fault}")
        else:
            return Source(text, root, here_documents)
    raise Unparsable(f"the line has more than {_MOST_MENDS} here-documents and other hard parts")


def is_one_substitution(text: str) -> bool:
    """Whether `text`, which starts with `$(`, ends where that is closed."""
    root = _tree(text)
    node = root.named_descendant_for_byte_range(0, len(text))
    return not root.has_error and node is not None and node.type == "command_substitution"


def _tree(text: str) -> Node:
    for misread, disguise in _DISGUISES:
        text = misread.sub(disguise, text)
    return Parser(_LANGUAGE).parse(text.encode("ascii") + b"\n").root_node


def _outer_nodes(root: Node) -> Iterator[Node]:
    """In order, leaving out what is inside substitutions: their text is parsed by itself when they are expanded."""
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        if node.type not in _SUBSTITUTIONS:
            pending += reversed(node.children)


def _mend(text: str, root: Node, here_documents: dict[str, tuple[str, str]]) -> str | None:
    """The text with its first hard part put more simply. None if it has none."""
    for node in _outer_nodes(root):
        start = node.start_byte
        if node.type in ("heredoc_start", "<<", "<<-") and (found := _here_document_at(text, node)):
            return _lift_here_document(text, found, here_documents)
        if node.type == "command" and (timed := _TIMED_COMPOUND.match(text, start)):
            return text[:start] + text[timed.end() :]
        if node.type in _SIMPLE and (end := _end_of_lone_assignments(text, node) or _swallowed_line_end(text, node)):
            return f"{text[:end]};{text[end:]}"
    return None


def _here_document_at(text: str, node: Node) -> re.Match[str] | None:
    if node.type != "heredoc_start" and (node.parent is None or node.parent.type not in ("heredoc_redirect", "ERROR")):
        return None
    start = text.rfind("<<", 0, node.start_byte) if node.type == "heredoc_start" else text.find("<<", node.start_byte)
    return _HERE_DOCUMENT.match(text, start)


def _lift_here_document(text: str, found: re.Match[str], here_documents: dict[str, tuple[str, str]]) -> str:
    """The grammar fails on two in a line, or one followed by `;`, and misses substitutions in their bodies."""
    strips_tabs, word = found.groups()
    delimiter = re.sub(r"""['"\\]""", "", word)
    rest = _REST_OF_LINE.match(text, found.end())
    start = rest.end() if rest else len(text)
    indent = r"\t*" if strips_tabs else ""
    closing = re.compile(rf"^{indent}{re.escape(delimiter)}$\n?", re.MULTILINE).search(text, start)
    end, after = closing.span() if closing else (len(text), len(text))
    body = re.sub(r"(?m)^\t+", "", text[start:end]) if strips_tabs else text[start:end]
    key = f"%here-document-{len(here_documents)}%"
    here_documents[key] = ("<<" if word == delimiter else "<<'", body)
    return f"{text[: found.start()]}<{key}{text[found.end() : start]}{text[after:]}"


def _end_of_lone_assignments(text: str, node: Node) -> int | None:
    """`x=1 >file` is whole, but the grammar wants a program, and will take the next line's."""
    name = node.child_by_field_name("name")
    if name is None or name.prev_sibling is None or node.children[0].type != "variable_assignment":
        return None
    if name.end_byte > name.start_byte and "\n" not in text[name.prev_sibling.end_byte : name.start_byte].replace(
        "\\\n", ""
    ):
        return None
    return node.children[0].end_byte


def _swallowed_line_end(text: str, node: Node) -> int | None:
    """After a long pipeline or a lone redirection, the grammar may read the next line as more arguments."""
    parts = [child for child in node.children if child.type != "comment" and child.end_byte > child.start_byte]
    for before, after in zip(parts, parts[1:], strict=False):  # noqa: RUF007
        gap = text[before.end_byte : after.start_byte + 1]
        if "\n" in gap.replace("\\\n", "") and not _has_here_document(before):
            return before.end_byte
    return None


def _has_here_document(node: Node) -> bool:
    return any(inner.type == "heredoc_start" for inner in _outer_nodes(node))


def _fault(text: str, root: Node) -> str | None:
    for node in _outer_nodes(root):
        near = text[node.start_byte : node.start_byte + 40].partition("\n")[0]
        if node.is_missing:
            return "a word is missing" if node.type == "word" else f"{node.type!r} is missing"
        if node.is_error or (node.type == "subshell" and node.parent and node.parent.type == "command"):
            return f"near {near!r}"
        if node.type == "command_name" and text[node.start_byte : node.end_byte] in _STRAY_KEYWORDS:
            return f"near {near!r}"
    return None
