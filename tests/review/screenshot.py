"""Run a scripted session for real, and photograph its review: `python -m tests.review.screenshot docs/review.png`."""

import sys
import tempfile
from pathlib import Path

from tests.remote.agent import Agent
from tests.remote.standin import Fault, StandIn
from tests.review.browser import chromium, open_page
from tests.review.scenes import Reader
from tests.world import World

SHOP = r"""
git init -q -b main . && mkdir shop checks && printf '.env\n__pycache__/\n' > .gitignore && echo '# Shop' > README.md
printf 'def total(prices):\n    return sum(prices)\n' > shop/cart.py
printf 'def label(price):\n    return str(price)\n' > shop/labels.py
printf 'from shop.cart import total\n\nassert total([1, 2]) == 3\n' > checks/cart.py
git add -A && git commit -qm 'Add the cart'
printf '\n\ndef discounted(price, percent):\n    if not 0 <= percent <= 100:\n' >> shop/cart.py
printf '        raise ValueError(percent)\n    return price * (100 - percent) / 100\n' >> shop/cart.py
echo 'Ask finance about rounding' > notes.txt
"""
MAIN, TESTS, DOCS = "add-sales-tax", "add-sales-tax/tests", "add-sales-tax/docs"
ISSUE = "gh issue create -R acme/shop -t 'Totals round twice' -b 'Seen with sales tax.'"
LINES = [
    (MAIN, "git status --short"),
    (MAIN, "git switch -qc sales-tax"),
    (MAIN, "cat shop/cart.py"),
    (MAIN, "grep -rn total shop checks"),
    (MAIN, r"printf 'RATE = 0.2\n\n\ndef with_tax(price):\n    return price * (1 + RATE)\n' > shop/tax.py"),
    (TESTS, "ls checks"),
    (TESTS, r"printf 'from shop.tax import with_tax\n\nassert with_tax(9.99) == 11.99\n' > checks/tax.py"),
    (DOCS, "cat README.md"),
    (TESTS, "python -m checks.tax"),
    (MAIN, "sed -i 's/price \\* (1 + RATE)/round(&, 2)/' shop/tax.py"),
    (DOCS, r"printf '\nPrices include 20%% sales tax.\n' >> README.md"),
    (TESTS, "python -m checks.tax && python -m checks.cart"),
    (MAIN, "git add shop/tax.py && git commit -qm 'Add sales tax'"),
    (DOCS, "git commit -qm 'Say that prices include tax' README.md"),
    (TESTS, "git add checks && git commit -qm 'Check the tax'"),
    (MAIN, "git diff --stat"),
    (MAIN, "git checkout -- ."),
    (MAIN, "git log --oneline"),
    (MAIN, "git show HEAD:shop/cart.py > shop/cart.py"),
    (TESTS, "python -m checks.cart"),
    (MAIN, ISSUE),
    (DOCS, "grep -n tax README.md"),
    (MAIN, "git clean -fd"),
    (MAIN, "git status"),
]


def run_session(top):
    world = World(top)
    world.repo = world.home / "shop"
    world.repo.mkdir()
    world.sh(SHOP)
    reader = Reader(world)
    with StandIn("acme/shop") as hub:
        Agent(world, hub)
        hub.fail_write(Fault.COMMIT_THEN_502)
        for session, line in LINES:
            reader.agent(line, session)
    return reader


def main(picture):
    with tempfile.TemporaryDirectory() as top, chromium() as browser:
        run_session(top).text("review", "--html", f"{top}/review.html")
        page = open_page(browser, Path(top, "review.html"), viewport={"width": 1280, "height": 766})
        page.screenshot(path=picture, full_page=True)


if __name__ == "__main__":
    main(sys.argv[1])
