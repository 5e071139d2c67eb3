"""The book, as `make book` built it."""

import re

import pytest
from playwright.sync_api import expect

from tests.support import BOOK

CHAPTER = "notebooks/03_sliding_window"
PAGES = [
    path.relative_to(BOOK).as_posix()
    for path in sorted(BOOK.rglob("*.html"))
    if "_static" not in path.parts
]
# The first words of each table that is wider than the room which it has.
CUT_TABLES = """
[...document.querySelectorAll('article table')]
    .filter(table => table.parentElement.scrollWidth > table.parentElement.clientWidth + 1)
    .map(table => `${table.offsetWidth} px: ${table.innerText.slice(0, 40)}`)"""
# The least distance between the texts of two cells that are side by side, in pixels.
NARROWEST_GAP = """
Math.min(...[...document.querySelectorAll('.cell_output thead + tbody td + td')].map(cell => {
    const [left, right] = [cell.previousElementSibling, cell].map(one => {
        const text = document.createRange();
        text.selectNodeContents(one);
        return one.textContent ? text.getBoundingClientRect() : {left: 1e6, right: -1e6};
    });
    return right.left - left.right;
}))"""


def test_tables_have_gaps_charts_have_alt_text_and_answers_are_folded(book, page):
    page.goto(f"{book}/{CHAPTER}.html")
    answer = page.locator(".cell", has_text="cut_map(history)")
    expect(answer.locator("img")).to_be_hidden()
    answer.get_by_text("Show the result").click()
    expect(answer.locator("img")).to_be_visible()
    assert 12 <= page.evaluate(NARROWEST_GAP) < 1_000
    texts = [image.get_attribute("alt") for image in page.locator(".cell_output img").all()]
    assert len(texts) >= 3 and all(len(text.split()) > 4 for text in texts)


@pytest.mark.parametrize("query", ["03", "orphan", "03 orphans"])
def test_search_finds_a_chapter_by_its_number_or_its_words(query, book, page):
    page.goto(f"{book}/search.html?q={query}")
    expect(page.locator("ul.search a", has_text="03 · The sliding window").first).to_be_visible()


def test_a_search_excerpt_holds_no_menu_text(book, page):
    page.goto(f"{book}/search.html?q=sliding")
    expect(page.locator("p.search-summary")).to_contain_text("finished")
    expect(page.locator("ul.search p.context").nth(5)).to_be_visible()
    excerpts = " ".join(page.locator("ul.search p.context").all_inner_texts())
    assert not re.search(r"System Settings|Contents\s", excerpts)


def test_every_page_fits_a_laptop_and_a_phone(book, page):
    """On a phone a wide table may scroll by itself. On a laptop all of it must show."""
    faults = []
    for name in PAGES:
        page.set_viewport_size({"width": 1280, "height": 800})
        page.goto(f"{book}/{name}")
        page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
        faults += [(name, "table", text) for text in page.evaluate(CUT_TABLES)]
        for width in (1280, 360):
            page.set_viewport_size({"width": width, "height": 800})
            if (found := page.evaluate("document.documentElement.scrollWidth")) > width:
                faults.append((name, width, found))
    assert len(PAGES) > 50 and faults == []


def test_the_phones_contents_drawer_closes_after_a_choice(book, page):
    page.set_viewport_size({"width": 360, "height": 800})
    page.goto(f"{book}/{CHAPTER}.html")
    page.locator(".secondary-toggle").click()
    page.locator("dialog[open]").get_by_role("link", name="Questions").click()
    expect(page.locator("dialog[open]")).to_have_count(0)
    expect(page.get_by_role("heading", name="Questions")).to_be_in_viewport()


def test_a_widget_has_its_picture(book, page):
    page.goto(f"{book}/{CHAPTER}.html")
    output = page.locator(".cell_output", has_text="to get the controls")
    expect(output.locator("img, table").first).to_be_visible()


def test_a_link_to_the_library_opens_the_file_as_a_page(book, page):
    page.goto(f"{book}/{CHAPTER}.html")
    page.locator("article a[href*='techniques/window']").first.click()
    expect(page.locator("article pre")).to_contain_text("def trim_history(")
