"""Make short ids that a person can type. Each starts with a digit, which tells it from most file names."""

import os

_LETTERS = "0123456789abcdefghjkmnpqrstvwxyz"
_LENGTH = 6


def new_id() -> str:
    first, *rest = os.urandom(_LENGTH)
    return str(1 + first % 9) + "".join(_LETTERS[byte % 32] for byte in rest)


def looks_like_id(word: str) -> bool:
    return len(word) == _LENGTH and word[0].isdigit() and all(char in _LETTERS for char in word)
