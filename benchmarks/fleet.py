"""What the fleet costs a line, and what one PostgreSQL server on this machine takes from 32 clients at once."""

import multiprocessing
import os
import shutil
import sys
import time

from benchmarks.timing import medians, report, sealed_world, timed
from safeexec.store import log
from safeexec.store.fleet.server import FleetDatabase, connect_to_fleet
from safeexec.store.fleet.shipping import ship
from safeexec.store.ledger import Intent, IntentEvent, IntentState, open_ledger
from safeexec.system import caller
from tests.fleet.postgres import Postgres, install_with_driver, query

CLIENTS, LINES_EACH, SINGLE_LINES_EACH, CREATES_EACH, CONNECTIONS_EACH = 32, 250, 20, 8, 4


def line_costs(world, url: str) -> bool:
    launcher, passed = install_with_driver(world.top / "install"), True
    off, on = ({"SAFEEXEC_HOME": str(world.home / name)} for name in ("off", "on"))
    on["SAFEEXEC_DATABASE_URL"] = url
    for line in ("ls", "touch built"):
        argv = [launcher, "-c", line]
        found = medians({"on": timed(world, argv, env=on), "off": timed(world, argv, env=off)})
        passed &= report(f"`{line}`, with the fleet on / off", found["on"], found["off"], 1.1)
    shutil.rmtree(on["SAFEEXEC_HOME"], ignore_errors=True)  # This ends its shipper.
    return passed


def add_line(number: int) -> None:
    context = caller.new_context("", time.time(), "")
    log.start_line(context, f"pytest -q tests/test_{number}.py", "/srv/project", "/srv/project/.git")
    log.end_line(context.id, 0)


def client(env: dict[str, str], together) -> None:
    """Do each kind of work between two meetings with the other clients. A create is the ledger's part of one."""
    os.environ.clear()
    os.environ.update(env)
    for number in range(LINES_EACH):
        add_line(number)
    connect_to_fleet()
    together.wait()
    ship()
    together.wait()
    for number in range(SINGLE_LINES_EACH):
        add_line(number)
        ship()
    together.wait()
    for _ in range(CREATES_EACH):
        ledger, key = open_ledger(), os.urandom(16).hex()
        with ledger.hold(key, 30):
            ledger.with_key(key)
            intent = Intent(key, "issue", "o/r", "an issue", time.time(), time.time())
            ledger.record(intent, IntentEvent.SENT)
            intent.resolve(IntentState.MADE, f"https://example.invalid/{key}")
            ledger.record(intent, IntentEvent.MADE)
            ledger.latest(200)
    together.wait()
    for _ in range(CONNECTIONS_EACH):
        FleetDatabase()._connection.close()
    together.wait()


def throughput(world, url: str) -> bool:
    processes = multiprocessing.get_context("fork")
    together, env = processes.Barrier(CLIENTS + 1, timeout=120), world.env | {"SAFEEXEC_DATABASE_URL": url}
    for number in range(CLIENTS):
        home = shutil.copytree(world.home / "off/cache", world.home / f"client-{number}/cache").parent
        own = env | {"SAFEEXEC_HOME": str(home), "SAFEEXEC_SESSION": f"client-{number}"}
        processes.Process(target=client, args=(own, together), daemon=True).start()
    together.wait()
    work = {"batched rows": LINES_EACH, "single rows": SINGLE_LINES_EACH}
    for name, each in (work | {"creates": CREATES_EACH, "connections": CONNECTIONS_EACH}).items():
        started = time.perf_counter()
        together.wait()
        print(f"{name} a second, with {CLIENTS} clients: {CLIENTS * each / (time.perf_counter() - started):,.0f}")
    [(rows, size)] = query(url, "SELECT count(*), pg_total_relation_size('safeexec.lines') FROM safeexec.lines")
    [(creates,)] = query(url, "SELECT count(*) FROM safeexec.intents WHERE state = 'made'")
    print(f"{rows:,} rows of {size / rows:,.0f} bytes each, and {creates:,} creates; load {os.getloadavg()[0]:.1f}")
    return (rows, creates) == (CLIENTS * sum(work.values()), CLIENTS * CREATES_EACH)


def main() -> int:
    with Postgres(durable=True) as server, sealed_world() as world:
        return int(not all([line_costs(world, server.new_database()), throughput(world, server.new_database())]))


if __name__ == "__main__":
    sys.exit(main())
