import time

from safeexec.proxy import ancestry

DIRTY = "echo 'work = 1' >> src/app.py"


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return value


def alive(pid):
    found = ancestry.process(pid)
    return bool(found) and found.state != "Z"
