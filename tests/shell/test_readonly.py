import sys

import pytest

from safeexec.shell.readonly import LONGEST_LINE, is_read_only

READS = r"""
ls -la
ls *.py ~/x $HOME "$PWD" {a,b}
git status --short
git log --oneline | head -20
git -C src --no-pager diff HEAD~1 -- *.py
git show stash@{0}:README.md
git diff --stat @{u}..HEAD src/*.py
git log --format='%h %s' -n 5 && git branch -vv && git remote -v
git branch --show-current; git branch -a --contains HEAD; git tag -l 'v*'
git config --get user.name; git config user.email; git stash list; git worktree list; git reflog -10
git grep -n foo
cd src && grep -rn "def main\|x$" . --include=*.py 2>/dev/null | head
cd "$(git rev-parse --show-toplevel)" && pwd
sed -n 1,50p README.md
sed -n '/^def /,/^$/p;10q' src/app.py
cat README.md | sed -e 's/[[:space:]]*$//' -e 's|we|w e|g'
awk -F: 'NR>1 {print $1}' README.md | sort -rn | uniq -c
wc -l < README.md
find . -name '*.py' -not -path './.git/*' | xargs wc -l
find src -type f -exec grep -l x {} +
rg -n --glob '*.py' main src
gh pr view 12 --json title; gh api repos/a/b/pulls --jq '.[].title'
sleep 0; echo "status: $?" >&2
for f in src/*.py; do echo "== $f"; head -3 "$f"; done
if [ -f "$f" ]; then cat "$f"; else echo no; fi
cat README.md | while read -r line; do echo "$line"; done
diff <(git show HEAD:README.md) README.md
(cd src; ls) && { ls; } &>/dev/null || true
LC_ALL=C sort README.md  # sorted; rm x
command -v git; which python; python3 --version; date +%s; env | grep X
printf '%s\n' a b
timeout 5 grep -c $'\t' README.md
echo 'rm -rf . > x' "a; rm x" \> x
""".strip().splitlines()

MAY_WRITE = r"""
rm x
./ls
ls > x
ls >> x
ls &> x
ls >& x
ls 2>x
ls <> x
ls > /dev/null/../x
ls > /dev/stderr
ls >/dev/null$x
ls {PATH}>/dev/null
ls | tee x
ls; rm x
ls & rm x
echo $(rm x)
echo "$(rm x)"
echo `rm x`
echo "`rm x`"
echo a#b; rm x
cat <(rm x)
ls > >(cat)
echo ${x:=y}
echo ${x:-$(rm x)}
echo ${a[x]}
echo $((x))
echo $[x]
((x))
[[ x -eq 1 ]]
[ -v 'a[$(rm x)]' ]
[ $x ]
printf -v PATH x
printf %n PATH
read PATH
for PATH in .; do ls; done
PATH=. ls
PATH=.; ls
'x=1' ls
ls() { rm x; }; ls
!(ls)
$x
l? x
echo $'\'' ; rm x ; echo \'
git diff --output=x
git log --outp x
git diff *
git diff $x
git diff "$x"
git diff {--output=x,}
git diff --{output=x,}
git log -S -- --output=x
git stash list --output=x
git -c core.pager=x log
git grep -Orm x
git branch x
git branch -v x
git branch -D x
git branch --sort --list x
git branch --list --no-list x
git tag x
git config a.b c
git config a.b --get
git config --unset a.b
git stash
git reflog expire --all
git remote add a b
git symbolic-ref HEAD refs/heads/x
git checkout .
gh pr checkout 1
gh issue create
gh api x -f a=b
gh api -XDELETE x
sort -o x y
sort -ro x y
sort --out=x y
sort *
uniq a b
uniq src/*
uniq - b
xxd a b
sed -i s/a/b/ x
sed -ni p x
sed p x -i
sed --in-pl p x
sed -n 'w x' y
sed 's/a/b/w x' y
sed 's/a/b/e' y
sed 's/[/]/p/w x/' y
sed -f script x
sed -n "$x" y
awk '{print > "x"}'
awk 'BEGIN {system("rm x")}'
awk 'BEGIN {"rm x" | getline}'
awk -f script
find . -delete
find . -fprint x
find . -exec rm {} +
find . -exec sort {} +
find . -exec ls {} + -delete
find * -name x
ls | xargs rm
ls | xargs sort
rg --pre rm x
tree -o x
file -C
date -s now
env rm x
command rm x
time rm x
timeout 5 rm x
cat <<EOF
echo 'open
""".strip().splitlines()
MAY_WRITE += ['echo "$\\\n(rm x)"', "ls # \\\nrm x", "ls\nrm x", "echo \0", "(" * 5000, "echo " + "$(echo " * 1000]


@pytest.mark.parametrize("line", [*READS, "", "ls \\\n  -l\npwd"])
def test_everyday_reading_is_proved(line, monkeypatch):
    monkeypatch.setattr("os.environ", {})
    assert is_read_only(line)


@pytest.mark.parametrize("line", MAY_WRITE, ids=lambda line: repr(line[:40]))
def test_what_may_write_is_not(line, monkeypatch):
    monkeypatch.setattr("os.environ", {})
    assert not is_read_only(line)


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("BASH_FUNC_ls%%", "pwd; ls"),
        ("BASH_ENV", "ls"),
        ("RIPGREP_CONFIG_PATH", "rg x"),
        ("GIT_EXTERNAL_DIFF", "git diff"),
    ],
)
def test_the_environment_can_make_a_reader_write(name, line, monkeypatch):
    monkeypatch.setattr("os.environ", {name: "x"})
    assert not is_read_only(line)


def test_a_line_past_the_limit_is_not_read(monkeypatch):
    monkeypatch.setattr("os.environ", {})
    assert is_read_only("ls".ljust(LONGEST_LINE))
    assert not is_read_only("ls".ljust(LONGEST_LINE + 1))


def test_the_start_up_path_imports_nothing_slow(empty_world):
    script = f"import sys; sys.path[:] = {sys.path!r}\n"
    script += "from safeexec.shell import lexer, readonly\n"
    script += "assert all(map(readonly.is_read_only, sys.argv[1:]))\n"
    script += "print(*{'re', 'typing', 'dataclasses', 'tree_sitter'} & set(sys.modules))"
    done = empty_world.run([sys.executable, "-S", "-c", script, *READS])
    assert (done.stdout, done.stderr) == ("\n", "")
