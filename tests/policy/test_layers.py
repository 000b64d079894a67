import shutil

import pytest

from safeexec.policy.trust import store_trusted

RULE = '[[rules]]\nid = "r"\ncommand = "{}"\nverdict = "{}"\n'


def trust(files):
    store_trusted(str(files.world.repo / ".git"), files.repo_file.read_bytes())


def verdicts(policy, program):
    return {selector["id"]: selector.get("verdict") for selector in policy.selectors(program)}


def test_the_users_policy_sets_anything_at_once(files):
    files.user('notify = "true"\n[effects]\nrevert = "allow"\n[limits]\nfile_mb = 1\n[files]\ndisposable = ["out/"]')
    policy = files.load()
    assert (policy.effects["revert"], policy.effects["clean"], policy.limits["file_mb"]) == ("allow", "block", 1)
    assert (policy.files["disposable"][0], policy.files["disposable"][-1]) == ("node_modules/", "out/")
    assert (policy.notify, policy.waiting) == ("true", "")


TIGHTENINGS = {
    '[effects]\ndelete = "block"': lambda policy: policy.effects["delete"] == "block",
    '[files]\nprotected = ["db/"]': lambda policy: "db/" in policy.files["protected"],
    '[files]\ndisposable = ["!vendor/"]': lambda policy: policy.files["disposable"][-1] == "!vendor/",
    "[limits]\nstore_days = 99": lambda policy: policy.limits["store_days"] == 99,
    "[approvals]\nminutes = 1": lambda policy: policy.approvals["minutes"] == 1,
    '[log]\nredact = ["acme_\\\\w+"]': lambda policy: policy.log["redact"] == [r"acme_\w+"],
    'packs = ["terraform"]': lambda policy: "terraform-destroy" in verdicts(policy, "tofu"),
    'profile = "strict"': lambda policy: policy.effects["abort"] == "block" and verdicts(policy, "helm"),
    '[overrides]\ngithub-repo-delete = "forbid"': lambda policy: "forbid" in verdicts(policy, "gh").values(),
    RULE.format("make deploy", "block"): lambda policy: verdicts(policy, "make") == {"r": "block"},
}
LOOSENINGS = {
    '[effects]\nrevert = "snapshot"': lambda policy: policy.effects["revert"] == "snapshot",
    '[files]\ndisposable = ["out/"]': lambda policy: "out/" in policy.files["disposable"],
    '[files]\nprotected = ["!db/"]': lambda policy: "!db/" in policy.files["protected"],
    "[limits]\nfile_mb = 1": lambda policy: policy.limits["file_mb"] == 1,
    "[remote]\nsettle_seconds = 1": lambda policy: policy.remote["settle_seconds"] == 1,
    "[log]\nkeep_days = 1": lambda policy: policy.log["keep_days"] == 1,
    "[approvals]\nminutes = 999": lambda policy: policy.approvals["minutes"] == 999,
    'profile = "relaxed"': lambda policy: policy.effects["clean"] == "snapshot",
    '[overrides]\nsystem = "allow"': lambda policy: not verdicts(policy, "pkill"),
    '[[rules]]\nid = "system-dd-device"\ncommand = "other"': lambda policy: not verdicts(policy, "dd"),
    '[[creates]]\nid = "c"\ncommand = "deploy"\ncheck = "true"': lambda policy: verdicts(policy, "deploy"),
}


@pytest.mark.parametrize("text", TIGHTENINGS)
def test_a_repository_tightens_at_once(files, text):
    assert not TIGHTENINGS[text](files.load())
    files.repository(text)
    assert TIGHTENINGS[text](files.load())
    assert files.load().waiting == ""


@pytest.mark.parametrize("text", LOOSENINGS)
def test_what_loosens_waits_for_trust(files, text):
    files.repository(text)
    assert not LOOSENINGS[text](files.load())
    assert files.load().waiting
    trust(files)
    assert LOOSENINGS[text](files.load())
    assert files.load().waiting == ""


@pytest.mark.parametrize("text", TIGHTENINGS | LOOSENINGS)
def test_the_trusted_copy_outlives_the_file(files, text):
    files.repository(text)
    trust(files)
    for change in (lambda: files.repository("# emptied"), files.repo_file.unlink):
        change()
        assert (TIGHTENINGS | LOOSENINGS)[text](files.load())


def test_a_repository_does_not_loosen_what_the_user_tightened(files):
    files.user('[effects]\ndelete = "forbid"\n[files]\ndisposable = ["!vendor/"]')
    files.repository('[effects]\ndelete = "block"\n[files]\ndisposable = ["vendor/"]')
    policy = files.load()
    assert (policy.effects["delete"], policy.files["disposable"][-1], bool(policy.waiting)) == (
        "forbid",
        "!vendor/",
        True,
    )


def test_an_edit_tightens_a_trusted_rule_but_does_not_narrow_it(files):
    files.repository(RULE.format("npm publish", "block"))
    trust(files)
    files.repository(RULE.format("npm publish", "forbid"))
    assert verdicts(files.load(), "npm") == {"r": "forbid"}
    files.repository(RULE.format("pnpm publish", "block"))
    assert (verdicts(files.load(), "npm"), verdicts(files.load(), "pnpm")) == ({"r": "block"}, {"r": "block"})


def test_a_trusted_override_holds_beside_its_own_pack(files):
    files.repository('packs = ["docker"]\n[overrides]\ndocker-prune = "allow"')
    trust(files)
    in_force = verdicts(files.load(), "docker")
    assert ("docker-volume-delete" in in_force, "docker-prune" in in_force) == (True, False)


@pytest.mark.parametrize("layer", ["user", "repository"])
def test_a_broken_file_leaves_its_last_good_version_in_force(files, layer):
    write = getattr(files, layer)
    write('[effects]\ndelete = "forbid"')
    files.load()
    write('[effects]\ndelete = "allow"\noops')
    shutil.rmtree(files.world.state / "cache")
    policy = files.load()
    assert (policy.effects["delete"], policy.usable, len(policy.errors)) == ("forbid", True, 1)


@pytest.mark.parametrize("layer", ["user", "repository"])
def test_a_file_that_was_never_good_leaves_no_usable_policy(files, layer):
    getattr(files, layer)('[effects]\nrevert = "allow"\noops')
    assert (files.load().usable, files.load().effects["revert"]) == (False, "block")


def test_the_trusted_copy_is_a_good_version(files):
    files.repository('[effects]\ndelete = "forbid"')
    trust(files)
    files.repository("oops")
    assert (files.load().usable, files.load().effects["delete"]) == (True, "forbid")


def test_the_policy_loads_without_a_state_home(files, monkeypatch):
    files.repository('[effects]\ndelete = "block"')
    monkeypatch.setenv("SAFEEXEC_HOME", "/dev/null/state")
    assert files.load().effects["delete"] == "block"


def test_a_damaged_compiled_copy_is_made_again(files):
    files.repository('[effects]\ndelete = "block"')
    files.load()
    for compiled in (files.world.state / "cache").glob("policy-*"):
        compiled.write_bytes(compiled.read_bytes()[:100])
    assert files.load().effects["delete"] == "block"
