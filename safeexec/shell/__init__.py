"""Read shell text and command-line arguments without running anything.

`lexer`, `argv` and `readonly` are cheap enough for every line. `parser` is the full reader, built on tree-sitter
through `grammar`, `syntax`, `scope` and `expand`, and is loaded only when a line needs it.
"""
