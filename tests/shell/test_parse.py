import os
import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from safeexec.errors import SafeexecError
from safeexec.shell.parser import LONGEST_LINE, ParsedStep, parse_steps
from tests.world import IS_BASH_3


@pytest.fixture
def steps(tmp_path):
    for name in ("a.py", "b c.py", ".hidden.py", "sub/d.txt", "sub/deep/e.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    return lambda line: parse_steps(line, str(tmp_path), {"HOME": "/home/me", "TWO": "1 2"})


def removals(steps):
    """Each `rm`, with a ? after one that is unknown."""
    return [" ".join(step.argv[1:]) + "?" * step.unknown for step in steps if step.argv[0] == "rm"]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("rm a; rm b && rm c || rm d | rm e & rm f", "a b c d e f"),
        ("rm $(rm a) `rm b` <(rm c)", ["a", "b", "c", "$(rm a) `rm b` <(rm c)?"]),
        ('echo `rm a` `rm b` "${x:-$(rm c)}" $((1 + $(rm d)))', "a b c d"),
        ('[[ $(rm a) ]] && [ -f "$(rm b)" ]; x=$(rm c)', "a b c"),
        ("if rm a; then rm b; elif rm c; then rm d; else rm e; fi", "a b c d e"),
        ("case $(rm a) in x) rm b;; *) rm c;; esac; while rm d; do rm e; done", "a b c d e"),
        ("for x in a {b,c}; do rm $x; done", "a b c"),
        ("for x in $(ls); do rm $x; done; for ((i=0; i<2; i++)); do rm $i; done", "$x? $i?"),
        ("x=a; ls | while read x; do rm $x; done; rm $x", "$x? a"),
        ("x=a; if true; then x=b; fi; rm $x", "$x?"),
        ('f() { local x=$1; rm "$x"; }; g() { rm no; }; x=c; f a; f b; rm $x', "a b c"),
        ("f() { rm a; f; }; f", "a"),
        ("bash -c 'rm a'; sh -ec \"rm \\$1\" _ b; eval 'rm' c; bash -o pipefail -lc 'rm d'", "a b c d"),
        ("x=a; export y=b; bash -c 'rm $x; rm $y'", "$x? b"),
        ("bash -c \"rm '$UNSET'; rm b\"", "$UNSET? b"),
        ("bash <<EOF\nrm a\nEOF\ncat <<'EOF' | sh\nrm b\nEOF\necho 'rm c' | bash; sh <<< 'rm d'", "a b c d"),
        ("cat <<EOF\nrm no\n  $(rm a) `rm b`\nEOF\ncat <<'EOF'\n$(rm no)\nEOF", "a b"),
        ("cat <<A <<B; rm a\nrm no\nA\nrm no\nB\nrm b", "a b"),
        ("git commit -m \"$(cat <<'EOF'\nit's (done)\nrm no)\nEOF\n)\" && rm a", "a"),
        ("echo 'rm no' \"; rm no\" # rm no\ngit commit -m 'rm no'; bash -n -c 'rm no'; command -v rm", ""),
        ("sudo -u me env A=1 timeout -s KILL 5 nice -n 1 nohup command rm a; exec rm b", "a b"),
        ("time { rm a; }; time (rm b); time rm c; ! rm d", "a b c d"),
        ("ls | xargs -n 1 rm a; ls | xargs -I % rm %.o; find . -exec rm {} + -exec rm b \\;", "a? %.o? {}? b"),
        ("find . -exec sh -c 'rm \"$1\"' _ {} \\;", "{}?"),
        ("docker exec box rm a", "a?"),
        ("trap 'rm b' EXIT; rm a", "a b"),
        ("cat > new.sh <<'EOF'\nrm $1\nEOF\nbash new.sh a", "a"),
        ("a | b | c\nrm a | e && f\n\\rm b\nx=1 >f\nrm c <> f", "a b c"),
        ("rm 2>/dev/null a; true && rm >f b", "a b"),
        ('café; ls\r\n[ a \\< b -a $$ ] && rm a; set b; for x do rm ${x#"${x%b}"}; done', "a b"),
        ("x= y=a\nfor z in $y\ndo rm $z; done; x=$(rm b) 2>/dev/null && rm c", "a b c"),
        pytest.param("cat <<EOF\n" + "| a | b |\n" * 2000 + "EOF\nls | rm a", "a", id="a long table"),
        ("rm caf\udce9; rm é", "caf\udce9 é"),
        ("rm {1..99999999}", "{1..99999999}?"),
    ],
)
def test_steps_come_in_order_from_wherever_they_run(steps, line, expected):
    assert removals(steps(line)) == (expected.split() if isinstance(expected, str) else expected)


@pytest.mark.parametrize(
    "words",
    [
        r"""'a b' "c $TWO" $TWO d\ e '' "" $'f\tg\x41' "\$x \a" a\#b""",
        "~ ~/x '~' a~ {a,b}{1..3} {a} {} {08..10} {c..a} x{,y} {a,{b,c}}d '{a,b}'",
        "*.py .*.py '*'.py */ sub/*/*.txt none* [ab].py [!a]* ?.py [[:alpha:]].py",
        '$x "$x" ${x%.*} ${x##*/} ${none:-d} ${x:+e} $empty "$empty" a$x/b$x.c a\\\nb',
        '"${list[@]}" ${list[1]} "${list[*]}" "$@" $2 $glob "$glob" $ a$ == b',
    ],
)
def test_words_expand_as_in_bash(steps, empty_world, tmp_path, words):
    if IS_BASH_3:  # It does not pad a sequence with zeros.
        words = words.replace("{08..10}", "{8..10}")
    line = f"x=d/f.tar.gz empty= glob='*.py'; list=(a 'b c'); set -- 'p q' r; printf '%s\\0' {words}"
    parsed = steps(line)[-1]
    printed = empty_world.sh(line, cwd=tmp_path, env={"HOME": "/home/me", "TWO": "1 2"})
    assert (parsed.argv[2:], parsed.unknown) == (printed.split("\0")[:-1], False)


@pytest.mark.parametrize(
    ("line", "folder"),
    [
        ("cd sub && cd deep; rm x", "sub/deep"),
        ("(cd sub); cd sub | cat; cd sub & echo $(cd sub); bash -c 'cd sub'; rm x", "."),
        ("{ cd sub; } >/dev/null; rm x", "sub"),
        ("pushd sub; pushd deep; popd; rm x", "sub"),
        ("cd sub; cd deep; cd -; rm x", "sub"),
        ("env -C sub rm x", "sub"),
        ("builtin cd sub || exit 1; rm x", "sub"),
        ("cd sub || true; rm x", "sub"),
        ("f() { cd sub; }; f; rm x", "sub"),
        ("mkdir new; cd new; rm x", "new"),
        ("cd missing; rm x", "."),
        ("cd missing && rm x", "missing"),
        ("cd missing && { ls; rm x; }", "missing"),
        ("if cd missing; then ls; rm x; fi", "missing"),
        ("cd missing || exit; rm x", "missing"),
        ("set -e; cd missing; rm x", "missing"),
        ("cd missing || cd sub; rm x", "sub"),
        ('cd "$(mktemp -d)"; rm x', None),
        ("if true; then cd sub; fi; rm x", None),
    ],
)
def test_the_directory_is_followed(steps, tmp_path, line, folder):
    last = steps(line)[-1]
    assert (None if last.unknown else os.path.relpath(last.cwd, tmp_path)) == folder


def test_a_step_has_its_environment_targets_and_input(steps, tmp_path):
    found = steps("export A=1; B=2; C=$B tool x >out 2>|err >>log 2>&1 &>/dev/null <<-EOF\n\t$A\n\tEOF\nnext <<< hi")
    assert found[1:] == [
        ParsedStep(["tool", "x"], str(tmp_path), {"A": "1", "C": "2"}, False, ["out", "err"], "1\n"),
        ParsedStep(["next"], str(tmp_path), {"A": "1"}, False, [], "hi\n"),
    ]


def test_a_redirection_belongs_to_its_own_step(steps):
    found = steps("a && b > x | c > y; > z; { d; } > w")
    assert [(*step.argv, *step.overwrites) for step in found] == [
        ("a",),
        ("b", "x"),
        ("c", "y"),
        (":", "z"),
        (":", "w"),
        ("d",),
    ]


def test_small_shell_scripts_are_followed(steps, tmp_path):
    (tmp_path / "one.sh").write_text('#!/usr/bin/env bash\nrm "$1"\n./one.sh again\n')
    (tmp_path / "vars").write_text("x=c\n")
    (tmp_path / "tool.py").write_text("#!/usr/bin/env python\nrm no\n")
    assert removals(steps("./one.sh a; sh one.sh b; ./tool.py; . ./vars; rm $x")) == ["a", "b", "c"]


def test_a_script_that_cannot_be_followed_is_unknown(steps, tmp_path):
    os.mkfifo(tmp_path / "fifo")
    (tmp_path / "broken").write_text("if then (")
    (tmp_path / "large").write_text("rm a\n" * 20_000)
    assert [step.unknown for step in steps("sh fifo; sh broken; sh large; sh missing")] == [True] * 4


def test_nothing_is_run(steps, tmp_path):
    steps("touch made; echo $(touch made) > made")
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        *((line, "syntax error") for line in ("echo 'open", "if true; then", "a &&", "echo $(a", "a )", "fi", "| a")),
        ("bash -c " + shlex.quote("echo ("), "syntax error"),
        ("a" * (LONGEST_LINE + 1), "longer than"),
        ("( " * 5000 + "a" + " )" * 5000, "levels deep"),
        ("echo " + "$(a " * 500 + ")" * 500, "levels deep|expands to more"),
        ("sudo " * 5000 + "a", "levels deep"),
        ("for a in {1..100}; do for b in {1..100}; do c; done; done", "steps"),
        ("a=aaaa;" + "a=$a$a;" * 60, "expands to more"),
        ("a|" * 10_000, "outside here-documents"),
        ("a=(" * 10_000, "more parts"),
        ("a\0b", "NUL"),
    ],
    ids=lambda value: repr(value[:30]),
)
def test_bad_input_names_its_cause(steps, line, cause):
    with pytest.raises(SafeexecError, match=cause):
        steps(line)


PIECES = [*"'\"\\#(){};&|<>!$`\n *~[]=", "$(", "${", "$'", "<<E\n", "\nE\n", "x=", "$x", "a ", "cd ", "eval ", "sh -c "]
PIECES += ["if a; then ", "; fi", "for x in a; do ", "; done", "case a in a) ", ";; esac", "f() ", "env ", "\udcff"]


@settings(max_examples=500, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=10).map("".join))
def test_any_text_gives_steps_or_a_readable_error(line):
    try:
        assert all(step.argv for step in parse_steps(line, "/nowhere", {}))
    except SafeexecError as error:
        assert "syntax error" in str(error)
