"""Work out the HTTP requests that a call of curl would make."""

import hashlib
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import SplitResult, quote_plus, urlsplit

from safeexec.shell.argv import Option, Options, parse

# Every option that takes a value, and the switches that matter here.
_SPEC = """
    abstract-unix-socket= alt-svc= aws-sigv4= cacert= capath= E|cert= cert-type= ciphers= K|config= connect-timeout=
    connect-to= C|continue-at= b|cookie= c|cookie-jar= create-file-mode= crlfile= curves= d|data= data-ascii=
    data-binary= data-raw= data-urlencode= delegation= dns-interface= dns-ipv4-addr= dns-ipv6-addr= dns-servers=
    doh-url= D|dump-header= ech= egd-file= engine= etag-compare= etag-save= expect100-timeout= F|form= form-string=
    ftp-account= ftp-alternative-to-user= ftp-method= P|ftp-port= ftp-ssl-ccc-mode= happy-eyeballs-timeout-ms=
    haproxy-clientip= H|header= hostpubmd5= hostpubsha256= hsts= interface= ip-tos= ipfs-gateway= json= keepalive-cnt=
    keepalive-time= key= key-type= knownhosts= krb= libcurl= limit-rate= local-port= login-options= mail-auth=
    mail-from= mail-rcpt= max-filesize= max-redirs= m|max-time= netrc-file= noproxy= oauth2-bearer= o|output=
    output-dir= parallel-max= parallel-max-host= pass= pinnedpubkey= preproxy= proto= proto-default= proto-redir=
    x|proxy= proxy-cacert= proxy-capath= proxy-cert= proxy-cert-type= proxy-ciphers= proxy-crlfile= proxy-header=
    proxy-key= proxy-key-type= proxy-pass= proxy-pinnedpubkey= proxy-service-name= proxy-tls13-ciphers=
    proxy-tlsauthtype= proxy-tlspassword= proxy-tlsuser= U|proxy-user= proxy1.0= pubkey= Q|quote= random-file= r|range=
    rate= e|referer= X|request= request-target= resolve= retry= retry-delay= retry-max-time= sasl-authzid=
    service-name= sigalgs= socks4= socks4a= socks5= socks5-gssapi-service= socks5-hostname= Y|speed-limit=
    y|speed-time= ssl-sessions= stderr= t|telnet-option= tftp-blksize= z|time-cond= tls-max= tls13-ciphers=
    tlsauthtype= tlspassword= tlsuser= trace= trace-ascii= trace-config= unix-socket= upload-flags= T|upload-file= url=
    url-query= u|user= A|user-agent= variable= vlan-priority= w|write-out=
    :|next q|disable f|fail fail-with-body G|get I|head h|help i|show-headers|include L|location M|manual s|silent
    S|show-error v|verbose V|version retry-all-errors netrc socks5-gssapi ssl
"""
_DATA = ("data", "data-ascii", "data-binary", "data-raw", "data-urlencode", "json")
_FORM = ("form", "form-string")
_FILE_IN_FORM = re.compile(r'[^=]*=[@<]"?([^;"]+)')
_CONFIG_ROW = re.compile(r'^[ \t]*([\w.-]+)[ \t=:]*(?:"((?:\\.|[^"\\\n])*)|(\S*))', re.MULTILINE)
_ESCAPES = {"t": "\t", "n": "\n", "r": "\r", "v": "\v"}
_READ_METHODS = ("GET", "HEAD", "OPTIONS", "TRACE", "PROPFIND", "REPORT", "SEARCH", "QUERY")

ReadInput = Callable[[str], bytes | None]


@dataclass(frozen=True)
class CurlRequest:
    """One request. `read_input` returns the bytes of a file that curl would read, and leaves them for curl."""

    url: str
    options: Options
    read_input: ReadInput

    @property
    def method(self) -> str:
        options = self.options
        if given := options.text("request"):
            return given.upper()
        if options.has("upload-file"):
            return "PUT"
        return "POST" if options.has(*_FORM) or (options.has(*_DATA) and not options.on("get")) else "GET"

    @cached_property
    def address(self) -> SplitResult:
        """The URL's parts, without its user and password. They are empty if it is malformed."""
        url = self.url if "://" in self.url else f"{self.options.text('proto-default') or 'http'}://{self.url}"
        try:
            parts = urlsplit(url)
        except ValueError:
            return urlsplit("")
        return parts._replace(netloc=parts.netloc.rpartition("@")[2].lower())

    @cached_property
    def headers(self) -> dict[str, str]:
        """The headers that the caller gave, by their names in lower case."""
        rows = []
        for text in self.options.values("header"):
            rows += os.fsdecode(self.read_input(text[1:]) or b"").splitlines() if text.startswith("@") else [text]
        return {name.strip().lower(): value.strip() for name, _, value in (row.partition(":") for row in rows)}

    @cached_property
    def body(self) -> bytes | None:
        """The body, or None for a form, an upload or a file that cannot be read."""
        if self.options.has(*_FORM, "upload-file"):
            return None
        body = b""
        for option in self.options.all(*_DATA):
            if (part := self._data(option)) is None:
                return None
            body += b"&" * (bool(body) and option.name != "json") + part
        return body

    @property
    def may_write(self) -> bool:
        """Say whether the method and the scheme are those of a write."""
        is_http = self.address.scheme in ("http", "https")
        is_upload = self.options.has("upload-file") and self.address.scheme not in ("", "file")
        return self.method not in _READ_METHODS if is_http else is_upload

    def content(self) -> list[str]:
        """Return what tells this request's body from another's: its digest, or else its options and their files'."""
        if self.body is not None:
            return [hashlib.sha256(self.body).hexdigest()]
        texts = [option.text for option in self.options.all(*_DATA, *_FORM, "upload-file")]
        paths = [match[1] for text in texts if (match := _FILE_IN_FORM.match(text))]
        paths += [text.removeprefix("@") for text in texts]
        return texts + [_file_digest(path) for path in paths if os.path.isfile(path) and os.access(path, os.R_OK)]

    def _data(self, option: Option) -> bytes | None:
        text = option.text
        if option.name == "data-urlencode":
            name, mark, rest = text.partition("=" if "=" in text else "@")
            name, data = (name, self.read_input(rest) if mark == "@" else os.fsencode(rest)) if mark else ("", None)
            data = data if mark else os.fsencode(text)
            return None if data is None else os.fsencode(f"{name}=" * bool(name) + quote_plus(data))
        if option.name == "data-raw" or not text.startswith("@"):
            return os.fsencode(text)
        data = self.read_input(text[1:])
        return data.translate(None, b"\r\n\0") if data and option.name in ("data", "data-ascii") else data


def read_requests(args: list[str], read_input: ReadInput) -> list[CurlRequest]:
    """Return a request for each URL, in order. There are none if curl would only print its help or a usage error."""
    requests, args = [], _with_configs(args, read_input)
    while args:
        options = parse(_SPEC, args, stop_after="next")
        if options.invalid or options.on("help", "manual", "version"):
            return []
        end = options.all("next")[0].index if options.has("next") else len(args)
        options, args = parse(_SPEC, args[:end]), args[end + 1 :]
        requests += [CurlRequest(url, options, read_input) for url in (*options.values("url"), *options.operands)]
    return requests


def _with_configs(args: list[str], read_input: ReadInput) -> list[str]:
    """Return the arguments after those in the files that `--config` names."""
    words = []
    for path in parse(_SPEC, args).values("config"):
        for name, quoted, plain in _CONFIG_ROW.findall(os.fsdecode(read_input(path) or b"")):
            value = re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), quoted) or plain
            words += [name if name.startswith("-") else f"--{name}", *[value] * bool(value)]
    return words + args


def _file_digest(path: str) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
