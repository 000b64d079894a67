import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from safeexec.policy.compiler import triggers_of
from safeexec.policy.load import failing_examples
from safeexec.policy.rules import command_forms, matches
from safeexec.policy.schema import Rule, compile_selector
from safeexec.policy.shipped import pack_names, shipped
from safeexec.policy.triggers import fires, matches_stars

SHIPPED = [rule for pack in pack_names() for rule in shipped(pack).rules]


def selector(command, **keys):
    return compile_selector(Rule.model_validate({"id": "r", "command": command, **keys}))


def is_triggered(compiled, argv):
    program = argv[0].rpartition("/")[2]
    return fires([trigger for name, trigger in triggers_of(compiled) if matches_stars(program, name)], argv[1:])


CASES = [
    (
        selector("npm publish", unless=["--dry-run"]),
        [
            "/usr/bin/npm publish",
            "npm --unknown value publish",
            "npm --tag=next publish ./pkg",
            "npm publish --dry-run=false",
            "npm publish --dry-run --no-dry-run",
            "npm publish -- --dry-run",
        ],
        ["npm --dry-run publish", "npm run publish", "npm -g install publish", "npm -w publish test", "npmx publish"],
    ),
    (
        selector("git push --force|-f"),
        ["git push -f", "git -C x push origin main --force", "git push -uf origin", "git push --forc"],
        ["git push --force-with-lease", "git commit -m 'push --force'", "git -C push fetch -f", "git push -- -f"],
    ),
    (
        selector("git commit --no-verify|-n"),
        ["git commit -nm x", "git commit -m x --no-verify", "git commit -an"],
        ["git commit -m --no-verify", "git commit -mnote", "git commit -am '-n is wrong'", "git log -n 1 commit"],
    ),
    (selector("rm -rf"), ["rm -fr x", "rm -r x -f", "rm -vrf x"], ["rm -r x", "rm -- -rf"]),
    (
        selector("kubectl --context prod apply"),
        ["kubectl apply -f x --context prod", "kubectl --context=prod apply"],
        ["kubectl --context dev apply -f prod", "kubectl --context prod get pods"],
    ),
    (
        selector("helm upgrade", **{"with": ["prod*"]}),
        ["helm upgrade x -n production", "helm --namespace=prod upgrade x", "helm upgrade x -nprod"],
        ["helm upgrade x -n staging", "helm upgrade x --description 'prod later'"],
    ),
    (
        selector("npm publish", unless=["--tag beta|next"]),
        ["npm publish --tag latest", "npm publish beta", "npm publish -h x"],
        ["npm publish --tag beta", "npm --tag=next publish", "npm publish -h"],
    ),
    (
        selector("helm upgrade", **{"with": ["--kube-context prod"]}),
        ["helm --kube-context prod upgrade x"],
        ["helm --kube-context dev upgrade prod"],
    ),
    (selector("make deploy"), ["make -j4 clean deploy", "make ENV=prod deploy"], ["make -C deploy test", "make"]),
    (selector("./scripts/deploy.sh"), ["scripts/deploy.sh", "deploy.sh --help"], ["deploy.sh.bak"]),
    (selector("terraform destroy"), ["terraform destroy"], ["terraform destroy --help", "terraform -help destroy"]),
    (
        selector("chown", paths=["~", "/srv/*"]),
        ["chown me ..", "chown me /srv//www/", "chown me /home/user/x/.."],
        ["chown me .", "chown me /srv/www/site", "chown me /srv"],
    ),
]


@pytest.mark.parametrize(
    ("compiled", "line", "expected"),
    [
        pytest.param(compiled, line, lines is hits, id=line)
        for compiled, hits, misses in CASES
        for lines in (hits, misses)
        for line in lines
    ],
)
def test_a_rule_matches_its_words_wherever_the_options_stand(compiled, line, expected):
    argv = shlex.split(line)
    assert matches(compiled, argv, "/home/user/project", "/home/user") == expected
    assert not expected or is_triggered(compiled, argv)


@pytest.mark.parametrize("rule", SHIPPED, ids=lambda rule: rule.id)
def test_a_shipped_rule_has_a_reason_an_alternative_and_examples_that_hold(rule):
    assert all((rule.reason, rule.instead, rule.match, rule.no_match))
    assert list(failing_examples(rule)) == []


def test_shipped_ids_are_unique_and_name_their_pack():
    assert len({rule.id for rule in SHIPPED}) == len(SHIPPED)
    assert all(rule.id.startswith(f"{pack}-") for pack in pack_names() for rule in shipped(pack).rules)


def test_the_strict_profile_has_every_pack():
    assert shipped("strict").packs == pack_names()


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.data())
def test_no_step_that_a_rule_matches_slips_past_its_trigger(data):
    rule = data.draw(st.sampled_from(SHIPPED))
    program, *args = command_forms(shlex.split(data.draw(st.sampled_from(rule.match))))[-1]
    others = [word for line in rule.match + rule.no_match for word in shlex.split(line)[1:]]
    for word in data.draw(st.lists(st.sampled_from([*others, "-v", "--x=y", "--", "a b"]), max_size=3)):
        args.insert(data.draw(st.integers(0, len(args))), word)
    compiled, argv = compile_selector(rule), [program, *args]
    assert is_triggered(compiled, argv) or not matches(compiled, argv, "/home/user/project", "/home/user")
