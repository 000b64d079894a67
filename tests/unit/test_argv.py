"""The option parser, in each syntax."""

import pytest

from safeexec.shell.argv import GH, WHOLE_WORDS, WRAPPER, known_operands, lacks, parse, parse_shell, spelled_out
from safeexec.shell.lexer import ANY_WORDS

SPEC = "f|force force-with-lease? m|message= n|no-verify u|untracked?"


def given(options):
    return [(option.name, option.value) for option in options.given]


@pytest.mark.parametrize(
    ("line", "options", "operands"),
    [
        ("a -fm text b", [("force", ""), ("message", "text")], ["a", "b"]),
        ("-mtext -uno -u no", [("message", "text"), ("untracked", "no"), ("untracked", "")], ["no"]),
        ("--mess=a=b --force", [("message", "a=b"), ("force", "")], []),
        ("--no-force --verify --no-message x", [("force", None), ("no-verify", None), ("message", None)], ["x"]),
        ("-m -- - -- -f", [("message", "--")], ["-", "-f"]),
    ],
)
def test_gnu_options_stand_anywhere_bundled_abbreviated_or_negated(line, options, operands):
    parsed = parse(SPEC, line.split())
    assert (given(parsed), parsed.operands, parsed.invalid) == (options, operands, False)


@pytest.mark.parametrize("line", ["--forc", "-m", "--message", "--force=yes", "--no-message=x"])
def test_usage_errors_are_invalid(line):
    assert parse(SPEC, line.split()).invalid


def test_unknown_options_are_set_aside():
    parsed = parse(SPEC, ["-xf", "--zed=1"])
    assert (parsed.unknown, given(parsed)) == (["-x", "--zed"], [("force", "")])


@pytest.mark.parametrize(("line", "at"), [("a b", None), ("a -- b", 1), ("--end-of-options -a -- b", 1)])
def test_the_dashes_are_located(line, at):
    assert parse(SPEC, line.split()).dashes_at == at


def test_the_last_use_wins_and_options_can_be_handed_on():
    parsed = parse(SPEC, ["-f", "-ma", "--no-force", "-mb"])
    assert (parsed.has("force"), parsed.on("force"), parsed.text("message")) == (True, False, "b")
    assert spelled_out(parsed, "f|force") == ["--force", "--no-force"]


def test_gh_switches_take_values_and_names_are_exact():
    parsed = parse("t|title= d|draft", ["-d=false", "--title", "false", "--tit", "x"], syntax=GH)
    assert (given(parsed), parsed.operands) == ([("draft", None), ("title", "false"), ("tit", "true")], ["x"])


@pytest.mark.parametrize("args", [["-F", "f"], ["-Ff"], ["-F=f"], ["-dFf"], ["--file=f"], ["x", "--file", "f"]])
def test_a_value_knows_where_it_stands(args):
    [option] = parse("F|file=", args, syntax=GH).all("file")
    assert option.text == args[option.index][option.offset :] == "f"


def test_a_wrapper_leaves_its_command_alone():
    assert parse("u=", ["-", "-iu", "X", "rm", "-u", "--"], True, WRAPPER).operands == ["rm", "-u", "--"]
    assert parse("m=", ["-um", "pytest", "-x"], True, WRAPPER, stop_after="m").operands == ["-x"]


def test_whole_words_are_not_bundles():
    parsed = parse("c=", ["-Mstrict", "-c", "a=b", "run"], True, WHOLE_WORDS)
    assert (given(parsed), parsed.operands) == ([("Mstrict", ""), ("c", "a=b")], ["run"])


@pytest.mark.parametrize(
    ("line", "on", "off", "at"),
    [("-lc x", "lc", "", 1), ("-oe pipefail +x f", "oe", "x", 3), ("--rcfile -c f", "", "", 2), ("- -c", "", "", 1)],
)
def test_a_shells_own_options(line, on, off, at):
    parsed = parse_shell(line.split())
    assert (parsed.on, parsed.off, parsed.operands_at) == (on, off, at)


def test_only_a_shells_own_help_counts():
    assert parse_shell(["--help"]).only_informs
    assert not parse_shell(["script", "--help"]).only_informs


def test_doubt_counts_against_a_proof():
    assert lacks(["-n", "--", "x"], "o", "output")
    assert not any(lacks([word], "o", "output") for word in ("-no", "--out=x", ANY_WORDS))
    assert known_operands(["-p", "-s", "1", "in"], "-p", "-s") == ["in"]
    assert known_operands(["-ps", "in", "out"], "-p", "-s") is None
