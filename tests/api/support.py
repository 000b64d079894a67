from safeexec.proxy import ancestry

DIRTY = "echo 'work = 1' >> src/app.py"


def alive(pid):
    found = ancestry.process(pid)
    return bool(found) and found.state != "Z"
