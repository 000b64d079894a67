"""Find the settings that an `.env` file has lost. On the start-up path, for finding losses."""

import os


def is_env_file(path: str) -> bool:
    name = os.path.basename(path).lower()
    return name in (".envrc", ".dev.vars") or name.startswith((".env.", ".env-", ".env_")) or name.endswith(".env")


def _setting(line: bytes) -> tuple[bytes, bytes]:
    """Return the key and the value of a line such as `export KEY="value"`. Either is empty if there is none."""
    key, _, value = line.removeprefix(b"\xef\xbb\xbf").removeprefix(b"export ").partition(b"=")
    return key.strip() if len(key.split()) == 1 else b"", value.strip().strip(b"\"'")


def dropped_settings(missing: set[bytes], now: set[bytes], written: set[bytes]) -> set[bytes]:
    """Return the `missing` lines whose setting has no value `now`, and was not just renamed or commented out."""
    still_set = {key for key, value in map(_setting, now) if value}
    new_values = {_setting(line.lstrip(b"# "))[1] for line in written}
    settings = {line: _setting(line) for line in missing if not line.startswith(b"#")}
    return {
        line
        for line, (key, value) in settings.items()
        if key and value and key not in still_set and value not in new_values
    }
