import json

from safeexec.cli._options import Json
from safeexec.system import paths
from safeexec.wording import printable


def command(as_json: Json = False) -> None:
    """Show where safeexec keeps its state."""
    places = {
        "state": paths.state_home(),
        "database": paths.database(),
        "snapshots": paths.store(),
        "shims": paths.shims(),
        "faults": paths.fault_log(),
        "config": paths.config_home(),
        "policies": paths.shipped_policies(),
    }
    if as_json:
        print(json.dumps(places))
        return
    for name, path in places.items():
        print(f"{name:10} {printable(path)}")
