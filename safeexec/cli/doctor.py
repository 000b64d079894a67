import typer

from safeexec.cli._options import Json
from safeexec.harnesses.doctor.report import run_doctor


def command(as_json: Json = False) -> None:
    """Try a refusal, a hook, a create and each client that is set up, and say how to mend what fails."""
    raise typer.Exit(run_doctor(as_json))
