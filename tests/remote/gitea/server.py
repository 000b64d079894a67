"""A real Gitea on loopback, whose REST API follows GitHub's."""

import http.client
import json
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.world import need

USER = "o"
_SETTINGS = """RUN_MODE = prod
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://github.localhost/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
PATH = {folder}/gitea.db
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[log]
LEVEL = Warn
"""


class Gitea:
    def __init__(self, port, token):
        self.port, self.token = port, token

    def exchange(self, method, path, body=None, headers=None):
        """Return the status, headers and body of Gitea's response."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            connection.request(method, path, body, headers or {})
            response = connection.getresponse()
            return response.status, response.getheaders(), response.read()
        finally:
            connection.close()

    def api(self, path, **sent):
        """GET a path of the API, or POST the given fields to it, with no fault."""
        headers = {"Authorization": f"token {self.token}", "Content-Type": "application/json"}
        method, body = ("POST", json.dumps(sent)) if sent else ("GET", None)
        status, _, reply = self.exchange(method, f"/api/v1/{path}", body, headers)
        assert status < 300, reply
        return json.loads(reply)

    def is_up(self):
        with suppress(OSError):
            return self.exchange("GET", "/api/healthz")[0] == 200
        return False


@contextmanager
def running_gitea():
    """Yield a new Gitea with one user. It refuses to run as root, so root runs it as `nobody`."""
    program = need("gitea")
    with tempfile.TemporaryDirectory() as folder:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        Path(folder, "app.ini").write_text(_SETTINGS.format(folder=folder, port=port))
        options = {"cwd": folder, "env": {"HOME": folder, "PATH": os.environ["PATH"]}, "stdin": subprocess.DEVNULL}
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            program = shutil.copy(program, folder)  # it may lie in a folder that only root can enter
            for path in (folder, f"{folder}/app.ini"):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
            options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        gitea = [program, "-c", f"{folder}/app.ini"]

        def run(words):
            done = subprocess.run([*gitea, *words.split()], capture_output=True, text=True, **options)
            assert done.returncode == 0, done.stdout + done.stderr
            return done.stdout.strip()

        run("migrate")
        run(
            f"admin user create --username {USER} --random-password --email o@example.test --must-change-password=false"
        )
        server = Gitea(port, run(f"admin user generate-access-token --username {USER} --scopes all --raw"))
        log = Path(folder, "output")
        with log.open("w") as output, subprocess.Popen([*gitea, "web"], stdout=output, stderr=output, **options) as web:
            try:
                give_up = time.monotonic() + 120
                while not server.is_up():
                    assert web.poll() is None and time.monotonic() < give_up, log.read_text()
                    time.sleep(0.2)
                yield server
            finally:
                web.kill()
