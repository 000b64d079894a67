"""Read what gh's error text says about a write. Every failure exits 1, so the text is all there is."""

import re

# Nothing left this machine.
_NEVER_CONNECTED = re.compile(r"error connecting to |dial tcp|proxyconnect |x509: |TLS handshake |unsupported protocol")
_UNCLEAR = re.compile(
    r"""
    (HTTP|status\ code:)\ (5\d\d|408|499)
    | \b(Get|Head|Post|Put|Patch|Delete)\ "?https?://      # how Go reports any failure in transit
    | (:|unexpected)\ EOF\b | unexpected\ end\ of\ JSON | invalid\ character\ .*\ looking\ for
    | (read|write)\ tcp | connection\ reset | broken\ pipe | stream\ error | http2: | tls:
    | deadline\ exceeded | context\ canceled | timed\ out\ waiting
    | (GraphQL|Message|gh):\ (?i:something\ went\ wrong|.*internal\ (server\ )?error|time\w*\ ?out|.*\ timed\ out)
    """,
    re.VERBOSE,
)
_BEFORE_WRITING = re.compile(
    r"(tag_name|same tag name|pull request( for branch .*)?) already exists"
    r"|^could not add label: '.*' not found|^unknown (shorthand )?flag: ",
    re.MULTILINE,
)
_SHUT_OUT = re.compile(
    r"(HTTP|status code:) 40[14]|Could not resolve to|no pull requests found|gh auth login|GH_TOKEN|not found"
)


def sounds_unclear(errors: str) -> bool:
    """Say whether the write may have reached GitHub with no verdict coming back."""
    return any(_UNCLEAR.search(line) and not _NEVER_CONNECTED.search(line) for line in errors.splitlines())


def sounds_preempted(errors: str) -> bool:
    """Say whether gh was stopped by its own arguments, or by an object that was there before."""
    return bool(_BEFORE_WRITING.search(errors))


def sounds_shut_out(errors: str) -> bool:
    """Say whether gh reports that the token is no good or that the target does not exist."""
    return bool(_SHUT_OUT.search(errors))
