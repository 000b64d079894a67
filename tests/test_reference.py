"""docs/reference.md lists the public surface. `python -m tests.test_reference` writes its list of commands again."""

import re

import typer.main

import safeexec
from safeexec.cli.app import build_app
from tests.world import PROJECT

PAGE = PROJECT / "docs/reference.md"
BLOCK = re.compile(r"(?<=```text\n).*?(?=```)", re.DOTALL)


def synopses(command, words):
    if getattr(command, "commands", None):
        return [row for name, verb in sorted(command.commands.items()) for row in synopses(verb, [*words, name])]
    for parameter in (one for one in command.params if not getattr(one, "hidden", False)):
        if parameter.param_type_name == "argument":
            name = (parameter.metavar or parameter.name.upper()).removesuffix("...")
            name += "..." * (parameter.nargs < 0 and "..." not in name)
            words.append(name if parameter.required or name.startswith("[") else f"[{name}]")
        else:
            value = "" if parameter.is_flag else f" {parameter.metavar or parameter.name.upper()}"
            words.append(f"[{'|'.join(parameter.opts)}{value}]")
    return [" ".join(words) + "\n"]


def commands():
    return "".join(synopses(typer.main.get_command(build_app()), ["safeexec"]))


def test_every_verb_and_flag_is_listed():
    assert BLOCK.search(PAGE.read_text())[0] == commands()


def test_every_python_name_is_listed():
    assert [name for name in safeexec.__all__ if f"`safeexec.{name}`" not in PAGE.read_text()] == []


def test_links_between_the_docs_lead_somewhere():
    for page in [*PROJECT.glob("*.md"), *PROJECT.glob("docs/*.md")]:
        for target, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
            linked = page.parent / target if target else page
            assert linked.exists(), (page.name, target)
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE) if anchor else []
            assert not anchor or anchor in [re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings]


if __name__ == "__main__":
    PAGE.write_text(BLOCK.sub(lambda _: commands(), PAGE.read_text(), count=1))
