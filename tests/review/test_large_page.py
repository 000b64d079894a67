"""The page of a long session: many files, a long diff, two days, and subagents within subagents."""

import pytest

from tests.review.browser import open_page
from tests.review.scenes import Reader
from tests.world import REPOSITORY, World

MANY = "mkdir many; for n in $(seq 100 420); do echo file $n > many/$n; done"
LONG = "seq 1000 > long.txt; { seq 2000 | xargs; } >> long.txt"
COMMIT = (
    "git switch -qc topic; echo more >> README.md; git commit -qm 'Say more' README.md; git worktree add -qd ../spare"
)


@pytest.fixture(scope="module")
def reader(tmp_path_factory, compiled_policy):
    reader = Reader(World(tmp_path_factory.mktemp("large"), compiled_policy))
    reader.world.sh(REPOSITORY)
    early = reader.agent("ls")
    reader.agent(COMMIT, "one/b")
    reader.agent("ls nothing", "one/a")
    reader.agent(LONG, "one/a/deep")
    reader.many = reader.agent(MANY)
    reader.agent("git clean -fd", "two")
    reader.world.query("UPDATE lines SET started = started - 86400, ended = ended - 86400 WHERE id = ?", early)
    reader.file = reader.world.top / "review.html"
    reader.text("review", "--since", "2d", "--html", str(reader.file))
    return reader


@pytest.fixture(scope="module")
def shared_page(browser, reader):
    return open_page(browser, reader.file)


@pytest.fixture
def page(shared_page):
    shared_page.set_viewport_size({"width": 1280, "height": 900})
    shared_page.press("#list", "Escape")
    yield shared_page
    assert shared_page.trouble == []


def listed(page):
    return page.locator(".line code").all_inner_texts()


def test_the_last_of_many_files_opens(page, reader):
    page.click(".file >> text=many/420")
    assert page.locator("#detail .add").all_inner_texts() == ["+file 420"]
    page.click(f"#line-{reader.many}")
    page.click("#detail >> text=Show the other 21 files")
    assert page.locator("#detail summary >> text=many/420").count() == 1


def test_a_long_and_wide_diff_is_all_there(page):
    page.click(".file >> text=long.txt")
    page.click("#detail >> text=Show the other 602 rows")
    rows = page.locator("#detail .add").all_inner_texts()
    assert (len(rows), rows[-1]) == (1001, "+" + " ".join(map(str, range(1, 2001))))


def test_a_file_filters_the_lines_and_back_returns(page):
    page.click(".file >> text=long.txt")
    assert listed(page) == [LONG]
    page.click("#detail a.id")
    assert page.inner_text("#detail h3").startswith("Line ")
    page.go_back()
    assert (page.inner_text("#detail h3"), listed(page)) == ("long.txt", [LONG])
    page.go_back()
    assert len(listed(page)) == 6
    page.go_forward()
    assert listed(page) == [LONG]


def test_idle_hours_fold_and_the_list_has_dates(page):
    yesterday, today = page.locator(".divider").all_inner_texts()[:2]
    assert today.endswith(" · after 24 h idle") and not today.startswith(yesterday)
    assert page.inner_text("#folds") == "24 h idle"
    box = page.locator("canvas").first.bounding_box()
    page.mouse.move(box["x"] + box["width"] * 0.9, box["y"] + 5)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] - 1, box["y"] + 5)
    page.mouse.up()
    # Unfolded, all of today's lines would share the last pixel.
    assert "git clean -fd" in listed(page) and "ls nothing" not in listed(page)


@pytest.mark.parametrize("chosen", [".file >> text=long.txt", ".line >> text=seq 1000"])
def test_a_narrow_window_scrolls_to_the_diff(page, chosen):
    page.set_viewport_size({"width": 400, "height": 500})
    page.click(chosen)
    assert abs(page.locator("#detail").bounding_box()["y"]) < 2
    assert page.evaluate("document.documentElement.scrollWidth") == 400


def test_counts_follow_the_lane(page):
    def counts():
        return page.locator(".totals dd").all_inner_texts()[:3], page.inner_text("[data-kind=Failed] span")

    assert counts() == (["6", "323", "1"], "1")
    page.click(".lane >> text=deep")
    assert counts() == (["1", "1", "0"], "0")


def test_subagents_nest(page):
    lanes = page.eval_on_selector_all(
        ".lane button", "all => all.map(b => [b.innerText, getComputedStyle(b).paddingLeft])"
    )
    assert lanes == [["one", "6px"], ["b", "20px"], ["a", "20px"], ["deep", "34px"], ["two", "6px"]]


def test_the_start_commits_branches_and_worktrees_are_shown(page):
    panels = " ".join(page.inner_text(".changes").split())
    assert page.inner_text(".start").startswith("Started from main at ")
    assert "Say more not pushed" in panels and "topic created" in panels and "spare on a detached HEAD" in panels
