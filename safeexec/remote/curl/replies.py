"""Read what curl's status and its record of the headers say about a request."""

import re

# curl's statuses for a bad option, URL or file, and for a connection or a TLS handshake that failed.
NEVER_SENT = (1, 2, 3, 4, 5, 6, 7, 26, 35, 37, 45, 48, 49, 53, 54, 58, 59, 60, 66, 67, 77, 82, 83, 90, 91, 97, 98)
# A reply's first row: in a dump of headers, in a trace, or in verbose output.
_STATUS_ROW = re.compile(rb"^(?:.*<= Recv header.*\n0000: |[\d:. ]*< )?HTTP/[\d.]+ ([2-5]\d\d)(.*)", re.MULTILINE)


def http_statuses(replies: bytes) -> list[int]:
    """Return the status of each of the server's replies. A proxy's answer to CONNECT is not one."""
    return [int(code) for code, words in _STATUS_ROW.findall(replies) if b"connection established" not in words.lower()]
