"""The reader page in Chromium, on a real gateway."""

import re

import pytest
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from playwright.sync_api import expect

from jumpback.service.client import Client
from jumpback.service.training_topic import read_jump_backs
from jumpback.web import vendor
from tests.support import eventually, lacking

PHONE = {"viewport": {"width": 390, "height": 780}, "has_touch": True, "is_mobile": True}

expect.set_options(timeout=30_000)


@pytest.fixture(autouse=True)
def pdfjs():
    if vendor.missing():
        lacking("PDF.js is not installed: run python -m jumpback.web.vendor")


@pytest.fixture
def worker(start, settings):
    """One that is answering already."""
    start("worker", "--min-read", 0.5)
    with Client(settings=settings) as client:

        def answers():
            client.publish("probe", "m", "seek", page=2)
            return next(client.recommendations(timeout=0.5), None)

        eventually(answers)


def read_to(page, address, number):
    page.goto(address)
    expect(page.locator("#connection")).to_have_text("Connected")
    for _ in range(number - 1):
        page.keyboard.press("ArrowRight")
    expect_page(page, number)


def expect_page(page, number):
    expect(page.locator("#position")).to_have_text(f"Page {number} of 24")
    expect(page.locator(f'.page[data-page-number="{number}"] canvas')).to_be_visible()


def answer(gateway, number, start_page, pages):
    """In place of a worker, offer these pages in answer to the reader's event of that number."""
    [event] = eventually(lambda: [e for e in gateway.events() if e["id"].endswith(f"-{number}")])
    shortcuts = [{"page": page, "reason": "<b>Why</b>"} for page in pages]
    gateway.recommend(
        (event["student"], {"event_id": event["id"], "page": start_page, "shortcuts": shortcuts})
    )


def first_shortcut(page):
    card = page.locator(".shortcut").first
    return card, int(card.locator("strong").inner_text().removeprefix("Page "))


def test_touch_the_bar_take_a_shortcut_and_the_jump_back_reaches_the_trainer(worker, gateway, new_page):
    page = new_page()
    read_to(page, f"{gateway.url}/#token={gateway.token('ann')}", 20)
    assert "token" not in page.url

    page.hover("#bar")
    card, target = first_shortcut(page)
    expect(card.locator(".reason")).not_to_be_empty()
    card.click()
    expect_page(page, target)
    page.wait_for_timeout(600)  # the student reads
    page.get_by_role("button", name="Return to page 20").click()
    expect_page(page, 20)

    [found] = eventually(lambda: read_jump_backs(gateway.settings))
    assert (found.student, found.material, found.pages) == ("ann", "sample", 24)
    assert (found.start_page, found.end_page, found.via) == (20, target, "shortcut")


def test_by_keyboard_flipping_back_offers_other_pages_than_the_one_on_screen(gateway, new_page):
    page = new_page()
    read_to(page, f"{gateway.url}/#token={gateway.token('ann')}", 4)
    page.keyboard.press("ArrowLeft")
    answer(gateway, 5, 4, [3, 1, 2])
    expect(page.locator(".shortcut strong")).to_have_text(["Page 1", "Page 2"])
    expect(page.locator(".reason").first).to_have_text("<b>Why</b>")
    page.keyboard.press("2")
    expect_page(page, 2)
    page.keyboard.press("r")
    expect_page(page, 4)
    page.keyboard.press("s")
    answer(gateway, 8, 4, [3, 1, 2])
    expect(page.locator(".shortcut")).to_have_count(3)
    page.keyboard.press("Escape")
    expect(page.locator(".shortcut")).to_have_count(0)


def test_on_a_phone_a_guests_first_touch_keeps_the_page_and_the_cards_fit(start_gateway, new_page):
    gateway, page = start_gateway("--guests"), new_page(**PHONE)
    read_to(page, gateway.url, 22)
    page.tap("#bar")
    answer(gateway, 23, 22, [19, 20, 21])
    expect(page.locator(".shortcut")).to_have_count(3)
    expect_page(page, 22)

    boxes = [card.bounding_box() for card in page.locator(".shortcut").all()]
    edges = [0, *(edge for box in boxes for edge in (box["x"], box["x"] + box["width"])), 390]
    assert edges == sorted(edges)
    card, target = first_shortcut(page)
    card.tap()
    expect_page(page, target)
    page.tap("#return")
    expect_page(page, 22)


def test_a_students_own_pdf_is_a_new_material_and_a_broken_one_changes_nothing(gateway, new_page, tmp_path):
    own, broken = tmp_path / "<b>notes.pdf", tmp_path / "broken.pdf"
    broken.write_text("not a PDF")
    with PdfPages(own) as pdf:
        for _ in range(3):
            pdf.savefig(Figure())
    page = new_page()
    read_to(page, f"{gateway.url}/#token={gateway.token('ann')}", 2)

    page.set_input_files("#file", broken)
    expect(page.locator("#notice")).to_contain_text("broken.pdf could not be opened")
    expect_page(page, 2)
    page.set_input_files("#file", own)
    expect(page.locator("#position")).to_have_text("Page 1 of 3")
    expect(page.locator("h1")).to_have_text("<b>notes.pdf")

    events = eventually(lambda: len(events := gateway.events()) >= 4 and events)
    assert [e["action"] for e in events if e["material"] == "sample"] == ["open", "flip", "close"]
    [opened] = [event for event in events if event["material"] != "sample"]
    assert re.fullmatch(r"pdf-[0-9a-f]{32}", opened["material"])
    assert (opened["action"], opened["page"], opened["pages"]) == ("open", 1, 3)


def test_the_page_says_what_to_do_without_a_token_or_without_pdfjs(gateway, new_page):
    page = new_page()
    page.goto(gateway.url)
    expect(page.locator("#notice")).to_contain_text("jumpback token STUDENT")
    page.goto(f"{page.url}#token={gateway.token('ann', -1)}")
    expect(page.locator("#notice")).to_contain_text("the token has expired")

    page.route("**/vendor/**", lambda route: route.fulfill(status=404))
    page.reload()
    expect(page.locator("#notice")).to_contain_text("python -m jumpback.web.vendor")


def test_the_api_documentation_works_offline(gateway, new_page):
    page = new_page()
    page.goto(f"{gateway.url}/docs")
    page.get_by_text("/v1/events").click()
    expect(page.get_by_text("Kafka has every event.")).to_be_visible()
    expect(page.locator(".errors-wrapper")).to_have_count(0)
