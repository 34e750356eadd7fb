"""Plots under any style, and with names in any script. A missing glyph warns, which fails a test."""

import io

import matplotlib.pyplot as plt
import numpy as np
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager
from matplotlib.text import Text

import gsquared as gs
from gsquared.plots import fonts

# From a private area of Unicode, so that no real font holds them.
NAME, LEVEL = "\U0010ff01\U0010ff02", "\U0010ff03"


@pytest.fixture(autouse=True)
def fresh_fonts(monkeypatch):
    plt.switch_backend("agg")
    monkeypatch.setattr(font_manager.fontManager, "ttflist", list(font_manager.fontManager.ttflist))
    for remembering in fonts._fallbacks, fonts._add_new_fonts, fonts._say_no_font:
        remembering.cache_clear()
    yield
    plt.close("all")


def install_font(path, monkeypatch):
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0)), pen.lineTo((0, 700)), pen.lineTo((700, 0)), pen.closePath()
    builder, glyph = FontBuilder(1000), pen.glyph()
    builder.setupGlyphOrder([".notdef", "mark"])
    builder.setupCharacterMap(dict.fromkeys(map(ord, NAME + LEVEL), "mark"))
    builder.setupGlyf({".notdef": glyph, "mark": glyph})
    builder.setupHorizontalMetrics({".notdef": (1000, 0), "mark": (1000, 0)})
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({"familyName": "Made Up", "styleName": "Regular"})
    builder.setupOS2(), builder.setupPost(), builder.save(path)
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: [str(path)])


def drawn_texts(rng):
    table = {NAME: rng.normal(size=30), "β": [LEVEL, "b"] * 15}
    axes = [*gs.plots.gallery(table, [(NAME, "β")]), gs.plots.heat_map(gs.matrix(table))]
    for ax in axes:
        ax.figure.savefig(io.BytesIO(), format="png", dpi=30)
    return {text.get_text() for ax in axes for text in ax.findobj(Text)}


def test_a_font_that_holds_the_script_is_found_even_if_newly_installed(tmp_path, monkeypatch, rng, caplog):
    install_font(tmp_path / "made-up.ttf", monkeypatch)
    assert {NAME, LEVEL, "β"} <= drawn_texts(rng) and fonts.NO_FONT not in caplog.messages


def test_without_such_a_font_names_stay_distinct_and_the_remedy_is_given_once(rng, caplog):
    assert {r"\U0010ff01\U0010ff02", r"\U0010ff03", "β"} <= drawn_texts(rng)
    assert caplog.messages.count(fonts.NO_FONT) == 1


def test_the_report_is_the_same_under_a_dark_style(tmp_path, rng):
    x = rng.normal(size=50)
    gs.report({"x": x, "y": x**2}, tmp_path / "plain.html")
    with plt.style.context("dark_background"):
        gs.report({"x": x, "y": x**2}, tmp_path / "dark.html")
        assert plt.rcParams["text.color"] == "white"
    assert (tmp_path / "dark.html").read_bytes() == (tmp_path / "plain.html").read_bytes()


@pytest.mark.parametrize("style", ["default", "dark_background"])
def test_the_densest_points_stand_out_most(style, rng):
    with plt.style.context(style):
        ax = gs.plots.pair(*rng.normal(size=(2, 30_000)))
    sparse, dense = np.abs(ax.images[0].cmap([0.0, 1.0]) - ax.get_facecolor()).sum(axis=1)
    assert dense > 2 > sparse > 0.3
