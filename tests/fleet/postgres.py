"""A real PostgreSQL server on loopback, and an install of safeexec that has its driver."""

import glob
import os
import pwd
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from tests import installed
from tests.world import need

PASSWORD = "s3cret-Zq81@pw"
WRITTEN_PASSWORD = PASSWORD.replace("@", "%40")


class Postgres:
    """A throwaway server with a password. PostgreSQL refuses to run as root, so root runs it as `nobody`."""

    def __init__(self, durable=False):
        debian = sorted(glob.glob("/usr/lib/postgresql/*/bin/initdb"))
        self.programs = Path(debian[-1] if debian else need("initdb")).resolve().parent
        self.folder, self.durable = Path(tempfile.mkdtemp(prefix="safeexec-postgres-")), durable
        self.account = {}
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            self.account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]

    def __enter__(self):
        (self.folder / "password").write_text(PASSWORD)
        (self.folder / "password").chmod(0o644)
        self._run("initdb", "-N", "-U", "agents", "-A", "scram-sha-256", "--pwfile", "password", "-E", "UTF8")
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    @property
    def is_running(self):
        return (self.folder / "data/postmaster.pid").exists()

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k '' -c fsync={'on' if self.durable else 'off'}"
        if not self.is_running:
            self._run("pg_ctl", "start", "-w", "-l", "log", "-o", options)

    def stop(self):
        """Stop as a crash does, so that the next start must recover."""
        if self.is_running:
            self._run("pg_ctl", "stop", "-w", "-m", "immediate")

    def url(self, name):
        return f"postgresql://agents:{WRITTEN_PASSWORD}@127.0.0.1:{self.port}/{name}"

    def new_database(self):
        name = f"fleet_{secrets.token_hex(4)}"
        query(self.url("postgres"), f"CREATE DATABASE {name}")
        return self.url(name)

    def _run(self, program, *args):
        env = {"PGDATA": str(self.folder / "data"), "LC_ALL": "C", "PATH": os.defpath}
        argv = [self.programs / program, *args]
        done = subprocess.run(argv, cwd=self.folder, env=env, capture_output=True, text=True, **self.account)
        assert done.returncode == 0, done.stdout + done.stderr


def query(url, sql):
    import psycopg

    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(sql)
        return cursor.fetchall() if cursor.description else []


def install_with_driver(prefix):
    """Copy the bare install, and add what the `postgres` extra brings. Returns its `safeexec`."""
    site = installed.install_copy(prefix).parent
    for library in Path(sys.prefix, installed.SITE_PACKAGES).glob("psycopg*"):
        (site / library.name).symlink_to(library)
    return str(prefix / "bin/safeexec")
