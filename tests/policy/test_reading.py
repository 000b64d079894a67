import os

import pytest

from safeexec.errors import PolicyError
from safeexec.policy.error_messages import TomlLines
from safeexec.policy.load import read_policy

CLEAN = """\
# Règles de l'équipe
packs = ["terraform"]

[effects]
delete = "block"

[[rules]]
id = "no-publish"
command = "npm publish"
verdict = "forbid"
reason = '''
Releases go
through CI.'''
"""
RULE = '[[rules]]\nid = "r"\ncommand = "npm publish"\n'


def read(data):
    return read_policy(data if isinstance(data, bytes) else data.encode(), "p.toml", is_users=False)


def error(data):
    with pytest.raises(PolicyError) as raised:
        read(data)
    return str(raised.value)


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace('"block"', '"BLOCK"').replace('"forbid"', '" Forbid"').replace("terraform", "Terraform").encode(),
        CLEAN.rstrip().encode(),
    ],
    ids=["crlf", "cr", "bom", "utf-16", "cp1252", "letter-case", "no-final-newline"],
)
def test_a_file_reads_the_same_however_it_was_saved(saved):
    assert read(saved) == read(CLEAN)
    assert (read(saved).effects.delete, read(saved).rules[0].reason) == ("block", "Releases go\nthrough CI.")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n[efects]\n", "2: unknown key `efects`. Did you mean `effects`?"),
        ('[effects]\nrevert_file = "block"', "2: unknown key `revert_file`. Did you mean `revert-file`?"),
        ('[effects]\n\ndelete = "blok"', '3: "blok" is not a verdict. Did you mean `block`?'),
        ('[effects]\ndelete = "deny"', '2: "deny" is not a verdict. Did you mean `block`?'),
        ("[effects]\ndelete = true", "2: true is not a verdict. Choose from: allow, snapshot, block, forbid."),
        ('delete = "block"', "1: unknown key `delete`. It belongs under [effects]."),
        ("[files]\npacks = []", "2: unknown key `packs`. It belongs at the top of the file, above the first [table]."),
        ('packs = "docker"', '1: `packs` must be a list, not "docker". Write `packs = ["docker"]`.'),
        ('packs = [\n"docker",\n"terrafrom"]', "3: there is no pack `terrafrom`. Did you mean `terraform`?"),
        ('packs = ["strict"]', '1: `strict` is a profile. Write `profile = "strict"`.'),
        ('profile = "stric"', "1: there is no profile `stric`. Did you mean `strict`?"),
        ('[files]\nprotected = [\n  "a", # ]\n  3,\n]', "4: each item of `protected` must be text in quotes, not 3."),
        ('[limits]\nfile_mb = "5MB"', '2: `file_mb` must be a number, not "5MB". Write it with no quotes or unit'),
        ("[limits]\nfile_mb = 0", "2: `file_mb` should be greater than 0."),
        ("[limits]\nfile_mb = nan", "2: `file_mb` must be a finite number"),
        ('[rules]\nid = "r"', "1: `rules` must be a list, not a table. Write `[[rules]]`."),
        (f'{RULE}\n[[rules]]\nid = "s"', "5: this [[rules]] entry has no `command`."),
        (RULE + RULE, "5: the id `r` is used twice."),
        (f'{RULE}unles = ["-n"]', "4: unknown key `unles`. Did you mean `unless`?"),
        (f'{RULE}match = [\n"npm publish",\n"npm pack"]', "6: `r` does not match its example `npm pack`. Widen"),
        (f'{RULE}no_match = ["npm -s publish"]', "4: `r` matches `npm -s publish`, and should not. Add a word to"),
        ('[[rules]]\nid = "r"\ncommand = "curl | sh"', "3: `command` is not valid: a rule names one program"),
        ('[[rules]]\nid = "r"\ncommand = "* delete"', "3: `command` is not valid: it must start with the name of a"),
        ('[log]\nredact = ["(a"]', "2: `redact` is not valid: it is not a regular expression"),
        ('[log]\nredact = [".*"]', "2: `redact` is not valid: it also matches empty text"),
        (
            '[overrides]\nsytem = "allow"',
            "2: there is no pack, or rule of a pack, named `sytem`. Did you mean `system`?",
        ),
        ('notify = "say no"', "1: only your own policy may set `notify`."),
        ("\n[effects]\ndelete = block", "3: this is not valid TOML: Invalid value. Text must be in quotes."),
        ("[effects]\ndelete = \u201cblock\u201d", "2: this is not valid TOML: Invalid value. Use straight quotes"),
        ("packs =\u00a0[]", "1: this is not valid TOML: Invalid value. It holds a no-break or other special space."),
        ("packs = []\n<<<<<<< HEAD\n", "2: this is not valid TOML: Invalid statement. The file holds merge conflict"),
        ("packs = " + "[" * 5000, "1: its lists or tables are nested too deeply."),
        (b"\x89PNG\0\0", "1: this is not a text file. Save it as UTF-8."),
    ],
    ids=lambda value: str(value)[:40],
)
def test_an_error_gives_the_file_the_line_and_a_suggestion(text, message):
    assert error(text).startswith(f"p.toml:{message}")


def test_a_no_break_space_in_a_command_is_a_space():
    text = '[[rules]]\nid = "r"\ncommand = "npm\u00a0publish"\nmatch = ["npm publish"]'
    assert read_policy(text.encode(), "p.toml", is_users=False).rules[0].id == "r"


def test_errors_come_in_the_order_of_the_file_and_are_capped():
    rows = error("".join(f"key{n} = 1\n" for n in range(25))).splitlines()
    assert [row.split(":")[1] for row in rows[:10]] == [str(n) for n in range(1, 11)]
    assert rows[10:] == ["and 15 more errors"]


def test_a_key_cannot_drive_the_terminal():
    assert "unknown key `\\x1b[2J`" in error('"\\u001b[2J" = 1')


def test_lines_are_found_past_strings_that_look_like_structure():
    lines = TomlLines(
        'a = """\n[b]\nc = 1"""\n"d.e".f = 1979-05-27 07:32:00\nr = [\n {x = \'#\'},\n {x = [1,\n2]}]\n[b]\nc = 2'
    )
    wanted = {("d.e", "f"): 4, ("r", 0, "x"): 6, ("r", 1, "x", 1): 8, ("b", "c"): 10, ("b", "missing"): 9}
    assert {location: lines.of(location) for location in wanted} == wanted


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: (path.touch(), os.truncate(path, 5 << 30)), "it is over the limit of 1 MB for a policy file"),
        (os.mkfifo, "it is not a regular file"),
        (os.mkdir, "it is not a regular file"),
        (lambda path: path.symlink_to("/dev/zero"), "it is not a regular file"),
        (lambda path: path.symlink_to("gone"), "it is a link to nothing"),
    ],
    ids=["huge", "fifo", "folder", "device", "dangling"],
)
def test_what_is_not_a_small_file_is_refused_without_being_read(files, make, cause):
    files.world.repo.mkdir()
    make(files.repo_file)
    assert (files.load().errors, files.load().usable) == ([f"{files.repo_file}: {cause}."], False)
