import base64
import random
import sqlite3

import pytest

from safeexec.store.redaction import MOST_CHARACTERS, redact, storable
from tests.harness.client import Client
from tests.remote.agent import Agent
from tests.remote.standin import Fault, StandIn
from tests.review.scenes import WORK
from tests.world import PYTHON, need

# Each stands where its kind does. None can be found in another.
PLANTED = {
    "ghp_" + "a1B2c3D4e5" * 4: "{}",
    "url-pass-71": "https://me:{}@example.invalid/x",
    "header-value-72": "-H 'Authorization: Bearer {}'",
    "option-value-73": "--password {}",
    "assigned-value-74": "API_TOKEN={}",
    "inherited-value-75": "{}",
    "corp-76767676": "{}",
    "Zq8xT2vLm9Rk4YbW7nHc3PdF6sJa5UeG": "{}",
}
WORDS = " ".join(place.format(secret) for secret, place in PLANTED.items())
ENV = {"DEPLOY_SECRET": "inherited-value-75"}
POLICY = """
[log]
redact = ['corp-\\d+']
[[rules]]
id = "no-deploy"
command = "deploy"
verdict = "block"
reason = "No."
[[leases]]
name = "db"
commands = ["migrate"]
"""


def reports(reader, ids=()):
    verbs = [("log",), ("sessions",), ("review", "--since", "1h", "--all"), *(("show", one, "--all") for one in ids)]
    texts = [reader.text(*verb, *json) for verb in verbs for json in ([], ["--json"])]
    return "\n".join([*texts, reader.text("review", "--since", "1h", "--html", "-")])


def state_bytes(world):
    """The database, its WAL, the fault log and all else, but for saved work and copies of policies."""
    left_out = ("snapshots", "handoffs", "cache", "last-good-policies")
    files = [path for path in world.state.rglob("*") if path.is_file()]
    return b"".join(path.read_bytes() for path in files if path.relative_to(world.state).parts[0] not in left_out)


def test_planted_secrets_reach_neither_the_state_home_nor_a_report(reader):
    world = reader.world
    reader.set_policy(POLICY)
    world.sh(f"{WORK}; mkdir ../bin; cp /bin/true ../bin/deploy; cp /bin/true ../bin/migrate")
    world.env |= ENV | {"PATH": f"{world.root}/bin:{world.env['PATH']}"}
    lines = [
        f"echo {WORDS} > notes.txt; migrate {WORDS}",
        f'safeexec job wait $(safeexec job start "true {WORDS}")',
        f"git -c http.extraHeader='Authorization: Bearer header-value-72' checkout -- . # {WORDS}",
        f"deploy {WORDS}",
    ]
    reader.text("log")
    # While a reader stays, the WAL keeps every page that was ever written.
    reading = sqlite3.connect(world.state / "safeexec.db")
    reading.executescript("BEGIN; SELECT * FROM lines")
    ids = [reader.agent(line) for line in lines]
    assert "no-deploy" in reader.last.stderr
    fault = f"from safeexec.store.fault_log import describe_fault; describe_fault(ValueError({WORDS!r}))"
    assert world.run([PYTHON, "-c", fault]).returncode == 0
    assert "[redacted]" in (world.state / "faults.log").read_text()
    assert b"echo [redacted]" in (world.state / "safeexec.db-wal").read_bytes()
    stored = state_bytes(world)
    reading.close()
    shown = reports(reader, ids[3:])
    assert "deploy [redacted] https://me:[redacted]@example.invalid/x" in shown
    assert [secret for secret in PLANTED if secret[:10].encode() in stored or secret[:10] in shown] == []


@pytest.mark.slow
def test_nor_do_those_that_come_through_hooks_verbs_and_gh(reader):
    need("gh")
    world, client = reader.world, Client(reader.world)
    world.sh(WORK)
    world.env |= ENV
    with StandIn("o/r") as hub:
        Agent(world, hub)
        reader.set_policy(POLICY)
        hub.fail_write(Fault.COMMIT_THEN_502)
        reader.agent(f'gh issue create -R o/r -t "{WORDS}" -b "{WORDS}"')
        assert len(hub.issues) == 1
    assert "no-deploy" in client.by_hooks(f"deploy {WORDS}")
    client.by_hooks(f"echo {WORDS} > /dev/null; touch new")
    client.before({"file_path": str(world.repo / ".env"), "content": WORDS}, "Write")
    client.after()
    reader.text("job", "wait", reader.text("job", "start", f"true {WORDS}").strip())
    stored = state_bytes(world) + reports(reader).encode()
    assert [secret for secret in PLANTED if secret[:10].encode() in stored] == []


@pytest.mark.slow
def test_a_hand_off_keeps_secrets_only_in_its_own_files(reader):
    world = reader.world
    reader.set_policy(POLICY)
    world.env |= ENV
    reader.agent("true", session="two")
    (world.root / "change.patch").write_text(f"--- /dev/null\n+++ b/notes.txt\n@@ -0,0 +1 @@\n+{WORDS}\n")
    reader.agent(f'safeexec handoff ../change.patch --to two -m "{WORDS}"')
    handoff = reader.last.stdout.split()[2]
    reader.agent(f"safeexec inbox; safeexec handoff apply {handoff}", session="two")
    assert world.read("notes.txt") == f"{WORDS}\n"
    stored = state_bytes(world) + reports(reader, [reader.latest("two")]).encode()
    assert [secret for secret in PLANTED if secret[:10].encode() in stored] == []


@pytest.mark.slow
def test_what_an_ignored_file_holds_is_in_no_report(reader):
    reader.world.sh("echo 'GREETING=plain words here' > .env; echo 'customer list' > data.db; echo early > late.txt")
    lines = [
        "cp data.db copy.txt; cat .env >> README.md",
        "echo 'REGION=far-away-9' >> .env; echo late.txt >> .gitignore",
        "echo other > data.db; rm .env",
        "safeexec undo",
        "safeexec discard data.db",
    ]
    for line in lines:
        reader.agent(line)
    shown = reports(reader, [line["id"] for line in reader.records("log")])
    assert "+GREETING=[redacted]" in shown
    assert [text for text in ("plain words", "customer list", "far-away", "+early") if text in shown] == []


@pytest.mark.slow
def test_the_middle_of_a_private_key_is_in_no_diff(reader):
    body = "".join(f"{'abcdefgh' * 7}{number}\n" for number in range(12))
    (reader.world.repo / "fixture.txt").write_text(f"-----BEGIN PRIVATE KEY-----\n{body}-----END PRIVATE KEY-----\n")
    shown = reader.text("show", reader.agent("sed -i s/h6/h66/ fixture.txt"), "--all")
    assert "+[redacted]" in shown and "abcdefgh" not in shown


@pytest.mark.parametrize(
    "marked",
    [
        "PASSWORD=«hunter2x»; login me «hunter2x»",
        "echo 'REGION=«far-away»' >> .env",
        'cat > config/.env.local <<EOF\nHOST=«db.internal»\nexport NAME="«a b»"\nDEBUG=true\nEOF',
        "mc alias set s3 host me «wJalrXUtnFEMI/K7MDENG/bPxRfiCY3XaMpL3kEy»",
        "cargo login «short-one»; vault login -method=oidc",
        "kubectl create secret generic db --from-literal=«url=far-away»",
        "git commit -m 'add a --password option, tried with --password «hunter2»'",
        "echo REGION=far-away >> .env.example",
        'echo "Token: ok"; echo "Password: not set"',
        "POSTGRES_PASSWORD=«postgres» psql -U postgres",
        "grep -r AbstractSingletonProxyFactoryBean2Test src/Components/V2/UserProfileCard3D/index",
        "cat /tmp/pytest-of-me/pytest-12/test_A1b2C3_d4E5f60/x 550e8400-e29b-41d4-a716-446655440000",
    ],
)
def test_only_the_marked_parts_go(marked):
    parts = marked.replace("»", "«").split("«")
    expected = "".join("[redacted]" if number % 2 else part for number, part in enumerate(parts))
    assert redact("".join(parts)) == expected


def test_nearly_all_unnamed_random_keys_go():
    chance = random.Random(1)
    keys = [base64.b64encode(chance.randbytes(30)).decode() for _ in range(1000)]
    assert sum(key in redact(f"tool {key}") for key in keys) <= 50


def test_a_secret_is_known_again_where_a_message_cuts_it_short(sealed_process):
    assert storable("git push https://me:s3cret-value@host") == "git push https://me:[redacted]@host"
    assert storable("refused `git push https://me:s3cret-v…`") == "refused `git push https://me:[redacted]…`"


@pytest.mark.parametrize("before", range(MOST_CHARACTERS - 30, MOST_CHARACTERS + 8200, 4100))
@pytest.mark.parametrize("start", ["", "TOKEN=" + "x" * 9000 + " "], ids=["plain", "shrinking"])
def test_cutting_a_long_line_leaves_no_half_of_a_secret(sealed_process, monkeypatch, start, before):
    monkeypatch.setattr("safeexec.store.redaction._remembered", [])
    stored = storable(start.ljust(before) + "https://me:half-a-secret-that-goes-on-and-on@host " + "y" * 1_000_000)
    assert "half-a" not in stored and stored.endswith("more characters]") and len(stored) < MOST_CHARACTERS + 40
