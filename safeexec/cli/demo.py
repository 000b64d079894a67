from safeexec.selftest.demo import run_demo


def command() -> None:
    """In a throwaway repository, really run a refusal, a loss and its undo, and a create that is made once."""
    run_demo(print)
