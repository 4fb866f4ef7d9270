"""Opens a report in headless Chromium and uses it as a reader would. Exits 1 on any fault."""

import shutil
import sys
from pathlib import Path
from xml.etree import ElementTree

from playwright.sync_api import sync_playwright

folder = Path(sys.argv[1]).resolve()
hostile_text = sys.argv[2]

LIGHTNESS = r"""([node, key]) => getComputedStyle(document.querySelector(node))[key]
    .match(/\d+/g).slice(0, 3).reduce((sum, part) => sum + part / 765, 0)"""
CLIPPED = """[...document.querySelectorAll('.plot text')].filter((text) => {
    const [own, plot] = [text, text.closest('svg')].map((node) => node.getBoundingClientRect());
    return own.left < plot.left - 1 || own.right > plot.right + 1 || own.bottom > plot.bottom + 1;
}).map((text) => text.textContent)"""


def check_tables(page):
    table = page.locator("table", has_text="mean regret").first
    regrets = table.locator("tbody tr td:nth-child(4)")
    for descending in (False, True):
        table.get_by_role("button", name="mean regret").click()
        values = [float(text.rstrip("%")) for text in regrets.all_text_contents()]
        assert len(values) > 1900 and values == sorted(values, reverse=descending)
    table.locator("xpath=../preceding-sibling::input[1]").fill("v=1999")
    assert table.locator("tbody tr:not([hidden])").count() == 1


def check_themes(page):
    for theme, is_dark in (("light", False), ("dark", True)):
        page.emulate_media(color_scheme=theme)
        for paper in (["body", "backgroundColor"], [".paper", "fill"]):
            assert (page.evaluate(LIGHTNESS, paper) < 0.2) == is_dark
        for ink in (["td", "color"], [".title", "fill"]):
            assert (page.evaluate(LIGHTNESS, ink) > 0.8) == is_dark


with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page()
    complaints, requests = [], []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(str(error)))
    page.on("request", lambda request: requests.append(request.url))
    page.goto((folder / "index.html").as_uri())

    assert hostile_text in page.locator("body").inner_text()
    assert page.locator("script").count() == 1 and page.locator("img").count() == 0
    assert page.evaluate(CLIPPED) == [], page.evaluate(CLIPPED)
    heat_map = page.locator(".plot", has_text="by variant and shape").first
    assert heat_map.bounding_box()["height"] < 1000
    heat_map.locator(".cell").first.hover()
    assert "% over the best" in page.get_by_role("tooltip").inner_text()
    check_tables(page)
    check_themes(page)
    assert complaints == [], complaints
    assert requests == [page.url], requests

for picture in folder.glob("*.svg"):
    assert ElementTree.parse(picture).getroot().tag == "{http://www.w3.org/2000/svg}svg"
