"""Stand in for Apple's ps, on Linux. The first argument is the folder where the real /proc is mounted.

It has some of the options and columns of adv_cmds' ps, and no others: any other is an error, as it is on a Mac.
"""

import os
import sys
import time

_FORKED_WITHOUT_EXEC, _EXITING, _P_EXEC = 0x40, 0x4, 0x4000
_COMMAND_WIDTH = 16
_ALIASES = {"stat": "state", "flags": "f", "command": "args"}
_COLUMNS = ("pid", "ppid", "pgid", "tpgid", "state", "f", "lstart", "comm", "args")


def read(path):
    with open(path, "rb") as file:
        return os.fsdecode(file.read())


def visible(text):
    """Escape control characters as strvis does, with VIS_TAB, VIS_NL and VIS_NOSLASH."""
    escapes = {code: f"^{chr(code ^ 64)}" for code in (*range(32), 127)}
    return text.translate(escapes | {9: "\\011", 10: "\\012"})


def describe(folder, booted, with_environment):
    head, _, tail = read(f"{folder}/stat").rpartition(")")
    pid, _, name = head.partition(" (")
    fields = tail.split()
    state, flags = fields[0].replace("D", "U").replace("t", "T"), int(fields[6])
    argv = ["<defunct>"] if state == "Z" else read(f"{folder}/cmdline").split("\0")[:-1] or [f"({name})"]
    environment = []
    if with_environment and os.access(f"{folder}/environ", os.R_OK):
        environment = read(f"{folder}/environ").split("\0")[:-1]
    return {
        "pid": pid,
        "ppid": fields[1],
        "pgid": fields[2],
        "tpgid": str(max(int(fields[5]), 0)),
        "state": state + "E" * bool(flags & _EXITING and state != "Z") + "s" * (fields[3] == pid),
        "f": f"{0 if flags & _FORKED_WITHOUT_EXEC else _P_EXEC:x}",
        "lstart": time.ctime(booted + int(fields[19]) // os.sysconf("SC_CLK_TCK")),
        "comm": visible(argv[0]),
        "args": visible(" ".join(argv + environment)),
    }


def parse(args):
    """Return the flags, the pids, and each column's name and heading."""
    flags, pids, columns, words = "", [], [], iter(args)
    for word in words:
        if word == "-p":
            pids += next(words).split(",")
        elif word == "-o":
            for column in next(words).split(","):
                name, equals, heading = column.partition("=")
                if _ALIASES.get(name, name) not in _COLUMNS:
                    sys.exit(f"ps: {name}: keyword not found")
                columns.append((_ALIASES.get(name, name), heading if equals else name.upper()))
        elif word.startswith("-") and set(word[1:]) <= set("AEw"):
            flags += word[1:]
        else:
            sys.exit(f"ps: illegal option -- {word.lstrip('-')}")
    return flags, pids, columns


def main(proc, *args):
    flags, pids, columns = parse(args)
    booted = int(read(f"{proc}/stat").partition("\nbtime ")[2].split()[0])
    if any(heading for _, heading in columns):
        print(*(heading for _, heading in columns))
    shown = 0
    for pid in filter(str.isdigit, os.listdir(proc) if "A" in flags else pids):
        try:
            values = describe(f"{proc}/{pid}", booted, "E" in flags)
        except (OSError, IndexError):
            continue
        # Only the last column is never cut short.
        cells = [values[name][: _COMMAND_WIDTH if name in ("comm", "args") else None] for name, _ in columns[:-1]]
        last = values[columns[-1][0]]
        sys.stdout.buffer.write(os.fsencode(" ".join([*(cell.rjust(5) for cell in cells), last]) + "\n"))
        shown += 1
    return 0 if shown else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
