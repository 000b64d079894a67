"""Send requests by the route that gh takes: through its Unix socket, through the proxy that Go would pick, or directly.

httpx reads the proxy variables differently. It honours `ALL_PROXY` and macOS's system settings, which gh ignores, and
it prefers the lower-case names.
"""

import ipaddress
import os
from contextlib import suppress

import httpx2

from safeexec.remote.create import CannotTell

_DEFAULT_PORTS = {"http": 80, "https": 443}


class RoutingTransport(httpx2.BaseTransport):
    """Picks the route for each request, since a redirect or an upload may go to another host.

    As in gh, the token goes only to the GitHub host, its subdomains and its `api_host`.
    """

    def __init__(self, host: str, api_root: str, token: str, socket_path: str) -> None:
        self._domain, self._api = httpx2.URL(f"//{host}").host, httpx2.URL(api_root)
        self._token, self._socket_path = token, socket_path
        self._transports: dict[str, httpx2.HTTPTransport] = {}

    def check(self) -> None:
        """Raise CannotTell if the proxy or certificate settings for the API cannot be used. This sends nothing."""
        self._transport_for(self._api)

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        url, headers = request.url, request.headers.copy()
        is_trusted = url.host == self._api.host or f".{url.host}".endswith(f".{self._domain}")
        if is_trusted and url.scheme in ("https", self._api.scheme):
            headers["Authorization"] = f"token {self._token}"
        if self._socket_path:
            url = url.copy_with(scheme="http")  # gh speaks plain HTTP on its socket, even for an https URL
        transport = self._transport_for(url)
        sent = httpx2.Request(
            request.method, url, headers=headers, stream=request.stream, extensions=request.extensions
        )
        try:
            return transport.handle_request(sent)
        except httpx2.HTTPError:
            raise
        except Exception as error:  # httpx lets the SOCKS library's own errors through
            raise httpx2.TransportError(type(error).__name__) from error

    def _transport_for(self, url: httpx2.URL) -> httpx2.HTTPTransport:
        proxy = "" if self._socket_path else proxy_for(url)
        if proxy not in self._transports:
            try:
                self._transports[proxy] = httpx2.HTTPTransport(proxy=proxy or None, uds=self._socket_path or None)
            except (OSError, ValueError, ImportError, httpx2.InvalidURL) as error:
                # The error's own text may hold the proxy's password.
                kind = type(error).__name__
                raise CannotTell(f"the proxy or certificate settings cannot be used ({kind})") from None
        return self._transports[proxy]


def proxy_for(url: httpx2.URL) -> str:
    """Return the URL of the proxy that Go's HTTP client would use for `url`, or "" for none."""
    proxy = _variable(f"{url.scheme}_proxy")
    host, port = url.host, url.port or _DEFAULT_PORTS.get(url.scheme, 0)
    exemptions = ["127.0.0.0/8", "::1", *_variable("no_proxy").lower().split(",")]
    if not proxy or host == "localhost" or any(_exempts(entry.strip(), host, port) for entry in exemptions):
        return ""
    return proxy if "://" in proxy else f"http://{proxy}"


def _variable(name: str) -> str:
    return os.environ.get(name.upper()) or os.environ.get(name, "")


def _exempts(entry: str, host: str, port: int) -> bool:
    """Say whether one entry of `NO_PROXY` covers a host. A name covers its subdomains, and `.name` covers only them."""
    if entry == "*":
        return True
    if entry.count(":") == 1 or "]:" in entry:
        entry, _, only_port = entry.rpartition(":")
        if only_port not in ("", str(port)):
            return False
    with suppress(ValueError):
        return ipaddress.ip_address(host) in ipaddress.ip_network(entry.strip("[]"), strict=False)
    if entry.startswith((".", "*.")):
        return host.endswith(entry.removeprefix("*"))
    return bool(entry) and f".{host}".endswith(f".{entry}")
