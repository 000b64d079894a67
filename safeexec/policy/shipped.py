"""Read the policy files that ship with safeexec (the default, the profiles and the packs), and suggest packs."""

import os
import tomllib
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from safeexec.policy.schema import PolicyFile
from safeexec.system import paths
from safeexec.wording import printable

PROFILES = ("relaxed", "strict")


@cache
def pack_names() -> list[str]:
    names = (path.stem for path in Path(paths.shipped_policies()).glob("*.toml"))
    return sorted(name for name in names if name not in ("default", *PROFILES))


def _text(name: str) -> str:
    return Path(paths.shipped_policies(), f"{name}.toml").read_text(encoding="utf-8")


@cache
def shipped(name: str) -> PolicyFile:
    """Load a shipped file. Its examples are checked by the tests, so that no new state home has to parse them."""
    return PolicyFile.model_validate(tomllib.loads(_text(name)))


def summary(name: str) -> str:
    """Return the comment on a shipped file's first line."""
    return _text(name).partition("\n")[0].removeprefix("# ")


# Globs on a file's name, or on the end of its path.
_SIGNS = {
    "cloud": "cdk.json samconfig.toml serverless.y*ml cloudbuild.y*ml .gcloudignore azure.yaml *.bicep "
    "fly.toml fly.*.toml railway.json railway.toml",
    "databases": "*.sql config/database.yml schema.prisma redis.conf "
    "config/database.php drizzle.config.* supabase/config.toml",
    "docker": "Dockerfile* Containerfile compose*.y*ml docker-compose*.y*ml",
    "kubernetes": "Chart.yaml kustomization.y*ml skaffold.yaml helmfile.y*ml k8s/*.y*ml kubernetes/*.y*ml",
    "migrations": "schema.prisma manage.py alembic.ini db/migrate/*.rb bin/rails "
    "artisan drizzle.config.* drizzle.*.config.* supabase/config.toml supabase/migrations/*.sql",
    "publishing": "package.json pyproject.toml setup.py Cargo.toml",
    "terraform": "*.tf *.tofu terragrunt.hcl Pulumi.y*ml",
}

_TEMPLATE = """\
# The policy for coding agents in this repository. Commit it. `safeexec policy check` validates it.
# Whatever tightens applies at once. Whatever loosens waits until each person runs `safeexec policy trust`.

# Sets of rules, besides {default_packs}.
packs = [
{packs}
]

# Verdicts are allow, snapshot, block and forbid. `safeexec policy show` lists the effects.
[effects]
# delete = "block"

[files]
# protected = ["migrations/"]  # no step may delete or revert these, even when committed
# disposable = ["out/"]        # ignored files that a tool can make again

# [[rules]]
# id = "no-deploy"
# command = "make deploy"
# reason = "Deploys go through CI."
# match = ["make -j4 deploy"]
# no_match = ["make deploy-docs"]
"""


def suggest_packs(files: list[str]) -> dict[str, str]:
    """Return each pack that a repository's files call for, with the shallowest file that calls for it."""
    ordered = sorted(files, key=lambda path: (path.count("/"), path))
    found = {pack: next((path for path in ordered if _shows(path, signs)), "") for pack, signs in _SIGNS.items()}
    return {pack: path for pack, path in found.items() if path}


def _shows(path: str, signs: str) -> bool:
    name = os.path.basename(path)
    return any(
        fnmatchcase(f"/{path}", f"*/{sign}") if "/" in sign else fnmatchcase(name, sign) for sign in signs.split()
    )


def starter_policy(suggested: dict[str, str]) -> str:
    """Return the text of a new repository policy, with the suggested packs turned on."""
    default = shipped("default").packs
    rows = [
        f'    "{pack}",  # for {printable(suggested[pack])}'
        if pack in suggested
        else f'    # "{pack}",  # {summary(pack)}'
        for pack in pack_names()
        if pack not in default
    ]
    return _TEMPLATE.format(default_packs=" and ".join(default), packs="\n".join(rows))
