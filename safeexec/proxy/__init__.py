"""Open a line, judge a step, close a line.

A line starts in `shell`, which has `line` open it (`admission`, `checkpoints`), runs bash among the `shims`, and has
`line` close it (`remarks`). A shim hands a step to `step`. `guarding` asks `judge` for a verdict, and goes on to
`saving`, or to `refusing` (`refusal` has the words), `stopping` and `ending`.

Beside that path:
- steps that no shim would see, or that have not run yet: `hiding`, `unseen`, `ahead`, `check`, `at_once`
- leases and turns: `leased`, `queueing`, `holding`, `nesting`, `recipes`, `forking`
- what a person does: `approvals`, `pausing`, `person`, `notify`
- verbs that change files: `undoing`, `discarding`, `demo`
"""
