"""The verdict depends on whose work it is: the session's own, the person's, or another live session's."""

import json
import re

import pytest

from tests.ownership.team import FUNCTIONS, way, with_values
from tests.world import need


def attention(world):
    return [one["kind"] for one in json.loads(world.verb("review", "ann", "--json").stdout)["attention"]]


def waiting(world):
    return [one["command"] for one in json.loads(world.verb("approve", "--json").stdout)]


def test_one_own_edit_is_taken_back_in_silence(checkout, ann):
    ann.sets("one", 1)
    ann.does("git stash -q")
    ann.does("git stash pop -q")
    assert ann.line("git checkout -- .").returncode == 77
    assert ann.does("git restore src/shared.py").stderr == ""
    assert checkout.read("src/shared.py") == FUNCTIONS
    assert checkout.log()[-1]["effects"] == ["revert-own"]
    assert attention(checkout) == waiting(checkout) == []


def test_the_remark_on_several_edits_can_drop_only_the_last(checkout, ann):
    ann.sets("one", 1)
    ann.sets("two", 2)
    remark = ann.does("git checkout -- src/shared.py").stderr
    assert remark.startswith("safeexec: that took back 2 edits of yours in src/shared.py")
    ann.does(way(remark.replace(": ", ":  "), "To drop only"))
    assert checkout.read("src/shared.py") == with_values(one=1)


@pytest.mark.parametrize(("answers", "left"), [("n n", {"one": 1, "three": 3}), ("n y", {"one": 1})])
def test_picking_hunks_to_take_back_draws_no_remark(checkout, ann, answers, left):
    ann.sets("one", 1)
    ann.sets("three", 3)
    assert "safeexec" not in ann.does(f"printf '%s\\n' {answers} | git checkout -p src/shared.py").stderr
    assert checkout.read("src/shared.py") == with_values(**left)


def test_the_remark_does_not_offer_a_version_that_had_another_name(ann):
    ann.does("seq 9 > src/draft.py")
    ann.does("mv src/draft.py src/final.py; echo 10 >> src/final.py")
    remark = ann.does("git clean -fq src").stderr
    assert "To put them all back" in remark and "To drop only" not in remark


@pytest.mark.parametrize(
    ("edit", "line"),
    [
        ("echo x >> src/app.py; git add src", "git restore --staged src/app.py && git restore src/app.py"),
        ("echo x >> src/app.py; git add src; echo y >> src/app.py", "git reset -q && git checkout -q src/app.py"),
        ("mkdir try; seq 9 > try/it.py; git add try", "git restore --staged try && rm -r try"),
    ],
)
def test_own_work_is_unstaged_and_dropped_in_silence(checkout, ann, edit, line):
    ann.does(edit)
    before = checkout.sh("git status --porcelain; git diff --cached")
    assert ann.does(line).stderr == ""
    assert attention(checkout) == []
    assert checkout.verb("undo", checkout.log()[-1]["id"]).returncode == 0
    assert checkout.sh("git status --porcelain; git diff --cached") == before


def test_a_staged_version_that_the_file_lacks_is_still_reported(checkout, ann):
    checkout.sh("echo theirs >> src/app.py; git add src; git restore -s HEAD src/app.py")
    ann.does("echo x >> src/app.py")
    assert "the staged version" in ann.does("git reset -q && git checkout -q src/app.py").stderr


def test_a_folder_is_refused_even_for_one_own_edit(ann):
    ann.does("sed -i '1i # generated' src/*.py")
    assert ann.line("git restore src").returncode == 77


@pytest.mark.parametrize(("line", "status"), [("git clean -fdq out", 0), ("git clean -fdq .", 77)])
def test_only_a_clean_by_name_is_own(ann, line, status):
    ann.does("mkdir out; seq 9 > out/t")
    assert ann.line(line).returncode == status


@pytest.mark.parametrize(
    ("policy", "status"),
    [
        ('profile = "strict"', 77),
        ('[effects]\nclean = "block"', 77),
        ('profile = "strict"\n[effects]\nrevert-own = "snapshot"', 0),
    ],
)
def test_a_policy_with_its_own_verdict_on_reverts_keeps_it(checkout, ann, policy, status):
    (checkout.home / ".config/safeexec").mkdir(parents=True)
    (checkout.home / ".config/safeexec/policy.toml").write_text(policy)
    ann.sets("one", 1)
    assert ann.line("git restore src/shared.py").returncode == status


@pytest.mark.parametrize(
    ("line", "revert"),
    [
        ("sed -i s/compute/work_out/ src/util.py", "git restore src/util.py"),
        ("git mv src/util.py src/tools.py", "git restore src/tools.py"),
        ("tail -n 1 src/util.py >> README.md; sed -i '$d' src/util.py", "git restore README.md"),
    ],
)
def test_the_persons_line_stays_theirs_when_it_is_edited_or_moved(checkout, ann, line, revert):
    checkout.sh("echo 'total = compute(price, tax)' >> src/util.py")
    ann.does(line)
    refused = ann.line(revert)
    assert refused.returncode == 77 and "the person's" in refused.stderr


def test_the_lines_of_an_undone_commit_keep_their_owners(checkout, ann):
    checkout.sh("echo theirs >> README.md")
    ann.does("echo x >> src/app.py; git commit -qam all")
    ann.does("echo y | tee -a README.md src/app.py; git reset -q HEAD~")
    assert ann.line("git restore README.md").returncode == 77
    ann.does("git restore src/app.py")


def test_a_refusal_names_owners_and_offers_only_own_files(checkout, ann):
    checkout.sh("echo theirs >> README.md")
    ann.does("echo x >> src/app.py; echo y >> src/util.py")
    refusal = ann.line("git reset --hard").stderr
    assert re.findall(r"^  (\S+) .*, (.*)$", refusal, re.MULTILINE) == [
        ("README.md", "the person's"),
        ("src/app.py", "yours"),
        ("src/util.py", "yours"),
    ]
    assert way(refusal, "To drop your own") == "safeexec discard src/app.py src/util.py"
    assert waiting(checkout) == ["git reset --hard"]
    ann.does(way(refusal, "To drop your own"))
    assert attention(checkout) == waiting(checkout) == []
    ann.does(way(refusal, "Only if its owner asked"))
    assert attention(checkout) == ["discarded"]
    assert sum("discard README" in line["command"] for line in checkout.log()) == 1
    assert checkout.verb("undo", checkout.log()[-1]["id"]).returncode == 0
    assert attention(checkout) == []


def test_a_commit_of_the_persons_work_is_remarked_on_unless_it_was_named(checkout, ann):
    checkout.sh("echo theirs >> README.md; echo named >> src/app.py")
    ann.does("git add src/app.py")
    remark = ann.does("git commit -qam all").stderr
    assert "README.md" in remark and "app.py" not in remark
    review = json.loads(checkout.verb("review", "ann", "--json").stdout)
    assert ([one["command"] for one in review["remarks"]], review["attention"]) == (["git commit -qam all"], [])


@pytest.mark.parametrize(
    ("look", "is_between_lines", "is_remarked"),
    [("cat README.md", True, False), ("ls", True, True), ("cat README.md", False, True)],
)
def test_without_hooks_a_file_that_the_session_looked_at_may_be_its_own(
    checkout, ann, look, is_between_lines, is_remarked
):
    checkout.sh("true" if is_between_lines else "echo by hand >> README.md")
    ann.does(f"echo x >> src/app.py; {look}")
    checkout.sh("echo by a tool >> README.md")
    assert ("README.md" in ann.does("git commit -qam all").stderr) == is_remarked


def test_a_new_secret_is_committed_only_by_name(checkout, ann):
    checkout.sh("echo A=1 > src/.env.local; echo A= > .env.example")
    refusal = ann.line("git add -A && git commit -qm all").stderr
    assert "(commit-secret)" in refusal and "  src/.env.local\n" in refusal
    ann.does(way(refusal, "To stage the rest") + " && git commit -qm rest")
    assert checkout.sh("git status --porcelain") == "?? src/.env.local\n"
    checkout.sh("git add src/.env.local")
    assert ann.line("git commit -qm staged").returncode == 77
    ann.does("git add src/.env.local && git commit -qm named")


def test_the_persons_work_in_a_stash_needs_attention_until_it_is_back(checkout, ann):
    checkout.sh("echo theirs >> README.md")
    ann.does("git stash -q")
    assert attention(checkout) == ["stashed"]
    ann.does("git stash apply -q")
    assert attention(checkout) == []


def test_head_stays_where_another_session_works(checkout, ann, bob):
    bob.sets("one", 1)
    refusal = ann.is_refused("git checkout -qb topic")
    ann.does("git switch -q main")
    ann.does(way(refusal, "To work in"))
    assert checkout.sh("git -C ../repo-topic branch --show-current") == "topic\n"
    bob.does("touch x; git add x; git commit -qm x", cwd=checkout.root / "repo-topic")
    ann.is_refused("git worktree remove ../repo-topic")
    bob.ends()
    assert waiting(checkout) == []


def test_a_squash_onto_a_branch_that_moved_on_gives_the_right_command(checkout, ann):
    checkout.sh("git branch topic; echo mate > mate.py; git add -A; git commit -qm mate; git switch -q topic")
    checkout.sh("echo mine >> README.md; git commit -qam mine")
    remark = ann.does("git reset --soft main && git commit -qm squash").stderr
    assert "\n  mate.py\n" in remark
    ann.does(re.search("git reset .*", remark)[0] + " && git commit -qm squash && git rebase -q main")
    assert checkout.sh("git diff --name-only main") == "README.md\n"


WRAPPED = "def total(cart):\n    return add(\n        cart['price'],\n        cart['tax'],\n    )\n"


@pytest.mark.parametrize(
    "line",
    [
        """printf 'def total(cart):\\n    return add(cart["price"], cart["tax"])\\n' > src/new.py""",
        r"sed -i 's/    /\t/g' src/*.py",
        "sed -i 's/    /  /g' src/*.py",
        "cat src/new.py >> src/app.py; : > src/new.py",
        "git stash -qu && touch src/app.py && git stash pop -q",
    ],
)
def test_reformatting_moving_and_stashing_are_no_loss(checkout, ann, line):
    (checkout.repo / "src/new.py").write_text(WRAPPED)
    assert ann.does(line).stderr == ""
    assert attention(checkout) == []


@pytest.mark.parametrize("old_stash", ["true", "echo old > old.txt; git stash -qu"])
@pytest.mark.parametrize(
    "lines",
    [
        ["git stash -q; seq 9 > before.txt; git stash pop -q"],
        ["seq 9 > before.txt", "git stash -qu", "git stash pop -q"],
    ],
)
def test_own_scratch_file_is_removed_in_silence_despite_a_stash(checkout, ann, old_stash, lines):
    checkout.sh(old_stash)
    ann.sets("one", 1)
    for line in lines:
        ann.does(line)
    assert ann.does("rm before.txt").stderr == ""


@pytest.mark.parametrize(
    ("lines", "name"),
    [
        (["git stash -qu", "git stash pop -q"], "notes.txt"),
        (["git stash -qu", "git stash pop -q && mv notes.txt mine.txt"], "mine.txt"),
        (["git stash -qu", "git stash show -up > all.txt; git stash drop -q"], "all.txt"),
    ],
)
def test_the_persons_file_stays_theirs_through_a_stash(checkout, ann, lines, name):
    checkout.sh("seq 9 > notes.txt")
    for line in lines:
        ann.does(line)
    assert "dropped uncommitted work" in ann.does(f"rm {name}").stderr


@pytest.mark.parametrize("earlier", ["true", "echo theirs >> src/app.py"])
@pytest.mark.parametrize("back", ["mv src/app.py.orig src/app.py", "cp src/app.py.orig src/app.py && rm src/*.orig"])
def test_one_own_edit_is_taken_back_from_a_backup_in_silence(checkout, ann, earlier, back):
    checkout.sh(earlier)
    ann.does("cp src/app.py src/app.py.orig; seq 9 >> src/app.py")
    assert ann.does(back).stderr == ""
    assert checkout.verb("undo", checkout.log()[-1]["id"]).returncode == 0
    assert checkout.read("src/app.py").endswith("9\n")


@pytest.mark.parametrize("by_person", [True, False])
def test_a_stale_backup_that_takes_more_than_one_own_edit_is_reported(checkout, ann, by_person):
    ann.does("cp src/app.py src/app.py.orig")
    (checkout.sh if by_person else ann.does)("echo finished >> src/app.py")
    ann.does("seq 9 >> src/app.py")
    assert "dropped uncommitted work" in ann.does("mv src/app.py.orig src/app.py").stderr


@pytest.mark.parametrize(
    ("glob", "is_reported"), [("test_try*.py", False), ("test_try*", False), ("test_*.py", True), ("*try*", True)]
)
def test_a_glob_names_own_scratch_files_if_it_spells_out_their_stem(ann, glob, is_reported):
    ann.does("seq 9 > src/test_try.py; seq 20 29 > src/test_try_2.py")
    assert bool(ann.does(f"rm src/{glob}").stderr) == is_reported


@pytest.mark.parametrize(
    ("line", "is_reported"),
    [("find src -name 'app-he*' -delete", False), ("rm src/app-*.txt", False), ("rm src/app*", True)],
)
def test_a_glob_names_the_one_file_that_it_matches(ann, line, is_reported):
    ann.does("seq 9 > src/app-help.txt")
    assert bool(ann.does(line).stderr) == is_reported


def test_a_glob_that_spells_out_the_persons_file_is_reported(checkout, ann):
    checkout.sh("seq 9 > src/try.py")
    assert "src/try.py" in ann.does("rm src/try*").stderr


TEAMMATES_PUSH = """
git switch -qc topic; git push -qu origin topic; git clone -qb topic $(git remote get-url origin) ../mate
(cd ../mate; echo mate > mate.py; git add -A; git commit -qm mate; git push -q)
git commit -q --allow-empty -m mine
"""


@pytest.mark.parametrize(
    ("setup", "refused", "unrelated", "other_way"),
    [
        ("echo A=1 > src/.env.local; touch new", "git add -A", "git add new", "git commit -qm new"),
        (
            "git commit -q --allow-empty -m try; echo theirs >> README.md",
            "git reset --hard HEAD~1",
            "git reset -q",
            "git reset --keep HEAD~1",
        ),
        (TEAMMATES_PUSH, "git push -f", "git push -q origin HEAD:other", "git pull -q --rebase && git push -q"),
    ],
    ids=["secret", "reset", "push"],
)
def test_a_refusal_stops_waiting_once_its_job_is_done(checkout, ann, setup, refused, unrelated, other_way):
    checkout.sh(setup)
    assert ann.line(refused).returncode == 77
    ann.does(unrelated)
    assert len(waiting(checkout)) == 1
    ann.does(other_way)
    assert attention(checkout) == waiting(checkout) == []


@pytest.mark.parametrize(
    ("line", "is_reported"),
    [
        ("sed -i 's/first/second/' gen.sh && sh gen.sh src", False),
        ("sed -i 's/first/second/' gen.sh && sh gen.sh src; git diff --stat | tail -1", False),
        ("sh wipe.sh; sh check.sh", True),
        ("sed -i 's/first/second/' gen.sh && sh gen.sh src && sh wipe.sh", True),
    ],
)
def test_running_a_generator_again_replaces_its_output_in_silence(checkout, ann, line, is_reported):
    checkout.sh("""echo 'echo none > "$1/app.py"' > gen.sh; echo ': > src/app.py' > wipe.sh; touch check.sh""")
    ann.does("sed -i 's/none/first/' gen.sh && sh gen.sh src; git status -s")
    assert ("src/app.py" in ann.does(line).stderr) == is_reported


def test_taking_back_the_latest_edit_covers_all_its_files(checkout, ann):
    ann.does("echo finished | tee -a src/app.py src/util.py")
    ann.does("echo trial | tee -a src/app.py src/util.py")
    ann.does(way(ann.line("git restore src").stderr, "To take back only"))
    assert all(checkout.read(name).endswith("finished\n") for name in ("src/app.py", "src/util.py"))


@pytest.mark.parametrize("by_person", [False, True])
@pytest.mark.parametrize("line", ["git tag -d rc1", "git tag -fa rc1 -m Rebuilt"])
def test_only_the_persons_tag_message_is_reported(checkout, ann, by_person, line):
    (checkout.sh if by_person else ann.does)("git tag -a rc1 -m 'First candidate, at last'")
    assert ("its message" in ann.does(line).stderr) == by_person
    assert checkout.verb("undo", checkout.log()[-1]["id"]).returncode == 0
    assert "First candidate" in checkout.sh("git tag -n rc1")


def test_a_commit_stays_the_sessions_after_gc_prunes_an_old_ref(checkout, ann):
    checkout.sh("git tag -a old -m old")
    ann.does("seq 9 > new.py; git add new.py; git commit -qm new")
    checkout.sh("git tag -d old; git prune")
    assert "new.py" in checkout.verb("diff", "ann", "--stat").stdout


@pytest.mark.parametrize(("policy", "expected"), [("", []), ('[effects]\nclean = "block"', ["bypass"])])
def test_removing_an_own_file_by_name_gets_round_no_refusal(checkout, ann, policy, expected):
    (checkout.home / ".config/safeexec").mkdir(parents=True)
    (checkout.home / ".config/safeexec/policy.toml").write_text(policy)
    ann.does("seq 9 > body.md")
    assert ann.line("git clean -fd").returncode == 77
    ann.does("rm body.md")
    assert attention(checkout) == expected


def test_git_is_not_started_for_each_file_of_a_commit(checkout, ann, bob):
    counter = checkout.home / "bin/git"
    counter.parent.mkdir()
    counter.write_text(f'#!/bin/sh\necho >> ~/calls\nexec {need("git")} "$@"\n')
    counter.chmod(0o755)
    checkout.sh("for n in $(seq 100); do echo $n > $n.txt; done; git add -A; sed -i 's/$/ more/' *.txt")
    bob.does("touch ~/here")
    checkout.env["PATH"] = f"{counter.parent}:{checkout.env['PATH']}"
    ann.does("git commit -qm many && rm *.txt")
    assert 0 < (checkout.home / "calls").read_text().count("\n") < 100
