"""Generate the JSON Schema and the reference pages from the models and the shipped files. Run it to write them."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from safeexec.policy.error_messages import header, tables_of
from safeexec.policy.layers import TIGHTENED_BY, Layers, apply_file
from safeexec.policy.schema import PolicyFile
from safeexec.policy.shipped import PROFILES, pack_names, shipped, summary
from safeexec.policy.trust import as_toml

_KEYS_OPENING = """# Policy reference

Use this page to look up a key of `.safeexec.toml`, or of your own `policy.toml`. [Policy](policy.md) explains how the
keys work together. For example, this policy lets snapshots take files of up to 200 MB:

```toml
[limits]
file_mb = 200
```

"Tightened by" says which changes to a key apply without [trust](policy.md#layers-and-trust).
`python -m safeexec.policy.reference docs` generates this page from the models that validate a policy."""
_PACKS_OPENING = """# Packs and profiles

Use this page to choose ready-made settings for a [policy](policy.md). A *profile* is a set of verdicts, and a *pack* is
a set of rules for one family of tools. For example:

```toml
profile = "relaxed"
packs = ["terraform", "docker"]
```

`python -m safeexec.policy.reference docs` generates this page from the files in [policies/](../policies)."""
_TYPES = {"string": "text", "integer": "whole number", "object": "table", "boolean": "true or false"}


class _ForToml(GenerateJsonSchema):
    """Generates a schema with no nulls, which TOML lacks, and no titles, which editors show in place of the key."""

    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def json_schema() -> str:
    schema = PolicyFile.model_json_schema(schema_generator=_ForToml)
    schema["properties"]["profile"]["enum"] = list(PROFILES)
    schema["properties"]["packs"]["items"]["enum"] = pack_names()
    return json.dumps({"$schema": _ForToml.schema_dialect, **schema}, indent=2) + "\n"


def keys_page() -> str:
    tables = tables_of(PolicyFile)
    rows = [_KEYS_OPENING, "", "## At the top of the file", "", *_key_table("", PolicyFile, without=list(tables))]
    for name, model in tables.items():
        rows += ["", f"## `{header(name)}`", "", str(model.__doc__), "", *_key_table(f"{name}.", model, without=[])]
    return "\n".join(rows) + "\n"


def _key_table(prefix: str, model: type[BaseModel], without: list[str]) -> Iterator[str]:
    default = apply_file(Layers(), shipped("default"), "")
    types = model.model_json_schema(schema_generator=_ForToml)["properties"]
    yield from ("| Key | Type | Default | Meaning |", "|---|---|---|---|")
    for name, field in model.model_fields.items():
        key = field.alias or name
        if key in without:
            continue
        if prefix + key in default.values:
            value = f"`{as_toml(default.values[prefix + key].value)}`"
        elif default.lists.get(prefix + key):
            value = "see [default.toml](../policies/default.toml)"
        else:
            given = getattr(shipped("default"), name) if model is PolicyFile else field.default
            value = "required" if field.is_required() else f"`{as_toml(given)}`" if given else ""
        way = TIGHTENED_BY.get(prefix + key)
        tightens = f" Tightened by {way.value}." if way and prefix != "effects." else ""
        yield _row(f"`{key}`", _type(types[key]), value, f"{field.description}{tightens}")


def _type(schema: dict[str, Any]) -> str:
    if "anyOf" in schema:
        return " or ".join(map(_type, schema["anyOf"]))
    if schema["type"] == "array":
        return f"list of {_type(schema['items'])}"
    return "verdict" if "enum" in schema else str(_TYPES.get(schema["type"], schema["type"]))


def packs_page() -> str:
    rows = [_PACKS_OPENING]
    for name in PROFILES:
        effects = shipped(name).effects.model_dump(by_alias=True, exclude_none=True)
        rows += ["", f'## `profile = "{name}"`', "", summary(name), "", "| Effect | Verdict |", "|---|---|"]
        rows += [_row(f"`{effect}`", f"`{verdict}`") for effect, verdict in effects.items()]
    for name in pack_names():
        state = " (on by default)" if name in shipped("default").packs else ""
        rows += ["", f"## `{name}`{state}", "", summary(name), "", "| Rule | Verdict | For example | Instead |"]
        rows += ["|---|---|---|---|"]
        rows += [_row(f"`{r.id}`", f"`{r.verdict}`", f"`{r.match[0]}`", str(r.instead)) for r in shipped(name).rules]
    return "\n".join(rows) + "\n"


def _row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def generated_files() -> dict[str, str]:
    return {"policy.schema.json": json_schema(), "policy-reference.md": keys_page(), "policy-packs.md": packs_page()}


if __name__ == "__main__":
    for file_name, text in generated_files().items():
        Path(sys.argv[1], file_name).write_text(text, encoding="utf-8")
