"""The report in a real browser: the Chromium on PATH. Screenshots go to each test's folder."""

import io
import shutil

import pandas as pd
import pytest
from PIL import Image, ImageStat
from playwright.sync_api import sync_playwright

import gradrace
from gradrace.cli.main import main

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
PHONE, A4 = {"width": 390, "height": 844}, {"width": 718, "height": 1000}  # inside 1 cm margins

pytestmark = [
    pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on PATH"),
    pytest.mark.xdist_group("views"),
]

SMALLEST_FIGURE_TEXT = """() => Math.min(...[...document.querySelectorAll("svg text")]
    .filter(text => text.getClientRects().length && text.closest("div").offsetWidth)
    .map(text => {
        const {a, b} = text.getScreenCTM();
        return parseFloat(text.style.fontSize) * Math.hypot(a, b);
    }))"""
CUT_OFF = """() => [document.documentElement, ...document.querySelectorAll(".scroll, td, pre")]
    .filter(each => each.scrollWidth > each.clientWidth + 1).map(each => each.innerText)"""


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        flags = [*OFFLINE, "--disable-quic", "--disable-gpu", "--no-first-run"]
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=flags)


@pytest.fixture(scope="module")
def pages(race_folder, cleveland, tmp_path_factory):
    sweep = tmp_path_factory.mktemp("sweep")
    keys = {"batch_size": [128, "full", 4, 16], "alpha": [0.03, 1e-5], "steps": 300}
    gradrace.sweep(cleveland, out=sweep, **keys)
    main(["report", str(sweep)])
    return {"race": race_folder / "report.html", "sweep": sweep / "report.html"}


@pytest.fixture
def visit(browser, pages, tmp_path):
    """Opens a page, and holds it to no errors and no request for any other file."""
    opened, complaints = [], []

    def open_page(name, **options):
        page, address = browser.new_page(offline=True, **options), pages[name].as_uri()
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error))
        page.on("request", lambda asked: asked.url == address or complaints.append(asked.url))
        page.goto(address)
        opened.append(page)
        return page

    yield open_page
    for page in opened:
        page.screenshot(path=tmp_path / "page.png")
        page.close()
    assert complaints == []


def column(page, heading):
    return page.locator("table").first.locator(f'td[data-heading="{heading}"]').all_inner_texts()


def test_the_keyboard_sorts_and_moves_on(visit):
    page = visit("race")
    page.get_by_role("button", name="#").focus()
    page.keyboard.press("Tab")
    assert page.evaluate("document.activeElement.innerText") == "Optimizer"
    page.keyboard.press("Enter")
    assert column(page, "Optimizer") == ["adam", "gd", "lbfgs", "newton", "sgd"]
    page.keyboard.press("Space")
    assert column(page, "Optimizer") == ["sgd", "newton", "lbfgs", "gd", "adam"]
    for _ in range(8):
        page.keyboard.press("Tab")
    assert page.evaluate("document.activeElement.download") == "ranking.csv"


def test_sorting_is_by_value_with_misses_last(visit):
    page = visit("sweep")
    page.get_by_role("button", name="batch_size").click()
    assert column(page, "batch_size")[::2] == ["4", "16", "128", "full"]
    for descending in (False, True):
        page.get_by_role("button", name="Work to it").click()
        cells = column(page, "Work to it")
        costs = [float(cell) for cell in cells[: cells.index("not reached")]]
        assert len(costs) > 1
        assert costs == sorted(costs, reverse=descending)
        assert set(cells[len(costs) :]) == {"not reached"}


@pytest.mark.parametrize("name", ["race", "sweep"])
@pytest.mark.parametrize(("media", "size"), [("screen", PHONE), ("print", A4)])
def test_on_a_phone_and_in_print_all_is_legible_and_whole(visit, tmp_path, name, media, size):
    page = visit(name, viewport=size)
    page.emulate_media(media=media)
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert page.evaluate(CUT_OFF) == []
    assert 10 <= page.evaluate(SMALLEST_FIGURE_TEXT) < 16
    page.locator("figure").last.scroll_into_view_if_needed()


def test_without_scripts_the_reader_still_chooses_what_to_show(visit):
    page = visit("race", java_script_enabled=False)
    panels = page.locator(".switch [role=img]:visible")
    assert panels.count() == 5
    page.get_by_label("adam", exact=True).uncheck()
    page.get_by_label("Seconds", exact=True).check()
    labels = [panel.get_attribute("aria-label") for panel in panels.all()]
    assert {label.split(":")[0] for label in labels} == {"gd", "sgd", "newton", "lbfgs"}
    assert all(label.endswith("Time (s)") for label in labels)
    assert page.get_by_role("button").count() == 0


@pytest.mark.parametrize("name", ["race", "sweep"])
def test_every_link_and_reference_leads_to_one_place(visit, name):
    page = visit(name)
    ids = page.eval_on_selector_all("[id]", "all => all.map(each => each.id)")
    links = page.eval_on_selector_all("[href^='#']", "all => all.map(a => a.getAttribute('href'))")
    assert len(ids) == len(set(ids))
    assert {link[1:] for link in links} <= set(ids)
    assert page.locator("nav a").count() == page.locator("h2").count() > 2


def test_a_dark_theme_darkens_the_page_and_its_figures(visit):
    page = visit("race", color_scheme="dark")
    shot = page.locator("#figure-race_work .panels").screenshot()
    grey = Image.open(io.BytesIO(shot)).convert("L")
    assert ImageStat.Stat(grey).median[0] < 40
    assert grey.getextrema()[1] > 170  # the text


def test_figures_and_tables_download(visit, race, race_folder):
    page = visit("race")

    def download(name):
        with page.expect_download() as started:
            page.get_by_label(f"Download {name}").click()
        return started.value.path()

    assert list(pd.read_csv(download("ranking.csv")).work) == pytest.approx(list(race.ranking.work))
    for name in ("ranking.tex", "figures/race_work.pdf"):
        assert download(name.split("/")[-1]).read_bytes() == (race_folder / name).read_bytes()
    assert page.locator("figure:not(:has(a[download$='.pdf']))").count() == 0
    assert page.locator("a[download$='.csv']").count() == page.locator("table").count()
