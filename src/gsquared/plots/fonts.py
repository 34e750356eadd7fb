"""Fonts for users' text in any script. Matplotlib's own has no Chinese, Japanese or Korean."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from typing import Any

from matplotlib import font_manager, rcParams
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, fontManager
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

NO_FONT = (
    "No installed font has some of the characters in these names, so they are drawn as their codes. "
    "Install a font for their script, such as Noto Sans CJK."
)


def lettered(texts: Iterable[str]) -> tuple[list[str], dict[str, Any]]:
    """The texts as they can be drawn, and the options to draw them with."""
    texts, families = list(texts), list(rcParams["font.family"])
    lacking = {character for text in texts for character in text if not character.isascii()}
    for family in families if lacking else ():
        lacking -= _held(font_manager.findfont(FontProperties(family=[family])), frozenset(lacking))
    others, undrawable = _fallbacks(frozenset(lacking)) if lacking else ((), frozenset())
    if undrawable:
        _say_no_font()
        codes = {ord(each): each.encode("unicode_escape").decode() for each in undrawable}
        texts = [text.translate(codes) for text in texts]
    return texts, {"fontfamily": [*families, *others]} if others else {}


def with_fonts(figure: Figure) -> Figure:
    """The same for a finished figure."""
    for artist in figure.findobj(Text):
        (text,), fonts = lettered([artist.get_text()])
        artist.set(text=text, **fonts)
    return figure


@cache
def _say_no_font() -> None:
    logging.getLogger("gsquared").warning(NO_FONT)


@cache
def _fallbacks(lacking: frozenset[str]) -> tuple[tuple[str, ...], frozenset[str]]:
    """Families that hold these characters, and the characters that none holds."""
    families = []
    for family, file in _installed():
        if held := _held(file, lacking):
            families.append(family)
            if not (lacking := lacking - held):
                break
    return tuple(families), lacking


def _installed() -> Iterator[tuple[str, str]]:
    """Families and their files, plain sans-serif ones first."""
    _add_new_fonts()
    for font in sorted(
        fontManager.ttflist,
        key=lambda f: (f.style != "normal", f.weight != 400, "Sans" not in f.name, f.name),
    ):
        if not font.name.replace(" ", "").lstrip(".").startswith("LastResort"):  # it draws boxes
            yield font.name, font.fname


@cache
def _add_new_fonts() -> None:
    """Matplotlib lists the fonts once, and never sees one that is installed later."""
    for file in sorted(set(font_manager.findSystemFonts()) - {font.fname for font in fontManager.ttflist}):
        with suppress(OSError, RuntimeError, ValueError):  # such as a font of bitmaps
            fontManager.addfont(file)


def _held(file: str, characters: frozenset[str]) -> frozenset[str]:
    try:
        font = FT2Font(file)
    except (OSError, RuntimeError):  # it has been removed since it was listed
        return frozenset()
    return frozenset(character for character in characters if font.get_char_index(ord(character)))
