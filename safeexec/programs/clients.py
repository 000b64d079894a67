"""Record the remote writes of glab, and of the programs that publish packages."""

from safeexec.programs.program import Program

_GLAB_ADDING = ("create", "new", "note", "comment", "run", "run-trig", "trigger", "retry", "add", "upload", "rotate")
_GLAB_SETTING = (
    *("update", "edit", "close", "reopen", "delete", "del", "remove", "merge", "accept", "approve", "revoke", "rebase"),
    *("subscribe", "unsubscribe", "todo", "set", "cancel", "fork", "mirror", "transfer", "publish"),
)
_PUBLISHING = ("publish", "unpublish", "deprecate", "dist-tag", "upload", "push", "yank")


class RecordedProgram(Program):
    """A program whose shim starts Python only if one of `words` is among its arguments."""

    words: tuple[str, ...] = ()

    @classmethod
    def shim_test(cls) -> str:
        return (
            f"_se_harmless() {{\nfor _se_word; do case $_se_word in {'|'.join(cls.words)}) return 1 ;; esac; done\n}}\n"
        )


class GlabProgram(RecordedProgram):
    words = (*_GLAB_ADDING, *_GLAB_SETTING, "-[XFf]*", "--method*", "--field*", "--raw-field*", "--form", "--input*")

    def run_remote(self, executable: str) -> int | None:
        from safeexec.remote.glab import run_glab

        return run_glab(self.client_run(executable), _GLAB_ADDING, _GLAB_SETTING)


class PublisherProgram(RecordedProgram):
    words = _PUBLISHING

    def run_remote(self, executable: str) -> int | None:
        from safeexec.remote.publishing import run_publish

        return run_publish(self.client_run(executable), _PUBLISHING)
