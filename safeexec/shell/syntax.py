"""Turn tree-sitter's tree into the few kinds of statement that decide what runs, and where."""

from dataclasses import dataclass, field

from tree_sitter import Node

from safeexec.shell.grammar import DEEPEST, SyntaxTree, TooDeep, parse_tree


@dataclass(frozen=True)
class Redirection:
    operator: str
    target: str
    """A word's source text, or a here-document's body. The operator of one that is taken literally is `<<'`."""
    descriptor: str = ""


@dataclass
class Command:
    """A simple command. Its words and assignments are still source text."""

    words: list[str] = field(default_factory=list)
    assignments: list[str] = field(default_factory=list)
    redirections: list[Redirection] = field(default_factory=list)


@dataclass
class Group:
    body: list["Statement"]
    redirections: list[Redirection] = field(default_factory=list)
    subshell: bool = False


@dataclass
class Chain:
    """Statements joined by `&&` and `||`, each with the operator before it."""

    links: list[tuple[str, "Statement"]]


@dataclass
class Pipeline:
    stages: list["Statement"]


@dataclass
class Choice:
    """The branches of an `if`, a `case` or a `while`, of which exactly one runs."""

    branches: list[Group]


@dataclass
class Loop:
    variable: str
    words: list[str]
    body: Group


@dataclass
class Function:
    name: str
    body: "Statement"


@dataclass
class Expression:
    """A test or an arithmetic expression, which runs only the substitutions in it."""

    text: str


Statement = Command | Group | Chain | Pipeline | Choice | Loop | Function | Expression

_REDIRECTS = ("file_redirect", "herestring_redirect")
_COMMANDS = ("command", "declaration_command", "unset_command", "variable_assignments")
_NOTHING = Group([])


def parse_script(text: str) -> Group:
    """Parse shell text into statements. Raises Unparsable."""
    source = parse_tree(text)
    return _Reader(source).group(source.root.children, 0)


class _Reader:
    def __init__(self, source: SyntaxTree) -> None:
        self.source = source

    def text(self, node: Node) -> str:
        return self.source.text[node.start_byte : node.end_byte]

    def group(self, nodes: list[Node], depth: int) -> Group:
        body: list[Statement] = []
        for node in nodes:
            if node.type == "&" and body:
                body[-1] = Group([body[-1]], subshell=True)
            elif node.is_named and node.type != "comment":
                body.append(self.statement(node, depth + 1))
        return Group(body)

    def statement(self, node: Node, depth: int) -> Statement:
        if depth > DEEPEST:
            raise TooDeep
        match node.type:
            case kind if kind in _COMMANDS:
                return self.command(node.children)
            case "variable_assignment":
                return self.command([node])
            case "list" | "pipeline" | "redirected_statement":
                return self.chain(node, depth)
            case "subshell":
                return Group(self.group(node.children, depth).body, subshell=True)
            case "compound_statement" if node.children[0].type == "{":
                return self.group(node.children, depth)
            case "do_group" | "negated_command" | "else_clause":
                return self.group(node.children, depth)
            case "if_statement":
                return self.conditional(node.children, depth)
            case "case_statement":
                return self.case(node, depth)
            case "for_statement" | "c_style_for_statement" | "while_statement":
                return self.loop(node, depth)
            case "function_definition":
                name, body, *redirects = (child for child in node.named_children if child.type != "comment")
                inside = Group([self.statement(body, depth + 1)], self.command(redirects).redirections)
                return Function(self.text(name), inside)
        return Expression(self.text(node))

    def command(self, nodes: list[Node], command: Command | None = None) -> Command:
        command = command or Command()
        end = -1
        for node in nodes:
            if node.type in _REDIRECTS:
                self.redirection(node, command)
            elif node.type == "variable_assignment" and not command.words:
                command.assignments.append(self.text(node))
            elif node.type != "comment" and node.end_byte > node.start_byte:
                # The grammar cuts some words in two, as at `a$x/b$y` and at a continuation.
                if command.words and end >= 0 and not self.source.text[end : node.start_byte].replace("\\\n", ""):
                    command.words[-1] += self.text(node)
                else:
                    command.words.append(self.text(node))
                end = node.end_byte
        return command

    def redirection(self, node: Node, command: Command) -> None:
        """Add a redirection to a command, and give back the later arguments that the grammar took for more of its
        target.
        """
        operator = next(child for child in node.children if not child.is_named)
        descriptor = self.source.text[node.start_byte : operator.start_byte]
        words = self.command([child for child in node.children if child.start_byte >= operator.end_byte]).words
        target = "" if operator.type.endswith("-") or not words else words.pop(0)
        if fed := self.source.here_documents.get(target):
            command.redirections.append(Redirection(*fed, descriptor))
        elif self.source.text.startswith("<<<", operator.start_byte):
            command.redirections.append(Redirection("<<<", target, descriptor))
        else:
            command.redirections.append(Redirection(operator.type, target, descriptor))
        command.words += words

    def chain(self, top: Node, depth: int) -> Statement:
        """Flatten lists, pipelines and redirections, which the grammar nests wrongly, and join them as bash does."""
        links: list[tuple[str, list[Statement]]] = [("&&", [])]
        pending = [top]
        while pending:
            node = pending.pop()
            stages = links[-1][1]
            if node.type in ("list", "pipeline", "redirected_statement"):
                pending += reversed(node.children)
                if node.children[0].type in _REDIRECTS:
                    stages.append(Command())
            elif node.type in ("&&", "||"):
                links.append((node.type, []))
            elif node.type == "negated_command":
                pending += reversed(node.named_children)
            elif node.type in _REDIRECTS and isinstance(stages[-1], Command):
                self.command([node], stages[-1])
            elif node.type in _REDIRECTS:
                stages[-1] = Group([stages[-1]], self.command([node]).redirections)
            elif node.is_named and node.type != "comment":
                stages.append(self.statement(node, depth + 1))
        return Chain([(operator, Pipeline(stages) if stages[1:] else stages[0]) for operator, stages in links])

    def conditional(self, nodes: list[Node], depth: int) -> Statement:
        clauses = [node for node in nodes if node.type in ("elif_clause", "else_clause")]
        own = [node for node in nodes if node not in clauses]
        then = [node.type for node in own].index("then")
        others = [self.group(clause.children, depth) for clause in clauses]
        if not clauses or clauses[-1].type != "else_clause":
            others.append(_NOTHING)
        statements = [*self.group(own[:then], depth).body, Choice([self.group(own[then:], depth), *others])]
        return Chain([("&&", statement) for statement in statements])

    def case(self, node: Node, depth: int) -> Statement:
        subject = [Expression(self.text(value)) for value in node.children_by_field_name("value")]
        items = [item.children for item in node.children if item.type == "case_item"]
        branches = [self.group(item[[part.type for part in item].index(")") :], depth) for item in items]
        return Group([*subject, Choice([*branches, _NOTHING])])

    def loop(self, node: Node, depth: int) -> Statement:
        body = self.group(node.children_by_field_name("body"), depth)
        if variable := node.child_by_field_name("variable"):
            listed = any(child.type == "in" for child in node.children)
            words = self.command(node.children_by_field_name("value")).words if listed else ['"$@"']
            return Loop(self.text(variable), words, body)
        if node.type == "while_statement":
            return Group([self.group(node.children_by_field_name("condition"), depth), Choice([body, _NOTHING])])
        header = self.source.text[node.start_byte : node.children[-1].start_byte]
        return Group([Expression(header), Choice([body, _NOTHING])])
