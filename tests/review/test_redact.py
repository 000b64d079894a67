import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from safeexec.errors import PolicyError
from safeexec.store.redaction import redact

TAIL = "a1B2c3D4e5" * 4
TOKENS = [
    *(prefix + TAIL for prefix in ("ghp_", "github_pat_", "glpat-", "sk-", "sk-ant-api03-", "sk_live_", "xoxb-")),
    *(prefix + TAIL for prefix in ("AIza", "npm_", "hf_", "ya29.", "pypi-AgE")),
    "AKIA" + "A1B2" * 4,
    f"eyJ{TAIL}.eyJ{TAIL}.{TAIL}",
    f"-----BEGIN RSA PRIVATE KEY-----\n{TAIL}\n{TAIL}\n-----END RSA PRIVATE KEY-----",
    f"-----BEGIN PRIVATE KEY-----\n{TAIL}\n{TAIL}",
]

# The secret is between « and ».
SECRETS = [
    "git clone https://me:«hunter2»@example.invalid/x.git",
    "psql postgres://me:«p@ss»@db/x",
    "psql postgres://me:«a/b+c»@db/x",
    "redis-cli -u redis://:«hunter2»@db",
    "git clone https://«0123456789abcdef0123456789»@example.invalid/x",
    "curl 'https://example.invalid/?a=1&access_token=«hunter2»&b=2'",
    "curl 'https://example.invalid/?sig=«0123456789abcdef%3D»&b=2'",
    'curl -H "Authorization: Bearer «hunter2»" example.invalid',
    "curl -H 'authorization: Basic «aGk6eW8=»' example.invalid",
    "curl -H 'Cookie: «a=1; b=2»' example.invalid",
    "curl -H 'X-Api-Key: «hunter2»' example.invalid",
    "curl -H 'PRIVATE-TOKEN: «hunter2»' example.invalid",
    "http example.invalid X-Api-Key:«hunter2» a=1",
    "curl -u me:«hunter2» example.invalid",
    "curl -sSu 'me:«hunter 2»' example.invalid",
    "curl 'x?a&b' \\\n  --user=me:«hunter2»",
    "curl -u «hunter2»: example.invalid",
    "curl -b '«id=1»' example.invalid",
    "tool --password «hunter2» --verbose",
    "tool --password=«hunter2»; ls",
    "tool --api-key '«hunter 2»' x",
    "tool --client-secret «hunter2»",
    "mysql -uroot -p«hunter2» db",
    "mysql -e 'a; b' -p'«hunter 2»' db",
    "ssh host 'mysql -p«hunter2» db'",
    "sshpass -p «hunter2» ssh -p 22 host",
    "docker login -u me -p «hunter2» && docker run -p 80:80 x",
    "gh secret set NAME -b «hunter2»",
    'gh secret set NAME --body "«hunter 2»"',
    "echo «hunter2» | docker login --password-stdin",
    "gh auth login --with-token <<< «hunter2»",
    "aws configure set aws_secret_access_key «hunter2»",
    "npm config set //example.invalid/:_authToken «hunter2»",
    "openssl enc -pass «pass:hunter2»",
    "htpasswd -bc file me «hunter2»",
    "PGPASSWORD=«hunter2» psql",
    "export STRIPE_KEY='«hunter 2»' && make",
    "export DB_PASSWORD_PROD=«hunter\\ 2»",
    "export PASSWORD=«'it'\"'\"'s'» && ls",
    "PASSWORD='«$ecret»' make",
    "echo ${PASSWORD:-«hunter2»}",
    "PASSWORD=${PASSWORD:-«hunter2»} make",
    'echo "API_TOKEN=«a&b;c»" >> ".env"',
    'echo "export API_TOKEN=«hunter2»" >> ".env"',
    'bash -c "TOKEN=«hunter2» make deploy"',
    "printf 'A=1\\nSECRET=«hunter2»\\nB=2\\n'",
    """curl -d '{"user": "me", "password": "«hunter 2»"}'""",
    'curl -d "{\\"apiKey\\":\\"«hunter2»\\"}"',
    "cat <<EOF\ndb:\n  password: «hunter2»\n  host: x\nEOF",
    "cat <<EOF\naws_secret_access_key = «hunter2/x»\nEOF",
    "python -c \"connect(password='«hunter2»', port=1)\"",
    "python -c \"os.environ['API_TOKEN'] = '«hunter2»'\"",
    "psql -c \"ALTER USER me WITH PASSWORD '«hunter2»'\"",
    "echo machine example.invalid login me password «hunter2» > .netrc",
    'docker run -e "DBPASS=«hunter 2»" image',
    'TOKEN="«${A}hunter2»" make',
    "curl -H Authorization:\\ Bearer\\ «hunter2» example.invalid",
    "cat <<EOF\n  password: «correct horse» # old\nEOF",
    """echo 'define("DB_PASSWORD", "«hunter 2»");' >> wp-config.php""",
    "cat <<EOF\ndefine( 'AUTH_KEY',   '«hunter2»' );\ndefine('DB_USER', 'me');\nEOF",
    'echo "define(\\"DB_PASSWORD\\", \\"«hunter2»\\");"',
    'System.setProperty("db.password", "«hunter2»");',
    'source.setPassword("«hunter2»"); source.setUser("me");',
    'builder.withPassword("«hunter2»")',
    '#define WIFI_PASSWORD "«hunter2»"',
    "echo '<server><id>a</id><password>«hunter 2»</password></server>' > settings.xml",
    '<wsse:Password Type="text">\n  «hunter2»\n</wsse:Password>',
    "<apiKey><![CDATA[«hunter<2»]]></apiKey>",
    '<add key="DbPassword" value="«hunter2»"/>',
    '<property name="connection.password">«hunter2»</property>',
    "<key>Password</key>\n<string>«hunter2»</string>",
    "cat <<EOF\n- name: DB_PASSWORD\n  value: «hunter2»\nEOF",
    '[{"name": "API_TOKEN", "value": "«hunter2»"}]',
    "echo 'db.example.invalid:7000:shop:me:«hunter 2»' >> ~/.pgpass",
    "echo db:5432:shop:me:«hunter2» >> ~/.pgpass",
    "printf '# a\\n*:*:*:me:«hun\\:ter2»\\n' > $PGPASSFILE",
    "cat > f <<EOF\nlocalhost:5432:*:me:«hunter2»\nEOF",
    "echo 'requirepass «hunter2»' >> redis.conf",
    "TOKEN=«caf\udce9» cat \udcff",
]

EVERYDAY = [
    "ls",
    'git commit -m "fix token parsing"',
    "grep -rn password src",
    "mkdir -p a/b && cp -p a b",
    "git show 439b21e0c1d2e3f405162738495a6b7c8d9e0f1a",
    "git checkout -b task-1234-make-the-thing-work",
    "curl -s https://example.invalid:8080/a",
    "sort --key=2 file",
    "git log --author=me --patch",
    "PATH=/bin TOKENIZERS_PARALLELISM=false run --max-tokens 100",
    "pytest tests/test_token.py::test_password",
    "docker run -p 80:80 -u 1:1 image",
]
HARMLESS = [
    *EVERYDAY,
    'curl -H "Authorization: Bearer $GH_TOKEN" example.invalid',
    'GH_TOKEN=$(gh auth token) API_KEY="${KEY}" SECRET="$(cat f)" make',
    "GH_TOKEN= gh auth status",
    "git clone https://me:${GH_TOKEN}@example.invalid/x ssh://git@example.invalid:22/x",
    "curl https://example.invalid:8080/@scope/name",
    'echo "$TOKEN" | docker login --password-stdin example.invalid',
    'echo "${GH_TOKEN:+set}" ${TOKEN:0:4}',
    "mysql -p db",
    "docker run -p 127.0.0.1:5432:5432 image; chmod 600 ~/.pgpass; ping fe80:0:1:2:3",
    """define("DB_PASSWORD", getenv("DB_PASSWORD")); fields = ["password", "email"]; getpass("Who? ")""",
    "<password>${env.PASSWORD}</password><passwordFile>a</passwordFile> tool <password> <b>x</b>",
    "sshpass -e ssh -p 22 host",
    "tool --token-file t.txt --password-stdin x --no-password db",
    "PASSWORD_FILE=/run/secret GOOGLE_APPLICATION_CREDENTIALS=./key.json USE_AUTH=true make",
    'git commit -m "auth: handle an expired token"',
    'git commit -m "token: refresh" -m "explain the --token option"',
    "python -c 'f(token=token, password=args.password)'",
    'GIT_ASKPASS=helper docker build --secret id=npm,src=.npmrc . && echo "PASS: build"',
    "grep 'password=' a 'b'",
    "grep -n 'BEGIN PRIVATE KEY' file",
    "cat <<EOF\ntoken = next(tokens)\ndef f(token: str): ...\nif token == 1: pass\ntoken: ${{ secrets.X }}\nEOF",
]


@pytest.mark.parametrize("token", TOKENS)
@pytest.mark.parametrize("line", ["echo '{}' > f", "x={}", "printf 'a\\n{}'"])
def test_a_token_is_known_by_its_shape(line, token):
    assert redact(line.format(token)) == line.format("[redacted]")


@pytest.mark.parametrize("marked", SECRETS)
def test_only_the_secret_goes(marked):
    before, _, rest = marked.partition("«")
    secret, _, after = rest.partition("»")
    assert redact(before + secret + after) == f"{before}[redacted]{after}"


@pytest.mark.parametrize("line", HARMLESS)
def test_ordinary_text_is_left_alone(line):
    assert redact(line) == line


def test_values_of_secret_variables_go_wherever_they_are(monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", "plain-looking\n")
    monkeypatch.setenv("SSH_AUTH_SOCK", "/somewhere/agent")
    monkeypatch.setenv("SHORT_SECRET", "ls")
    assert redact("ls /somewhere/agent xplain-lookingx") == "ls /somewhere/agent x[redacted]x"


def test_patterns_from_policy():
    assert redact("a corp-123 b", [r"corp-\d+", "z*"]) == "a [redacted] b"
    assert redact("red [redacted]", ["red"]) == "[redacted] [redacted]"
    with pytest.raises(PolicyError, match="not a regular expression"):
        redact("a", ["("])


def test_an_everyday_line_imports_no_regular_expressions(empty_world):
    script = f"import sys; sys.path[:] = {sys.path!r}; from safeexec.store.redaction import redact\n"
    script += "for line in sys.argv[1:]: redact(line); assert 're' not in sys.modules, line"
    done = empty_world.run([sys.executable, "-S", "-c", script, *EVERYDAY])
    assert done.returncode == 0, done.stderr


FRAGMENTS = st.sampled_from(
    [
        *" \n'\"\\=:;&|$@{}()/,x1",
        "token",
        "--password",
        "curl -u ",
        "mysql -p",
        "://",
        "Cookie: ",
        "[redacted]",
        *TOKENS,
    ]
)


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(st.lists(FRAGMENTS, max_size=14).map("".join))
def test_redacting_twice_changes_nothing(text):
    once = redact(text)
    assert redact(once) == once


REPEATED = ["a", "'", '\\"', "token=", 'token="', 'token=\\"', "token: a(", "://a:", "://a:@", "eyJ", "\\neyJaaaaaaaaa"]
REPEATED += ["-----BEGIN PRIVATE KEY-----", "curl -u ", "${token:-", "token=$a", "Cookie: ", "bearer ", "sk-", "a."]
REPEATED += ["'password: a b(", "password: a ", "token=${a", "\"'", "$'", "token=<a "]
REPEATED += ["<token>", "<token>a ", 'f("token",', 'f("token", "', "name=token ", "a:5432:", "*:*:*:*:a ", " "]


@pytest.mark.slow
@pytest.mark.parametrize("piece", REPEATED)
def test_a_megabyte_is_no_trouble(piece):
    """Quadratic time would take hours."""
    assert "hunter2" not in redact("TOKEN=hunter2 " + piece * (1_000_000 // len(piece)))
