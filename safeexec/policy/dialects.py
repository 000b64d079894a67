"""What is known of how programs read their arguments. Of any other option, it is unknown whether it takes a value."""

from typing import NamedTuple


class Dialect(NamedTuple):
    switches: frozenset[str] = frozenset()  # options that take no value
    valued: frozenset[str] = frozenset()  # options that take one
    prose: frozenset[str] = frozenset()  # options whose value is a person's text
    abbreviates: bool = False  # `--forc` is `--force`
    tasks: bool = False  # each operand is a command of its own, as in `make clean deploy`
    folds_case: bool = False
    short_help: bool = False  # a last `-h` is `--help`


def _dialect(switches: str = "", valued: str = "", prose: str = "", **traits: bool) -> Dialect:
    return Dialect(
        frozenset(f"{switches} --silent --quiet --verbose --debug --yes --force --global --json".split()),
        frozenset(valued.split()),
        frozenset(f"{prose} --message --title --body --description --notes --comment".split()),
        **traits,
    )


_KUBERNETES = "-n --namespace --context --kube-context --kubeconfig --cluster --user -o --output -l --selector"
_CLOUD = "--profile --region --project --query --filter --name --output --format"
_KNOWN = {
    "git": _dialect("-P --paginate --bare", "-C --git-dir --work-tree --grep", "-m", abbreviates=True),
    "gh glab": _dialect(valued="-R --repo", prose="-t -b --subject", short_help=True),
    "npm": _dialect(
        "-s -q -d -g -y -f --workspaces --if-present", "-w --workspace --prefix --tag --registry", short_help=True
    ),
    "pnpm": _dialect(
        "-s -r --recursive -w --workspace-root --if-present --parallel", "-C --dir -F --filter", short_help=True
    ),
    "yarn bun": _dialect("-s", "--cwd", short_help=True),
    "cargo": _dialect("-q -v -vv --locked --offline --frozen", "-C -Z -p -F --package --config", short_help=True),
    "docker podman": _dialect(
        "-D --tls --tlsverify", "-H --host --context --config --log-level --project-name", short_help=True
    ),
    "kubectl oc": _dialect("-A --all-namespaces --all", f"{_KUBERNETES} --filename -k --kustomize", short_help=True),
    "helm": _dialect("-A --all-namespaces --all", _KUBERNETES, short_help=True),
    "aws": _dialect(valued=f"{_CLOUD} --endpoint-url --ca-bundle --color"),
    "gcloud az": _dialect(valued=f"{_CLOUD} -n -g --resource-group --account --configuration", short_help=True),
    "terraform tofu terragrunt pulumi twine uv poetry hatch flit pdm prisma alembic": _dialect(short_help=True),
    "shred": _dialect("-f -u -v -z", "-n -s --random-source"),
    "psql": _dialect(valued="-d --dbname -f --file -h --host -U --username -o --output"),
    "pg_restore": _dialect(valued="-d --dbname -f --file -F --format -h --host -U --username -n -t"),
    "pkill killall": _dialect("-f -x -i", "-u -U --user --uid --euid -s --signal -t --terminal"),
    "chmod chown chgrp rm": _dialect("-R -r -f -v --recursive", "--reference", abbreviates=True),
    "make gmake": _dialect(valued="-C --directory -f --file", tasks=True),
    "rake just gradle gradlew mvn mvnw": _dialect(tasks=True),
    "redis-cli valkey-cli": _dialect("--raw --tls -c", "-h -p -s -a -u -n --user --pass --pattern", folds_case=True),
}
_BY_PROGRAM = {program: dialect for programs, dialect in _KNOWN.items() for program in programs.split()}
_GENERAL = _dialect()


def dialect_of(program: str) -> Dialect:
    return _BY_PROGRAM.get(program, _GENERAL)
