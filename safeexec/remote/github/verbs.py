"""List gh's commands that write and that are not checked as creates. The gh shim hands these over too."""


def _commands(table: str) -> tuple[str, ...]:
    return tuple(f"{row.split()[0]} {name}" for row in table.strip().split("\n") for name in row.split()[1:])


# A second send would do the work twice, or fail.
ADDING_COMMANDS = _commands("""
    agent-task create
    codespace create
    discussion create comment
    gist create
    gpg-key add
    issue develop
    label create
    pr revert
    project create copy field-create item-create
    release upload
    repo create
    run rerun
    skill publish
    ssh-key add
    workflow run
""")
# These set a state, so a second send changes nothing more.
SETTING_COMMANDS = _commands("""
    cache delete
    codespace delete edit rebuild stop
    discussion edit
    gist delete edit rename
    gpg-key delete
    issue close reopen delete edit lock unlock pin unpin transfer
    label clone delete edit
    pr close reopen merge edit lock unlock ready update-branch
    project close delete edit field-delete item-add item-archive item-delete item-edit link unlink mark-template
    release delete delete-asset edit
    repo archive unarchive autolink delete deploy-key edit fork rename sync
    run cancel delete
    secret set delete remove
    ssh-key delete
    variable set delete remove
    workflow enable disable
""")
# These have commands of their own, some of which only read.
NESTED_COMMANDS = ("repo autolink", "repo deploy-key")
