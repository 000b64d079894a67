"""Tell cheaply whether a text may hold a secret, by names, token prefixes and programs. On the start-up path."""

MARK = "[redacted]"

# Each prefix, and the regular expression for what follows it.
TOKEN_SHAPES = {
    ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"): r"\w{16,}",
    ("glpat-", "gldt-", "glrt-", "glptt-", "glsa_", "dckr_pat_", "pypi-AgE", "GOCSPX-", "sntrys_"): r"[\w-]{16,}",
    ("sk-",): r"(?=[\w-]{0,60}[A-Z\d])[\w-]{20,}",
    ("sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_"): r"[A-Za-z\d]{12,}",
    ("xoxa-", "xoxb-", "xoxe-", "xoxp-", "xoxr-", "xoxs-", "xapp-"): r"[A-Za-z\d-]{10,}",
    ("AKIA", "ASIA"): r"[A-Z\d]{16}\b",
    ("AIza",): r"[\w-]{30,}",
    ("ya29.", "hvs.", "hvb."): r"[\w.-]{24,}",
    ("npm_", "hf_", "gsk_", "r8_", "xai-", "pplx-", "ntn_", "lin_api_", "sbp_", "rubygems_"): r"[A-Za-z\d]{30,}",
    ("shpat_", "shpss_", "shpca_", "dop_v1_", "doo_v1_", "dapi"): r"[a-fA-F\d]{32,}",
    ("SG.",): r"[\w-]{16,64}\.[\w-]{16,}",
    ("AGE-SECRET-KEY-",): r"[A-Z\d]{20,}",
    ("eyJ",): r"[\w-]{8,}+\.[\w-]{2,}+\.[\w-]*",
}
_TOKEN_PREFIXES = tuple(prefix for prefixes in TOKEN_SHAPES for prefix in prefixes)
_SHORTEST_TOKEN = 15

# The words that begin a command, and its options whose values are secret though their names do not say so.
PASSWORD_OPTIONS = {
    "curl": ("-u", "-U", "--user", "--proxy-user", "-b", "--oauth2-bearer"),
    "http": ("-a",),
    "https": ("-a",),
    "sshpass": ("-p",),
    "redis-cli": ("-a",),
    "sqlcmd": ("-P",),
    "ssh-keygen": ("-N", "-P"),
    "openssl": ("-k",),
    "zip": ("-P",),
    "unzip": ("-P",),
    "secret set": ("-b", "--body"),
    "secret generic": ("--from-literal",),
    "twine upload": ("-p",),
    "security add-generic-password": ("-w",),
    "security unlock-keychain": ("-p",),
    **dict.fromkeys(["ldapsearch", "ldapadd", "ldapmodify"], ("-w",)),
    **dict.fromkeys(["mongo", "mongosh", "mongodump", "mongorestore", "mongoexport", "mongoimport"], ("-p",)),
    **{f"{tool} login": ("-p",) for tool in ("docker", "podman", "buildah", "skopeo", "registry", "az", "oc", "cf")},
}
_CLUSTERED_FLAGS = "sSfLkivqr"
# With these, a bare -p prompts, and the next word is a database.
ATTACHED_PASSWORD = ("mysql", "mysqldump", "mysqladmin", "mysqlimport", "mariadb", "mariadb-dump", "7z", "7za")
# What is echoed into a command that has one of these words is a secret.
READS_SECRET = ("--password-stdin", "--with-token", "secret set", "secret put", "sudo -S", "chpasswd")
# The word after one of these is a token.
TAKES_TOKEN = ("cargo login", "vault login")
# After one of these come a name and its value, with no `=`.
SETTERS = ("set", "config", "ENV", "setenv", "--global", "--local", "#define")
# With one of these in a text, a name and its value may be a call's arguments, or parts of markup or of a record.
_PAIR_SIGNS = ['("', "('", '(\\"', '( "', "( '", '( \\"', "(\n", "</", "value"]
_PAIR_SIGNS += ("#define ", "requirepass ", "masterauth ")

# Lower-case text of which every other shape holds at least one.
_PHRASES = (
    "private key",
    "bearer ",
    "identified ",
    "password '",
    "hooks.slack.com/",
    "/api/webhooks/",
    "sig=",
    "signature=",
    "?key=",
    "&key=",
    "pgpass",
    ":*:",
    *(f"43{digit}:" for digit in range(10)),
)

_SECRET_ENDINGS = ("password", "passwd", "passphrase", "secret", "token", "apikey", "accesskey", "privatekey")
_SECRET_WORDS = {"pass", "pwd", "pw", "pat", "auth", "authorization", "cookie", "credential", "credentials", "creds"}
_SECRET_NAMES = {"sshpass", "pgpass", "storepass", "keypass", "passin", "passout", "requirepass", "rediscli_auth"}
_SECRET_NAMES |= {"masterauth"}
_KEY_KINDS = {"api", "access", "secret", "private", "auth", "signing", "encryption", "master", "account", "license"}
_KEY_KINDS |= {"app", "client", "deploy", "session", "service", "subscription", "admin", "shared"}
_PLAIN_KEY_KINDS = {"public", "pub", "cache", "sort", "primary", "foreign", "partition", "config", "project", "issue"}
_VARIANTS = {"prod", "production", "dev", "staging", "test", "value", "base", "b", "hex", "old", "new", "hash", ""}
# A name with one of these after its secret word tells about a secret, and is not one.
_ABOUT = {"file", "path", "dir", "url", "uri", "name", "id", "type", "sock", "user", "username", "host", "port"}
_ABOUT |= {"count", "length", "limit", "ttl", "timeout", "enabled", "mode", "method", "provider", "helper", "domain"}
_HINTS = ("pass", "secret", "token", "key", "pw", "pat", "auth", "cookie", "cred")
_NOT_VALUES = {"", "true", "false", "yes", "no", "on", "off", "none", "null", "nil", "undefined", "0", "1", "-"}
_NOT_VALUES |= {"str", "string", "int", "bool", "bytes", "required", "include", "same-origin", "read", "write"}
# What a script prints about a secret, as in `echo "Token: ok"`.
_NOT_VALUES |= {"ok", "set", "unset", "not set", "found", "not found", "missing", "present", "empty", "loaded", "done"}
_NOT_VALUES |= {"valid", "invalid", "expired", "failed", "error", "accepted", "rejected", "enabled", "disabled"}
_PATH_STARTS = ("./", "../", "~/", "/dev/", "/etc/", "/home/", "/root/", "/run/", "/tmp/", "/var/", "/Users/")

_PUNCTUATION = "!\"#$%&'()*+,/;<>?@[\\]^`{|}~"
_TO_WORDS = str.maketrans(dict.fromkeys(_PUNCTUATION, " ") | {"=": " = ", ":": " = "})
_TO_BASE64_WORDS = {code: " " for code in range(128) if not chr(code).isalnum() and chr(code) not in "+/_-"}
_SHORTEST_RANDOM, _LONGEST_RANDOM = 32, 256


def random_words(text: str) -> list[str]:
    """Return the words that look like secrets with no name or known shape.

    Hex is left alone, since commit ids look the same.
    """
    words = text.replace("\\n", " ").translate(_TO_BASE64_WORDS).split()
    words = [word for word in words if len(word) >= _SHORTEST_RANDOM]
    whole = [word for word in words if not word.startswith("/") and word.count("/") <= 4]
    return list(filter(_looks_random, dict.fromkeys([*whole, *(part for word in words for part in word.split("/"))])))


def _looks_random(word: str) -> bool:
    """Say whether a word looks like random base64.

    That is 40% capitals, and changes between capitals, small letters and digits at 60% of its places.
    """
    if not _SHORTEST_RANDOM <= len(word) <= _LONGEST_RANDOM or not word.isascii():
        return False
    kinds = "".join("A" if char.isupper() else "a" if char.islower() else "0" for char in word if char.isalnum())
    changes = sum(kinds[at] != kinds[at - 1] for at in range(1, len(kinds)))
    return "0" in kinds and min(kinds.count("A"), kinds.count("a")) >= 0.2 * len(word) and changes >= 0.42 * len(word)


def is_secret_name(name: str) -> bool:
    """Say whether a variable, option, header or key of this name would hold a secret."""
    lowered = name.lower().lstrip("-")
    if lowered in _SECRET_NAMES or name == "KEY":
        return True
    if name in ("PWD", "pwd", "pat") or not any(hint in lowered for hint in _HINTS):
        return False
    parts = _parts(name)
    if parts[0] in ("no", "ask", "use", "with", "show", "skip", "max"):
        return False
    shouted = name.isupper()
    for before, part in reversed(list(zip(["", *parts], parts, strict=False))):
        if part.endswith(_SECRET_ENDINGS) or part in _SECRET_WORDS:
            return True
        if shouted and part.endswith("pass") and not part.endswith(("bypass", "compass", "askpass")):
            return True
        if part == "key" and (before in _KEY_KINDS or (shouted and before and before not in _PLAIN_KEY_KINDS)):
            return True
        if part in _ABOUT or not (shouted or part in _VARIANTS):
            break
    return False


def _parts(name: str) -> list[str]:
    """Split a name in any of the usual styles into lower-case words, without digits."""
    spaced = "".join(
        " " if not letter.isalpha() else f" {letter}" if letter.isupper() and before.islower() else letter
        for before, letter in zip(" " + name, name, strict=False)
    )
    return spaced.lower().split() or [""]


def is_placeholder(value: str) -> bool:
    """Say whether a value under a secret's name is only a switch, a type or a path."""
    return value.lower() in _NOT_VALUES or value.startswith(_PATH_STARTS)


def named_option(word: str, options: tuple[str, ...]) -> str:
    """Return the start of `word` that names one of `options`, as `-u` does in `-uNAME` and `-sSu`, or ""."""
    if word.startswith("--"):
        name = word.partition("=")[0]
        return name if name in options else ""
    if not word.startswith("-"):
        return ""
    length = len(word) - len(word[1:].lstrip(_CLUSTERED_FLAGS)) + 1
    return word[:2] if word[:2] in options else word[:length] if "-" + word[length - 1 : length] in options else ""


def may_hold_secret(text: str) -> bool:
    """Say whether a text needs searching. It is False only where the regular expressions would find nothing."""
    lowered = text.lower()
    if ("@" in text and "://" in text) or any(phrase in lowered for phrase in _PHRASES):
        return True
    if ".env" in text and "=" in text and (">" in text or "tee " in text):
        return True
    words = text.replace("\\n", " ").translate(_TO_WORDS).split()
    if any(len(word) >= _SHORTEST_TOKEN and word.startswith(_TOKEN_PREFIXES) for word in words):
        return True
    spaced = f" {' '.join(words)} "
    if any(f" {command} " in spaced for command in (*READS_SECRET, *TAKES_TOKEN, "htpasswd")):
        return True
    if " machine " in spaced and " password " in spaced:
        return True
    if " -p" in spaced and any(f" {program} " in spaced for program in ATTACHED_PASSWORD):
        return True
    for command, options in PASSWORD_OPTIONS.items():
        if f" {command} " in spaced and any(named_option(word, options) for word in words):
            return True
    if any(sign in lowered for sign in _PAIR_SIGNS) and any(
        is_secret_name(word.rpartition(".with")[2]) for word in set(words)
    ):
        return True
    return any(
        (after == "=" or word.startswith(("-", "_")) or before in SETTERS) and is_secret_name(word)
        for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False)
    )
