"""Read a GraphQL request that holds one mutation, and work out the reply that it would have had."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from graphql import (
    FieldNode,
    FragmentDefinitionNode,
    GraphQLError,
    OperationDefinitionNode,
    OperationType,
    Undefined,
    parse,
    print_ast,
    value_from_ast_untyped,
)

from safeexec.remote.github.inputs import NotACreate
from safeexec.remote.github.objects import Json

if TYPE_CHECKING:
    from safeexec.remote.github.client import GitHubClient


@dataclass(frozen=True)
class Mutation:
    """A mutation and its `input`, with the variables filled in. `selected` is what the caller asks of its result."""

    name: str
    alias: str
    input: Json
    selected: list[FieldNode]
    fragments: str

    def reply(self, hub: GitHubClient, node_id: str, node_type: str) -> Json:
        """Return the reply of a mutation that made this node. GitHub itself reads the fields that were selected."""
        result: Json = {}
        for field in self.selected:
            if field.selection_set:
                fields = f"... on {node_type} {print_ast(field.selection_set)}"
                value = hub.query(f"query($id: ID!) {{ node(id: $id) {{ {fields} }} }} {self.fragments}", id=node_id)
                result[_alias(field)] = value["node"]
            elif field.name.value == "__typename":
                result[_alias(field)] = f"{self.name[0].upper()}{self.name[1:]}Payload"
            else:
                result[_alias(field)] = self.input.get("clientMutationId")
        return {"data": {self.alias: result}}


def read_mutation(request: Json) -> Mutation:
    """Return a request's only mutation, or raise NotACreate. Of several, some may have been applied and others not."""
    try:
        definitions = parse(str(request.get("query")), no_location=True).definitions
    except (GraphQLError, RecursionError):
        raise NotACreate from None
    operations = [each for each in definitions if isinstance(each, OperationDefinitionNode)]
    variables = request.get("variables") or {}
    if len(operations) != 1 or operations[0].operation != OperationType.MUTATION or not isinstance(variables, dict):
        raise NotACreate
    field, *others = operations[0].selection_set.selections
    if others or not isinstance(field, FieldNode) or not field.selection_set or field.directives:
        raise NotACreate
    defaults = {
        each.variable.name.value: value_from_ast_untyped(each.default_value)
        for each in operations[0].variable_definitions or ()
        if each.default_value
    }
    arguments = {
        each.name.value: value_from_ast_untyped(each.value, defaults | variables) for each in field.arguments or ()
    }
    selected = [each for each in field.selection_set.selections if isinstance(each, FieldNode)]
    fragments = " ".join(print_ast(each) for each in definitions if isinstance(each, FragmentDefinitionNode))
    is_plain = (
        len(selected) == len(field.selection_set.selections) and "$" not in print_ast(field.selection_set) + fragments
    )
    if not is_plain or not isinstance(arguments.get("input"), dict):
        raise NotACreate
    given = {name: value for name, value in arguments["input"].items() if value is not Undefined}
    return Mutation(field.name.value, _alias(field), given, selected, fragments)


def _alias(field: FieldNode) -> str:
    return (field.alias or field.name).value
