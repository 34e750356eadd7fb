import json
import os
import re
import shutil

import numpy as np
import polars as pl
import pytest

import gsquared as gs
from gsquared.plots.reporting import report

NAMES = ["<script>alert(1)</script>", "$x^2$", "{{7*7}}", '"><img src=x onerror=alert(2)><!--', "气温_℃"]
BROWSER, DRIVER = shutil.which("chromium") or shutil.which("chromium-browser"), shutil.which("chromedriver")


@pytest.fixture(scope="module")
def table():
    x, a, b, c, d = np.random.default_rng(0).normal(size=(5, 80))
    return dict(zip(NAMES, [x, x**2 + a / 4, x + b, c, d], strict=True))


@pytest.fixture(scope="module")
def page(table, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    with pytest.warns(gs.TableWarning, match="constant"):
        report(table | {"<b>flat</b>": np.ones(80)}, path, title=NAMES[0], penalty=2.5)
    return path


def table_in(path):
    data = json.loads(re.search(r'type="application/json">(.*?)</script>', path.read_text("utf-8"))[1])
    return [(data["texts"][row[0]], data["texts"][row[1]]) for row in data["rows"]]


def test_the_page_says_what_was_found_skipped_and_asked(page, table):
    text, expected = page.read_text("utf-8"), gs.screen(table, penalty=2.5)
    assert f"{(expected['qvalue'] <= 0.05).sum()} of 10 pairs are related" in text
    assert "What a correlation matrix would miss" in text and "&lt;b&gt;flat&lt;/b&gt;&#39;: constant" in text
    assert "gs.screen(table, penalty=2.5)" in text and f"gsquared {gs.__version__}" in text
    assert table_in(page) == expected["x", "y"].rows()
    assert not re.search(r'(src|href)="(?!data:|#)', text)


@pytest.mark.skipif(not (BROWSER and DRIVER), reason="needs Chromium and its driver")
def test_in_a_browser_it_sorts_and_searches_without_errors_or_requests(page):
    webdriver = pytest.importorskip("selenium.webdriver")
    options = webdriver.ChromeOptions()
    options.binary_location = BROWSER
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-sync"
    flags += " disable-component-update disable-dev-shm-usage"
    for flag in flags.split() + ["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(DRIVER)) as browser:

        def shown(selector):
            return browser.execute_script(
                "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector
            )

        def column(name):
            return shown(f"#table td:nth-child({shown('#table th').index(name) + 1})")

        browser.get("about:blank")
        browser.get_log("performance")
        browser.get(page.as_uri())
        assert shown("h1") == [NAMES[0]] and set(column("x") + column("y")) == set(
            shown(".heat .label")
        ) == set(NAMES)
        assert all(any(name in label for label in shown(".name")) for name in NAMES[:3])
        assert browser.execute_script("return [...document.images].every(image => image.naturalWidth)")
        heading, before = browser.find_element("xpath", "//th/button[.='r2']"), list(map(float, column("r2")))
        assert before != sorted(before, reverse=True)
        for descending in True, False:
            heading.click()
            assert list(map(float, column("r2"))) == sorted(before, reverse=descending)
        search = browser.find_element("id", "search")
        search.send_keys("$X^2$")
        assert len(column("x")) == 4
        search.send_keys(" <script> hump")
        assert (column("x"), column("y")) == ([NAMES[0]], [NAMES[1]])
        assert browser.get_log("browser") == []
        events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
        urls = {e["params"]["request"]["url"] for e in events if e["method"] == "Network.requestWillBeSent"}
        assert {url for url in urls if not url.startswith("data:")} == {page.as_uri()}


def test_keeping_few_pairs_narrows_the_table_but_not_the_summary(table, tmp_path):
    options = {"sort": "nonlinearity", "top": 1}
    found = report(table, tmp_path / "one.html", **options)
    assert found.equals(gs.screen(table, **options)) and table_in(tmp_path / "one.html") == [tuple(NAMES[:2])]
    assert 'id="increasing"' in (tmp_path / "one.html").read_text("utf-8")


@pytest.mark.parametrize(
    "options",
    [
        {"measure": ["pearson", "g2"], "target": NAMES[2]},
        {"pvalues": False, "columns": NAMES[:2]},
        {"columns": NAMES[3:]},
        {"min_statistic": 2, "columns": NAMES[3:]},
        {"measure": "dcor", "groups": {"a": NAMES[:2], "b": NAMES[2:4], "c": NAMES[4:]}},
    ],
)
def test_every_kind_of_screen_has_a_report(table, tmp_path, options):
    found = report(table, tmp_path / "out.html", **options)
    assert table_in(tmp_path / "out.html") == found["x", "y"].rows()


def test_a_large_screen_with_long_names_stays_small(tmp_path, rng, monkeypatch):
    monkeypatch.setattr("gsquared.screening.screen.MOST_RANKED_IN_PARQUET", 5000)
    values = rng.normal(size=(400, 30)) / 2 + rng.normal(size=30)
    table = pl.DataFrame({f"{i} {'long name ' * 300}": row for i, row in enumerate(values)})
    assert report(table, tmp_path / "big.html", output=tmp_path / "all.parquet") is None
    assert (tmp_path / "big.html").stat().st_size < 2e6 and len(table_in(tmp_path / "big.html")) >= 500


def test_a_bad_path_is_refused_before_any_work(table, tmp_path):
    with pytest.raises(ValueError, match=r"End the name with \.html"):
        report(table, tmp_path / "out.pdf", progress=pytest.fail)
