"""Run a line through the pipeline: open it, judge its steps, enforce the decisions, and close it.

`shell` stands in for bash. It has `line` open the line and take its `checkpoints`, runs bash among the `shims`, and has
`line` close it. A shim hands a step to `step` and `step_runner`. The steps that no shim will see are found by
`unshimmed` and judged from the text by `static_check`, as all steps are for a hook and for `check`.

By every route, `judge` makes the decision and `enforce` acts on it, with `approvals`, `saving`, `messages` and `abort`.
"""
