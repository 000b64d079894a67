import pytest

from tests.review.browser import open_page
from tests.review.scenes import Reader, write_line
from tests.world import REPOSITORY, World

NAME = "<img src=x onerror=alert(1)>{{7*7}}\u202e\udcff.txt"
SHOWN_NAME = "<img src=x onerror=alert(1)>{{7*7}}\\xe2\\x80\\xae\\xff.txt"
MARKUP = "</script><!--<script>alert(2)</script><b id=planted>"
SUBAGENT = 'one/"><u onclick=alert(3)>'


@pytest.fixture(scope="module")
def reader(tmp_path_factory, compiled_policy):
    reader = Reader(World(tmp_path_factory.mktemp("page"), compiled_policy))
    reader.world.sh(REPOSITORY)
    (reader.world.repo / NAME).write_text(f"{MARKUP}\n")
    reader.agent(f"echo '{MARKUP}'")
    reader.refused = reader.agent("git clean -fd")
    reader.lost = reader.agent(f"rm '{NAME}' # {MARKUP}", SUBAGENT)
    reader.agent("ls docs")
    reader.file = reader.world.top / "review.html"
    reader.text("review", "--html", str(reader.file))
    return reader


@pytest.fixture
def page(browser, reader):
    page = open_page(browser, reader.file, color_scheme="dark", permissions=["clipboard-read", "clipboard-write"])
    yield page
    page.context.close()
    assert page.trouble == []


def listed(page):
    return page.locator(".line code").all_inner_texts()


def test_markup_stays_text_and_nothing_is_fetched(page, reader):
    assert SHOWN_NAME in page.inner_text(".concern") and MARKUP in page.inner_text(".concern")
    assert page.locator("#detail .diff .cut").all_inner_texts() == [f"-{MARKUP}"]
    assert page.locator(".lane button").all_inner_texts() == ["one", SUBAGENT.removeprefix("one/")]
    page.click(".file")
    assert page.inner_text("#detail h3") == SHOWN_NAME
    assert page.locator("img, u, #planted").count() == 0
    assert reader.file.stat().st_mode & 0o077 == 0


@pytest.mark.slow
def test_by_keyboard_alone(page, reader):
    background = "getComputedStyle(document.body).backgroundColor"
    dark = page.evaluate(background)
    page.keyboard.press("t")
    assert (dark, page.evaluate(background)) == ("rgb(15, 18, 23)", "rgb(246, 247, 249)")
    page.keyboard.type("/CLEAN git")
    assert listed(page) == ["git clean -fd"]
    for key in ("Escape", "End", "k", "k"):
        page.keyboard.press(key)
    assert len(listed(page)) == 4
    assert page.get_attribute("#list", "aria-activedescendant") == f"line-{reader.refused}"
    for key in ("n", "Enter", "Tab", "Enter"):
        page.keyboard.press(key)
    page.wait_for_selector("#toast:not(:empty)")
    assert page.evaluate("navigator.clipboard.readText()") == f"safeexec undo {reader.lost}"


@pytest.mark.slow
def test_filters_and_the_timeline(page, reader):
    page.click("#kinds >> text=Refused")
    assert listed(page) == ["git clean -fd"]
    page.click(".concern .id")
    assert page.inner_text("#detail h3").startswith(f"Line {reader.lost}")
    page.click(".lane button.child")
    assert page.inner_text("#shown") == "1 of 4 lines"
    page.click(".lane button.child")
    box = page.locator("canvas").first.bounding_box()
    page.mouse.move(box["x"] + 1, box["y"] + 5)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 100 + 8, box["y"] + 5)
    page.mouse.up()
    assert listed(page)[0] == f"echo '{MARKUP}'" and "ls docs" not in listed(page)


@pytest.mark.slow
def test_ten_thousand_lines_make_only_the_rows_in_view(browser, written):
    for number in range(10_000):
        write_line(f"echo {number}.", 1000 + number, id=f"1{number:05}", session=f"one/{number % 70}")
    Reader(written).text("review", "one", "--html", str(written.top / "page.html"))
    page = open_page(browser, written.top / "page.html")
    assert page.inner_text("#shown") == "10,000 lines" and len(listed(page)) < 60
    page.press("#list", "End")
    assert listed(page)[-1] == "echo 9999."
    page.fill("#search", "4321.")
    assert (listed(page), page.trouble) == (["echo 4321."], [])


@pytest.mark.slow
def test_a_page_of_nothing(browser, empty_world):
    Reader(empty_world).text("review", "--html", str(empty_world.top / "page.html"))
    page = open_page(browser, empty_world.top / "page.html")
    assert (page.inner_text("#attention"), page.trouble) == ("Nothing needs attention", [])
