"""Parse text with tree-sitter-bash, first rewriting it wherever that grammar and bash would disagree."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from safeexec.errors import SafeexecError

DEEPEST = 40
# The grammar's memory grows with the square of a pipeline's length, and its reading with that of some broken text.
MOST_PIPES = 1_000
_MOST_READS = 100_000
_MOST_NODES = 60_000
# Each rewrite means parsing again, so a longer text is allowed fewer.
_MOST_REREAD = 2_000_000

_LANGUAGE = Language(tree_sitter_bash.language())
_SUBSTITUTIONS = ("command_substitution", "process_substitution")
_SIMPLE = ("command", "declaration_command", "unset_command", "file_redirect", "redirected_statement")
_STRAY_KEYWORDS = ("then", "elif", "else", "fi", "do", "done", "esac", "}")
_QUOTED = r"""'[^']*+'|"(?:[^"\\]|\\.)*+"|\\."""
_HERE_DOCUMENT = re.compile(rf"""<<(-?)[ \t]*((?:{_QUOTED}|[^\s;&|<>()'"\\])++)""", re.DOTALL)
_REST_OF_LINE = re.compile(rf"(?:[ \t]#[^\n]*+|{_QUOTED}|[^\n])*+\n?", re.DOTALL)
_ONLY_REDIRECTIONS = re.compile(r"(?:[ \t]++[\d&]?[<>]++&?[ \t]*+[^\s;&|()]++)++[ \t]*+(?:[;&|)\n]|\Z)")
_FOR_WITHOUT_WORDS = re.compile(r"for +\w+(?= +do\s)")
_TIMED_COMPOUND = re.compile(r"(?:time(?: +-p)?|coproc) +(?=[({!]|(?:for|while|until|if|case)\s|\w+=)")

# What the grammar misreads, and text of the same length that it is shown instead.
_DISGUISES = [
    (re.compile(r"[^\t\n -~]"), "."),
    (re.compile(r"(?<=\n)\\(?=\w)"), "."),
    (re.compile(r"\\[ \t]|(?<!\\)\$\$"), ".."),
    (re.compile(r"<<<"), "<  "),
    (re.compile(r"<>"), ">>"),
    (re.compile(r"(?<![^\s;&|(!`])\[(?= )"), "."),
    (re.compile(r"(?<= )=[=~](?= )(?![^\n]{0,300}(?:\]\]|\)\)))"), ".."),
    (re.compile(r"\$(?![\w{(\[@*#?!'\"-])"), "."),
]


class Unparsable(SafeexecError):
    """The line cannot be parsed, or is past one of the parser's limits."""

    pass


class BadSyntax(Unparsable):
    def __init__(self, fault: str) -> None:
        super().__init__(f"the line has a syntax error, or syntax that safeexec cannot read: {fault}")


class TooDeep(Unparsable):
    def __init__(self) -> None:
        super().__init__(f"the line nests more than {DEEPEST} levels deep")


@dataclass(frozen=True)
class SyntaxTree:
    """A parsed text. Offsets in the tree are offsets in `text`, where each here-document has become `<KEY`."""

    text: str
    root: Node
    here_documents: dict[str, tuple[str, str]]


def parse_tree(original: str) -> SyntaxTree:
    """Parse shell text, rewriting the parts that the grammar misreads until none is left. Raises Unparsable."""
    text = original
    here_documents: dict[str, tuple[str, str]] = {}
    reread = 0
    while reread < _MOST_REREAD:
        root = _tree(text)
        mended = _rewrite_hard_part(text, root, here_documents)
        if mended is not None:
            text = mended
            reread += len(text) + 1_000
        elif text.count("|") > MOST_PIPES:
            raise Unparsable(f"the line has more than {MOST_PIPES:,} `|` characters outside here-documents")
        elif fault := _syntax_error(text, root):
            raise BadSyntax(fault)
        else:
            return SyntaxTree(text, root, here_documents)
    raise Unparsable("the line has too many here-documents and other hard parts for its length")


def is_one_substitution(text: str) -> bool:
    """Tell whether `text`, which starts with `$(`, ends where that substitution is closed."""
    root = _tree(text)
    node = root.named_descendant_for_byte_range(0, len(text))
    return not root.has_error and node is not None and node.type == "command_substitution"


def _tree(text: str) -> Node:
    for misread, disguise in _DISGUISES:
        text = misread.sub(disguise, text)
    *piped, rest = text.split("|", MOST_PIPES)
    data = "|".join([*piped, rest.replace("|", ".")]).encode("ascii") + b"\n"
    reads = count()

    def read(offset: int, _: object) -> bytes:
        return data[offset : offset + 256] if next(reads) < _MOST_READS else b""

    root = Parser(_LANGUAGE).parse(read).root_node
    if next(reads) > _MOST_READS or root.descendant_count > _MOST_NODES:
        raise Unparsable("the line has more parts than safeexec will read")
    return root


def _outer_nodes(root: Node) -> Iterator[Node]:
    """Yield the nodes in order, except those inside substitutions, which are parsed when they are expanded."""
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        if node.type not in _SUBSTITUTIONS:
            pending += reversed(node.children)


def _rewrite_hard_part(text: str, root: Node, here_documents: dict[str, tuple[str, str]]) -> str | None:
    """Rewrite the first part of the text that the grammar misreads. Return None if there is none."""
    for node in _outer_nodes(root):
        start = node.start_byte
        if node.type in ("heredoc_start", "<<", "<<-") and (found := _here_document_at(text, node)):
            return _lift_here_document(text, found, here_documents)
        if node.type == "command" and (timed := _TIMED_COMPOUND.match(text, start)):
            return text[:start] + text[timed.end() :]
        if node.type == "for" and (bare := _FOR_WITHOUT_WORDS.match(text, start)):
            return f"{text[: bare.end()]};{text[bare.end() :]}"
        if end := _end_of_lone_assignments(text, node) or _swallowed_line_end(text, node):
            return f"{text[:end]};{text[end:]}"
    return None


def _here_document_at(text: str, node: Node) -> re.Match[str] | None:
    if node.type != "heredoc_start" and (node.parent is None or node.parent.type not in ("heredoc_redirect", "ERROR")):
        return None
    start = text.rfind("<<", 0, node.start_byte) if node.type == "heredoc_start" else text.find("<<", node.start_byte)
    return _HERE_DOCUMENT.match(text, start)


def _lift_here_document(text: str, found: re.Match[str], here_documents: dict[str, tuple[str, str]]) -> str:
    """Move a here-document's body out of the text and into `here_documents`.

    The grammar fails on two in a line, or on one followed by `;`, and it misses substitutions in their bodies.
    """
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
    """Return where the assignment in `x=1 >file` ends.

    The grammar wants a program there, and would take the next line's.
    """
    children = node.children if node.type in ("command", "ERROR") else []
    ends = (child.end_byte for child in children if child.type == "variable_assignment")
    return next((end for end in ends if _ONLY_REDIRECTIONS.match(text, end)), None)


def _swallowed_line_end(text: str, node: Node) -> int | None:
    """Return where a command ends if the grammar has read the next line as more of its arguments.

    That happens after a long pipeline or a lone redirection.
    """
    if node.type not in _SIMPLE:
        return None
    parts = [child for child in node.children if child.type != "comment" and child.end_byte > child.start_byte]
    for before, after in zip(parts, parts[1:], strict=False):  # noqa: RUF007
        gap = text[before.end_byte : after.start_byte + 1]
        if "\n" in gap.replace("\\\n", "") and not before.has_error and not _has_here_document(before):
            return before.end_byte
    return None


def _has_here_document(node: Node) -> bool:
    return any(inner.type == "heredoc_start" for inner in _outer_nodes(node))


def _syntax_error(text: str, root: Node) -> str | None:
    for node in _outer_nodes(root):
        near = text[node.start_byte : node.start_byte + 40].partition("\n")[0]
        if node.is_missing:
            return "a word is missing" if node.type == "word" else f"{node.type!r} is missing"
        if node.is_error or (node.type == "subshell" and node.parent and node.parent.type == "command"):
            return f"near {near!r}"
        if node.type == "command_name" and text[node.start_byte : node.end_byte] in _STRAY_KEYWORDS:
            return f"near {near!r}"
    return None
