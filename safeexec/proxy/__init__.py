"""Open a line, judge a step, close a line.

A line starts in `shell`, which has `line` open it (`admission`, `checkpoints`), runs bash among the `shims`, and has
`line` close it (`remarks`). A shim hands a step to `step`. `guarding` asks `judge` for a verdict, and goes on to
`saving`, or to `refusing` (`refusal` has the words), `stopping` and `ending`.

`undoing` and `discarding` are the verbs that change files.
"""
