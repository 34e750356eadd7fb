"""The report, as a reader uses it in a browser."""

import base64
import io
import json
import os
import shutil
import time
import warnings
from urllib.parse import urlencode

import numpy as np
import polars as pl
import pytest
from report_pages import Reader

import gsquared as gs
from gsquared.io.writing import as_spreadsheet_text

BROWSER, DRIVER = shutil.which("chromium") or shutil.which("chromium-browser"), shutil.which("chromedriver")
pytestmark = pytest.mark.skipif(not (BROWSER and DRIVER), reason="needs Chromium and its driver")
webdriver = pytest.importorskip("selenium.webdriver")
Keys = webdriver.Keys

LIFE = ["Life expectancy at birth (years) female", "Life_expectancy_male"]
MARKUP = [
    "<script>alert(1)</script>",
    '"><img src=x onerror=alert(2)><!--',
    "=1+1",
    'a&x=b#c%20,"d"',
    "气温_℃",
]
LABELS = ["<b>bold</b>", "<a href='x'>&lt;", "@SUM(A1)"]
ROWS = 240


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = BROWSER
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-sync"
    flags += " disable-component-update disable-dev-shm-usage"
    for flag in flags.split() + ["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(DRIVER)) as driver:
        driver.get("about:blank")
        driver.get_log("performance")
        yield driver


@pytest.fixture
def reader(browser):
    """No test may leave an error in the console, or ask the network for anything."""
    (reader := Reader(browser)).resize(1200)
    yield reader
    assert browser.get_log("browser") == []
    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    urls = [
        each["params"]["request"]["url"] for each in events if each["method"] == "Network.requestWillBeSent"
    ]
    assert [url for url in urls if not url.startswith(("data:", "blob:", "file:"))] == []


@pytest.fixture(scope="module")
def write(tmp_path_factory):
    def written(table, **options):
        path = tmp_path_factory.mktemp("report") / "report.html"
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", gs.TableWarning)
            return path, gs.report(table, path, n_jobs=1, **options)

    return written


@pytest.fixture(scope="module")
def health():
    rng = np.random.default_rng(0)
    wealth, heat, *noise = rng.normal(size=(9, ROWS))
    continent, life = rng.integers(1, 6, ROWS), wealth + noise[0] / 2
    table = {LIFE[0]: life, LIFE[1]: life + noise[1] / 20, "Medical_Doctors": wealth + noise[2] / 2}
    table |= {"T": heat, "Total energy": heat**2 + noise[3] / 3, "Tourists": noise[4] / 3 - heat**2}
    table |= {"Continent": continent, "Rainfall": (continent % 2) * 3 + noise[5]}
    table["Sensor"] = np.where(np.arange(ROWS) % 10, 20 + heat + noise[6], -999)
    return table | {f"Indicator number {i} of the survey": wealth + rng.normal(size=ROWS) for i in range(11)}


@pytest.fixture(scope="module")
def screened(write, health):
    return write(health)


@pytest.fixture
def page(screened):
    return screened[0]


def test_a_row_a_cell_a_count_and_a_link_each_lead_to_their_view(reader, screened):
    page, found = screened
    pair = reader.open(page).listed()[1]
    reader.click("#table tbody tr:nth-child(2) .meter")
    assert set(reader.each("#detail h2 b")) == set(pair) and reader.each("#detail .chart .point")
    reader.back().click(".heat td a[title^='T and Total energy']")
    assert reader.text("#detail h2") == "As T rises, Total energy falls and then rises."
    heights = reader.lines()[:, 1]
    assert min(heights[0], heights[-1]) > heights.min() + 0.3
    turning = found.filter(shape="U or hump")["x", "y"].rows()
    assert f"{len(turning)} U or hump" in reader.back().each("#shapes a")
    assert reader.click("#shapes a[href*=hump]").listed() == turning
    assert "Rises and then falls" in reader.each("#detail .card .caption b")
    spot = reader.back().find(".network .trace:nth-last-child(2) .point:nth-child(3)")
    reader.browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", spot)
    webdriver.ActionChains(reader.browser, 0).move_to_element(spot).click().perform()
    assert "Direct link" in reader.settled().each("#detail dt")


def test_a_search_finds_words_in_either_name_and_says_what_was_left_out(reader, write, health, page):
    reader.open(page, "view=pairs").search("life expectancy doctors")
    assert sorted(reader.listed()) == [(name, "Medical_Doctors") for name in LIFE]
    narrowed, _ = write({name: health[name] for name in list(health)[:6]}, top=3)
    assert len(reader.open(narrowed, "view=pairs").listed()) == 3 and "asked for" in reader.text("#count")
    reader.search("doctors life")
    assert len(reader.listed()) == 2
    reader.search("doctors tourists")
    assert reader.listed() == [] and "leaves out 9 pairs that were not found to be related" in reader.text(
        "#count"
    )


def test_a_whole_name_finds_that_columns_pairs_alone(reader, page, health):
    reader.open(page, "view=pairs").search("T")
    assert len(reader.listed()) == len(health) - 1 and all("T" in pair for pair in reader.listed())
    assert ("Total energy", "Tourists") in reader.click("#count a").listed()
    reader.find("#column").send_keys("T", Keys.ENTER)
    assert reader.settled().text("#detail h2") == "T is related to 3 columns."
    assert set(reader.column("Column")[:3]) == {"Total energy", "Tourists", "Sensor"}


@pytest.mark.parametrize("options", [{}, {"top": 3}])
def test_doubts_and_decisions_come_before_the_findings(reader, write, health, page, options):
    reader.open(write(health, **options)[0] if options else page)
    order = ["doubts", "decisions", "answer", "duplicates", "links", "missed", "strongest", "map", "pairs"]
    assert reader.each("main section", "each.id") == [*order, "settings"]
    assert "'Continent' look like codes" in reader.text("#doubts") and "-999" in reader.text(
        "#doubts, #decisions"
    )
    assert min(reader.each("#doubts li", "parseFloat(getComputedStyle(each).fontSize)")) >= 15
    assert reader.each(".clusters a") == LIFE and "Continent" not in reader.text(".card")
    assert len(set(cards := reader.each(".card", "each.hash"))) == len(cards) > 4


def test_codes_get_level_lines(reader, page):
    reader.open(page, "x=Continent&y=Rainfall")
    heights = reader.lines()[:, 1]
    assert len(heights) == 10 and (heights[::2] == heights[1::2]).all()
    assert reader.text("#detail h2").startswith("Rainfall differs between the groups of Continent")


def test_a_targets_page_is_about_it_and_keeps_it_upright(reader, write, rng):
    weight, depth, noise, other = rng.normal(size=(4, 1500))
    price = weight + 0.15 * depth + noise / 4
    table = {
        "weight": weight,
        "depth": depth,
        "stock": price**2 + other / 9,
        "sale": np.where(price < other, "Yes", "No"),
    }
    reader.open(write(table | {"price": price}, target="price")[0])
    assert reader.text("#answer h2").startswith("price is related to 4 of 4 columns")
    assert reader.each("main section", "each.id")[:4] == ["decisions", "answer", "drivers", "strongest"]
    assert reader.each("#drivers td.name")[0] == "weight"
    assert {name.split()[1] for name in reader.each(".card .up")} == {"price"}
    assert len(set(cards := reader.each("#strongest .card", "each.hash"))) == len(cards) == 4
    weights = dict(
        zip(
            reader.column("Column"),
            reader.each("#table .strength", "+getComputedStyle(each).fontWeight"),
            strict=True,
        )
    )
    assert weights["weight"] > weights["depth"] and "very weak" in reader.column("Strength")[-1]
    assert "decreasing (sale=Yes)" in reader.column("Shape")
    row = reader.column("Column").index("stock")
    assert float(reader.column("Explains target")[row]) < float(reader.column("Target explains")[row])
    reader.click("#strongest a[href*=stock]")
    assert "s price rises, stock falls and then rises" in reader.text("#detail h2")
    across, up = reader.lines().T
    assert (np.diff(up) >= 0).all() and min(across[0], across[-1]) > across.min() + 0.3
    reader.back().click("#strongest a[href*=sale]")
    assert "here sale is “Yes”, price tends to be lower" in reader.text("#detail h2")
    assert reader.lines()[0, 1] > reader.lines()[-1, 1]


def test_covariates_and_lags_are_in_the_sentence_and_the_picture(reader, write, rng):
    site, x, noise = rng.normal(size=(3, 300))
    table = {"site": site, "x": x + 3 * site, "y": 3 * site - x + noise / 2}
    reader.open(write(table, given="site")[0]).click("#table tbody a")
    assert reader.text("#detail h2").startswith("Allowing for 'site', as ") and "lower" in reader.text(
        "#detail h2"
    )
    assert reader.lines()[0, 1] > reader.lines()[-1, 1] and "direction reverses" in reader.text(
        "#detail .doubts"
    )
    reader.open(write({"late": np.roll(x, 3) + noise / 4, "early": x}, lags=5)[0])
    assert reader.column("Lag") == ["-3"]
    assert (
        reader.click("#table tbody a").text("#detail h2")
        == "As early rises, late tends to be higher, with early leading by 3 steps."
    )
    assert reader.lines()[-1, 1] > reader.lines()[0, 1] + 0.6 and "3 steps earlier" in reader.text(
        "#detail figure"
    )


def test_a_bound_on_a_pvalue_is_called_one(reader, write, rng):
    x, noise, other = rng.normal(size=(3, 40))
    reader.open(write({"x": x, "y": x + noise / 3, "z": other}, n_resamples=99)[0])
    assert [text.startswith("≤") for text in reader.column("q-value")] == [True, False, False]
    assert "p-value at most 0.010" in reader.click("#table tbody a").text(".facts")


def test_back_returns_to_the_same_search_order_and_place(reader, page):
    reader.open(page, "view=pairs").search("indicator")
    before = reader.listed()
    assert reader.click("#sort-r2").click("#sort-r2").listed() != before
    assert (r2 := list(map(float, reader.column("Straight line")))) == sorted(r2)
    listed, last = reader.click("#more").listed(), "#table tbody tr:last-child a"
    reader.browser.execute_script("arguments[0].scrollIntoView()", reader.find(last))
    top = reader.browser.execute_script("return scrollY")
    assert reader.click(last).listed() == [] and reader.back().listed() == listed and len(listed) == 100
    assert reader.browser.execute_script("return scrollY") == top > 0
    assert reader.browser.switch_to.active_element == reader.find(last)
    reader.browser.get("about:blank")
    for come_again in reader.browser.back, reader.browser.refresh:
        come_again()
        assert (
            reader.settled().listed() == listed
            and reader.find("#search").get_property("value") == "indicator"
        )


def test_the_keyboard_reaches_every_kind_of_view(reader, page):
    reader.open(page, "view=pairs").press(Keys.TAB)
    reader.browser.switch_to.active_element.send_keys("rainfall")
    while reader.browser.switch_to.active_element.tag_name != "a" or not reader.each("#table a:focus"):
        reader.browser.switch_to.active_element.send_keys(Keys.TAB)
    assert set(reader.press(Keys.ENTER).each("#detail h2:focus b")) == {"Continent", "Rainfall"}
    assert reader.press(Keys.TAB).press(Keys.ENTER).text("#detail h2").startswith("Continent is related")
    reader.open(page)
    assert len(reader.each(".heat a[tabindex='0']")) == 1
    reader.find(".heat a[tabindex='0']").send_keys(Keys.ARROW_DOWN, Keys.ARROW_RIGHT)
    assert reader.each(".heat a:focus", "each.closest('tr').rowIndex")[0] > 1
    address = reader.each(".heat a:focus", "each.href")[0]
    assert reader.press(Keys.ENTER).browser.current_url == address and reader.each("#detail .chart")


@pytest.mark.parametrize("view", ["", "column=T", "x=T&y=Tourists"])
def test_a_narrow_window_has_every_number_in_view(reader, page, view):
    reader.resize(390)
    reader.open(page, view)
    edges = reader.each(
        ".strength, td.number, .card, .heat, .facts, .pair .chart", "each.getBoundingClientRect().right"
    )
    assert len(edges) > 2 and max(edges) <= 390
    assert reader.browser.execute_script("return document.documentElement.scrollWidth") <= 390


def test_a4_paper_holds_everything(reader, page, health):
    pdfium = pytest.importorskip("pypdfium2")
    reader.open(page)
    paper = {"paperWidth": 8.27, "paperHeight": 11.69}
    document = pdfium.PdfDocument(
        base64.b64decode(reader.browser.execute_cdp_cmd("Page.printToPDF", paper)["data"])
    )
    text = "".join("".join(sheet.get_textpage().get_text_bounded().split()) for sheet in document)
    document.close()
    last_cells = reader.each(
        "#table tbody tr", "[...each.cells].slice(-4).map((cell) => cell.textContent).join('')"
    )
    wanted = [*last_cells, *reader.each("main h2"), "".join(map(str, range(1, len(health) + 1)))]
    assert [each for each in wanted if "".join(each.split()) not in text] == []
    # A browser shrinks a page that is too wide, so the layout itself must fit the paper.
    reader.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": "print"})
    reader.resize(700)
    edges = reader.each("table, .chart, .main-svg, pre", "each.getBoundingClientRect().right")
    reader.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": ""})
    assert max(edges) <= 700


def test_the_command_at_the_foot_names_files_but_not_folders(reader, run_cli, health, tmp_path):
    (folder := tmp_path / "someone's own").mkdir()
    pl.DataFrame(health).select("T", mg=pl.col("Tourists")).rename({"mg": "mg/L"}).write_csv(
        folder / "my data.csv"
    )
    page = folder / "out.html"
    assert run_cli("screen", folder / "my data.csv", "--target", "mg/L", f"--report={page}").status == 0
    assert (
        reader.open(page).text("#settings pre")
        == "gsquared screen 'my data.csv' --target mg/L --report=out.html"
    )
    assert tmp_path.name not in page.read_text("utf-8")


@pytest.mark.parametrize("target", [None, MARKUP[1]])
def test_names_and_labels_stay_text_in_every_view_and_in_the_export(reader, write, rng, tmp_path, target):
    level, shared = rng.integers(0, 3, 150), rng.normal(size=150)
    table = {name: shared + level + rng.normal(size=150) for name in MARKUP[1:]}
    page, found = write({MARKUP[0]: np.array(LABELS)[level]} | table, title=MARKUP[0], target=target)

    def is_harmless():
        return reader.browser.execute_script(
            "return !document.querySelector('img, main script, svg a, tspan[style]')"
        )

    assert reader.open(page).text("h1") == MARKUP[0] and is_harmless()
    assert set(reader.each("#table td.name")) == set(MARKUP) - {target}
    reader.browser.execute_cdp_cmd(
        "Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(tmp_path)}
    )
    reader.click("#export")
    for name in MARKUP:
        assert reader.open(page, urlencode({"column": name})).each("#detail h2 b")[0] == name
        assert name in reader.click("#table tbody a").each("#detail h2 b") and is_harmless()
    reader.open(page, urlencode({"x": MARKUP[0], "y": MARKUP[1]}))
    assert set(reader.each("#detail .xtick text")) == set(LABELS) and is_harmless()
    assert (
        "<img src=y>" in reader.open(page, urlencode({"column": "<img src=y>"})).text("#detail")
        and is_harmless()
    )
    for _ in range(200):
        if not (tmp_path / "pairs.csv").exists():
            time.sleep(0.05)
    saved = pl.read_csv(io.BytesIO((tmp_path / "pairs.csv").read_bytes()))
    assert saved["x", "y"].rows() == as_spreadsheet_text(found)["x", "y"].rows() and "'=1+1" in saved["x"]
    assert saved["statistic"].to_list() == pytest.approx(found["statistic"].to_list(), rel=1e-3)
