"""The review as Markdown, and the workflow in docs/teams.md that publishes it."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from markdown_it import MarkdownIt

from safeexec.review.markdown import as_markdown
from safeexec.review.views import ChangedFile, Concern, RefusalView, RemoteView, Review, Totals, Way

PAGE = (Path(__file__).parents[2] / "docs/teams.md").read_text()
WORKFLOW = re.search(r"```yaml\n(.*?)```", PAGE, re.DOTALL)[1]


def review_holding(text, times=1):
    concerns = [Concern("lost", "abc", text, 1, text, text, [text] * times, [Way(text, text)])] * times
    made = [RemoteView("i", "abc", "issue", text, "made", text, [], 1, 0)] * times
    refusals = [RefusalView("abc", text, 1, text, "block", None, text, "refused", None)]
    files = [ChangedFile("/r", text, "renamed", 1, 0, [], text)] * times
    totals = Totals(1, 0, 0, 0, 0, 0)
    return Review(text, [text], ["/r"], 1, 2, concerns, made, made, made, refusals, [], [], files, totals)


@pytest.mark.parametrize(
    "text", ["<img src=x> MARK", "`` ` [MARK](http://x) ```", "a\n\n# MARK\n```", "@MARK fixes #1 | \\", "`MARK\\`"]
)
def test_logged_text_stays_text(text):
    blocks = MarkdownIt().parse(as_markdown(review_holding(text), False))
    tokens = [token for block in blocks for token in block.children or [block]]
    assert {token.type for token in tokens if "MARK" in token.content} == {"code_inline"}
    assert text.replace("\n", "\\n") in [token.content for token in tokens]
    assert not any(re.match("html|link|image|fence", token.type) for token in tokens)


def test_a_long_review_fits_in_a_comment():
    text = as_markdown(review_holding("`" * 5000, times=100), False)
    assert len(text.encode()) < 65_536
    assert "Files changed (100)" in text


@pytest.mark.new_git
def test_actionlint_accepts_the_workflow():
    if not shutil.which("actionlint"):
        pytest.skip("actionlint is not installed; `make test-newest` installs it")
    done = subprocess.run(["actionlint", "-"], input=WORKFLOW, text=True, capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_workflow_fails_a_job_that_lost_work_and_says_why(world):
    steps = {step.get("name"): step.get("run") for step in yaml.safe_load(WORKFLOW)["jobs"]["agent"]["steps"]}
    world.env |= {"RUNNER_TEMP": str(world.top), "GITHUB_STEP_SUMMARY": str(world.top / "summary")}
    (world.repo / ".safeexec.toml").write_text(re.search(r"```toml\n(.*?)```", PAGE, re.DOTALL)[1])
    world.sh(f"set -e\n{steps['Trust the policy']}echo work >> README.md")
    assert json.loads(world.verb("policy", "show", "--json").stdout)["exceptions"][0]["origin"] == "trusted"
    world.line("git show HEAD:README.md > README.md")
    assert world.run(["bash", "-ec", steps["Review"]]).returncode == 1
    assert "`git show HEAD:README.md > README.md`" in (world.top / "summary").read_text()
    assert "README.md" in (world.top / "review.html").read_text()
