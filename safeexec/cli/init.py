from safeexec.errors import SafeexecError, UsageError
from safeexec.policy.shipped import starter_policy, suggest_packs, summary
from safeexec.proxy.consent import repository_here
from safeexec.system import paths
from safeexec.system.git import split_nul
from safeexec.wording import printable


def command() -> None:
    """Write a short policy for this repository, with the packs that its files call for."""
    repository = repository_here()
    if not repository:
        raise UsageError(f"this is not inside a repository. Your own policy goes in {printable(paths.user_policy())}")
    files = split_nul(repository.git.run("ls-files", "-z", "--cached", "--others", "--exclude-standard").out)
    suggested = suggest_packs(files)
    path = paths.repository_policy(repository.top)
    try:
        with open(path, "x", encoding="utf-8") as file:
            file.write(starter_policy(suggested))
    except FileExistsError:
        packs = f" This repository's files call for the packs {', '.join(suggested)}." if suggested else ""
        raise SafeexecError(f"{printable(path)} exists already, and was left as it is.{packs}") from None
    except OSError as error:
        raise SafeexecError(f"cannot write {printable(path)}: {error.strerror}") from error
    print(f"Wrote {printable(path)}. It applies from the next line on.")
    for pack, sign in suggested.items():
        print(f"  {pack}, for {printable(sign)}\n    {summary(pack)}")
    print("Commit it. After `safeexec policy trust`, it stays in force even if an agent edits or removes it.")
