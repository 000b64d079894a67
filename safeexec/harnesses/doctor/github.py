"""Check that creates can be recovered with the user's gh, its settings and their proxy. Nothing reaches GitHub."""

import os
from collections.abc import Iterator

import httpx2

from safeexec.harnesses.doctor.findings import FAIL, OK, Finding
from safeexec.harnesses.doctor.installation import reinstall_remedy
from safeexec.harnesses.doctor.probe import Probe
from safeexec.remote.create import CannotTell
from safeexec.remote.github import config
from safeexec.remote.github.transport import RoutingTransport


def check_gh_settings() -> Iterator[Finding]:
    try:
        config.check_settings()
    except config.UnreadableSettings as error:
        yield Finding("gh", FAIL, str(error), "Mend that file, or move it away and run: gh auth login")
        return
    yield Finding("gh", OK, "its settings can be read")
    socket_path = config.unix_socket()
    if socket_path and not os.path.exists(socket_path):
        remedy = "Start the program that serves it, or run: gh config set http_unix_socket ''"
        yield Finding("gh", FAIL, f"its http_unix_socket, {socket_path}, does not exist", remedy)
    for host in sorted(config.usable_hosts()):
        yield _check_route(host, socket_path)


def _check_route(host: str, socket_path: str) -> Finding:
    """Prepare the connection that would check a create on `host`, without opening it."""
    try:
        RoutingTransport(host, config.api_root(host, config.api_host(host)), "", socket_path).check()
    except httpx2.InvalidURL:
        remedy = "Correct GH_HOST, or that host in gh's hosts.yml."
        return Finding("gh", FAIL, f"{host}, or its api_host, is not a host name", remedy)
    except CannotTell as error:
        remedy = "Correct HTTPS_PROXY, SSL_CERT_FILE and SSL_CERT_DIR. A SOCKS proxy needs the socksio library."
        return Finding("gh", FAIL, f"no create on {host} can be checked, because {error}", remedy)
    return Finding("gh", OK, f"the proxy and certificate settings for {host} can be used")


def check_create(probe: Probe) -> Finding:
    if problem := probe.create():
        return Finding("gh", FAIL, f"a create on loopback {problem}", reinstall_remedy())
    return Finding("gh", OK, "a create that failed with 502 on loopback was recovered, and made once")
