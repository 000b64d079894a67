from safeexec.system import processes

DIRTY = "echo 'work = 1' >> src/app.py"


def alive(pid):
    found = processes.process(pid)
    return bool(found) and found.state != "Z"
