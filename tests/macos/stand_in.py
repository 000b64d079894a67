"""Run a command on Linux with no /proc, and with a ps like Apple's: `python -m tests.macos.stand_in COMMAND...`."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path


def write_ps(path, proc="/proc"):
    """Write a program that behaves as Apple's ps does, and that reads the /proc mounted at `proc`."""
    argv = [sys.executable, "-IS", str(Path(__file__).with_name("ps.py")), str(proc)]
    path.write_text(f'#!/bin/sh\nexec {shlex.join(argv)} "$@"\n')
    path.chmod(0o755)
    return str(path)


def _devices(proc):
    """Return bwrap's options for a /dev whose /dev/fd works without /proc, as it does on macOS."""
    options = ["--tmpfs", "/dev", "--symlink", f"{proc}/self/fd", "/dev/fd"]
    for name in ("null", "zero", "full", "random", "urandom", "tty", "shm"):
        options += ["--dev-bind", f"/dev/{name}", f"/dev/{name}"]
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        options += ["--symlink", f"fd/{number}", f"/dev/{name}"]
    return [*options, "--dev-bind", "/dev/pts", "/dev/pts", "--symlink", "pts/ptmx", "/dev/ptmx"]


def main(command):
    if not shutil.which("bwrap"):
        sys.exit("The stand-in for macOS needs Linux and bwrap, which is in the package bubblewrap.")
    with tempfile.TemporaryDirectory() as folder:
        proc = Path(folder, "proc")
        proc.mkdir()
        ps = write_ps(Path(folder, "ps"), proc)
        # A pid namespace keeps the list of processes short, and ends whatever a test leaves running.
        options = ["--unshare-pid", "--die-with-parent", "--dev-bind", "/", "/", "--proc", proc, "--tmpfs", "/proc"]
        options += ["--ro-bind", ps, os.path.realpath("/bin/ps"), *_devices(proc)]
        return subprocess.run(["bwrap", *options, "--", *command]).returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
