from safeexec.proxy.demo import run_demo


def command() -> None:
    """In a throwaway repository, really run a refusal, a harmless reset, a loss and its undo."""
    run_demo(print)
