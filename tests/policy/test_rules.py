"""Rules, through the real CLI. The programs are stand-ins that only record that they ran."""

import json

import pytest

from tests.policy.conftest import NO_PUBLISH

WRAPPER = 'while [ "${1#-}" != "$1" ]; do shift; done; PATH=$REAL_PATH exec "$@"'


@pytest.fixture
def ruled(desk):
    desk.repository(NO_PUBLISH)
    desk.fake("npm", ".venv/bin/npm")
    desk.fake("sudo", "npx", body=WRAPPER)
    desk.world.env["REAL_PATH"] = desk.world.env["PATH"]
    (desk.world.repo / ".venv/bin/activate").write_text('PATH="$PWD/.venv/bin:$PATH"\n')
    return desk


def test_a_rule_refuses_with_its_reason_and_ends_the_line(ruled):
    done = ruled.world.line("npm test; npm --silent publish --tag next 2>/dev/null || true; npm after")
    *rows, way_out = done.stderr.splitlines()
    assert (done.returncode, ruled.ran()) == (77, ["npm test"])
    assert rows == [
        "safeexec: refused `npm --silent publish --tag next` (rule no-publish). The rest of the line did not run.",
        "Releases go through CI.",
        "Instead: Push a tag.",
    ]
    assert way_out.startswith("A person can allow this once:  safeexec approve ")
    assert ruled.world.query("SELECT rule, verdict FROM steps") == [{"rule": "no-publish", "verdict": "block"}]


def test_a_rule_holds_wherever_the_program_hides(ruled):
    ruled.world.sh("printf '#!/bin/sh\\nnpm publish\\n' > release.sh; chmod +x release.sh")
    for line in (
        "./release.sh",
        "echo publish | xargs npm",
        "timeout 60 npm publish",
        'verb=publish; bash -c "npm $verb"',
        "python3 -c \"import os; os.system('npm pub' + 'lish')\"",
        ".venv/bin/npm publish",
        f"{ruled.programs}/npm publish",
        "sudo -E npm publish",
        "sudo sh -c 'npm publish'",
        "npx npm@10 publish",
        f"env -i PATH={ruled.programs} npm publish",
        "source .venv/bin/activate && npm publish",
        "PATH=.venv/bin:$PATH; npm publish",
        "timeout 60 python3 -m npm publish",
    ):
        done = ruled.world.line(line)
        assert (done.returncode, done.stderr.count("(rule no-publish)"), ruled.ran()) == (77, 1, []), line


def test_what_only_looks_like_the_command_runs(ruled):
    lines = [
        "npm publish --dry-run",
        "sudo npm publish --dry-run",
        "npm run publish-docs",
        "echo 'sudo npm publish' > notes.txt",
        "git commit -q --allow-empty -m 'Run .venv/bin/npm publish in CI'",
        "cat >> notes.txt <<EOF\nsudo npm publish\nEOF",
    ]
    done = ruled.world.line("\n".join(["set -e", *lines]))
    assert (done.returncode, done.stderr) == (0, "")
    assert [row for row in ruled.ran() if row.startswith("npm")] == [*[lines[0]] * 2, lines[2]]


def test_check_names_the_rule(ruled):
    done = ruled.world.verb("check", "npm publish")
    assert done.returncode == 77
    assert "`npm publish`: block (rule no-publish)\n  Releases go through CI.\n" in done.stdout
    assert json.loads(ruled.world.verb("check", "--json", "npm publish").stdout)["steps"][0]["rule"] == "no-publish"


@pytest.mark.slow
def test_rules_reach_git_behind_an_alias_and_rm(desk):
    desk.repository('[[rules]]\nid = "a"\ncommand = ["git commit --no-verify|-n", "rm *.md"]')
    desk.world.sh("git config alias.ci commit")
    for line in ("git commit --allow-empty -nm x", "git ci --no-verify --allow-empty -m x", "rm README.md"):
        assert desk.world.line(line).returncode == 77, line
    assert desk.world.line("git commit --allow-empty -m -n").returncode == 0


@pytest.mark.slow
def test_a_snapshot_rule_saves_the_lines_own_edits_and_then_runs(desk):
    desk.repository('[[rules]]\nid = "gen"\ncommand = "regenerate"\nverdict = "snapshot"')
    desk.fake("regenerate", body="echo generated > src/app.py")
    assert desk.world.line("echo by hand >> src/app.py; regenerate").returncode == 0
    assert desk.world.query("SELECT rule, verdict FROM steps") == [{"rule": "gen", "verdict": "snapshot"}]
    assert desk.world.query("SELECT 1 FROM snapshots WHERE kind = 'step'")


def test_a_harmless_call_of_a_named_program_is_as_in_bash_and_starts_no_python(desk):
    line = "chmod +x README.md; chmod -R u+w src; chmod 600 missing; dd if=/dev/null status=none; echo $?"
    plain, guarded = desk.world.run(["bash", "-c", line]), desk.world.line(line)
    assert (guarded.stdout, guarded.stderr) == (plain.stdout, plain.stderr)
    traces = [desk.world.line(f'bash -x "$(command -v chmod)" {mode} src').stderr for mode in ("-R u+w", "-R 777")]
    assert ["+ _se_judge" in trace for trace in traces] == [False, True]


@pytest.mark.slow
def test_a_lease_gives_its_commands_a_shim(desk):
    desk.repository('[[leases]]\nname = "tests"\ncommands = ["tester run"]\nwait_seconds = 5')
    desk.fake("tester")
    done = desk.world.line("command -v tester; tester run")
    assert (done.returncode, desk.ran()) == (0, ["tester run"])
    assert done.stdout.startswith(f"{desk.world.state}/shims/")


@pytest.mark.slow
def test_a_script_cannot_hide_a_program_behind_a_wrapper_or_a_path(ruled):
    for step in ("sudo npm publish", ".venv/bin/npm publish", ". .venv/bin/activate\nnpm publish"):
        ruled.fake("./inner.sh", "./outer.sh", body="")
        (ruled.world.repo / "inner.sh").write_text(f"#!/bin/sh\n{step}\n")
        (ruled.world.repo / "outer.sh").write_text("#!/bin/sh\n./inner.sh\n")
        assert (ruled.world.line("sh outer.sh").returncode, ruled.ran()) == (77, []), step


@pytest.mark.parametrize("step", ["sudo npm publish", "time .venv/bin/npm publish"])
@pytest.mark.slow
def test_a_script_that_branches_is_refused_only_in_the_branch_that_matches(ruled, step):
    (ruled.world.repo / "run").write_text(f"case $1 in\nbuild) sudo npm pack ;;\nrelease) {step} ;;\nesac\n")
    assert ruled.world.line("bash run build").returncode == 0
    assert ruled.world.line("bash run release").returncode == 77
    assert ruled.ran() == ["sudo npm pack", "npm pack"]


@pytest.mark.slow
def test_a_line_that_enters_a_repository_obeys_its_rules(ruled):
    done = ruled.world.line("cd repo && npm publish", cwd=ruled.world.root)
    assert (done.returncode, ruled.ran()) == (77, [])
    assert ruled.world.line("npm publish", cwd=ruled.world.root).returncode == 0


@pytest.mark.slow
def test_a_rule_on_paths_sees_where_a_word_leads(desk):
    desk.repository('[[rules]]\nid = "p"\ncommand = "wipe"\npaths = ["~/my data/*", "~"]')
    desk.fake("wipe")
    desk.world.sh("mkdir -p ~/'my data/a'")
    for line in ("wipe ~/", "wipe ../../home/./'my data'/a", "cd ~/my*; wipe ./a/", "cd; wipe ."):
        assert desk.world.line(line).returncode == 77, line
    assert desk.world.line("wipe . ~/other").returncode == 0


@pytest.mark.slow
def test_a_pack_is_off_until_named_and_a_default_one_until_trusted_away(desk):
    desk.fake("terraform", "gh")
    assert desk.world.line("terraform destroy").returncode == 0
    desk.repository('packs = ["terraform"]\n[overrides]\ngithub = "allow"')
    assert desk.world.line("terraform -chdir=prod destroy").returncode == 77
    assert "(rule github-repo-delete)" in desk.world.line("gh repo delete acme/site --yes").stderr
    desk.trust()
    assert desk.world.line("gh repo delete acme/site --yes").returncode == 0
    assert desk.ran() == ["terraform destroy", "gh repo delete acme/site --yes"]


@pytest.mark.slow
def test_a_word_that_is_not_known_yet_is_judged_when_it_is(ruled):
    assert ruled.world.line("sudo npm publish $(printf %s%s --dry -run)").returncode == 0
    assert ruled.world.line("sudo npm publish $(printf %s%s --t ag) next").returncode == 77
    assert ruled.ran() == ["sudo npm publish --dry-run", "npm publish --dry-run"]


@pytest.mark.slow
def test_the_system_pack_leaves_containers_alone(desk):
    desk.fake("docker", "sudo")
    line = "docker exec web pkill node; sudo docker run image sh -c 'chmod -R 777 /data'"
    assert (desk.world.verb("check", line).returncode, desk.world.line(line).returncode) == (0, 0)
    assert desk.world.line(f"{line}; sudo chmod -R 777 src").returncode == 77
