"""Run the manual's examples, and rewrite what its pages show of them.

    python scripts/manual_examples.py [PAGE ...]

A `text` block right after a `python` block shows what that prints, notes first. A picture right after either
shows the figure that it draws. The tests check both.
"""

import contextlib
import io
import os
import re
import shutil
import sys
import tempfile
import textwrap
import warnings
from pathlib import Path
from unittest import mock

import matplotlib.pyplot as plt
from PIL import Image

import gsquared as gs
from gsquared.data import EXAMPLE_PATH

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
WIDTH = 88
EXAMPLE = re.compile(
    r"^```(?P<language>python|console)\n(?P<code>.*?)^```$"
    r"(?:\n\n```text\n(?P<output>.*?)^```$)?"
    r"(?:\n\n!\[[^\]]*\]\((?P<picture>[^)]+)\))?",
    re.MULTILINE | re.DOTALL,
)


def run_example(code, names):
    """What the code prints, after its notes. Its figures stay open."""
    plt.close("all")
    with (
        warnings.catch_warnings(record=True) as caught,
        contextlib.redirect_stdout(io.StringIO()) as printed,
        mock.patch.dict(os.environ, COLUMNS=str(WIDTH)),
    ):
        warnings.simplefilter("always", gs.TableWarning)
        exec(code, names)
    notes = [line for warning in caught for line in f"TableWarning: {warning.message}".splitlines()]
    lines = [part for note in notes for part in textwrap.wrap(note, WIDTH)] + printed.getvalue().splitlines()
    return "".join(f"{line.rstrip()}\n" for line in lines)


def save_picture(path):
    drawn = io.BytesIO()
    plt.savefig(drawn, format="png", dpi=100)
    Image.open(drawn).convert("RGB").quantize(128).save(path, optimize=True)


def refresh(page):
    names = {"__name__": __name__}

    def refreshed(example):
        if example["language"] != "python":
            return example[0]
        output = run_example(example["code"], names)
        if example["picture"]:
            save_picture(page.parent / example["picture"])
        if example["output"] is None:
            return example[0]
        (start, end), text = example.span("output"), example.string
        return text[example.start() : start] + output + text[end : example.end()]

    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        shutil.copy(EXAMPLE_PATH, "weather.csv")
        page.write_text(EXAMPLE.sub(refreshed, page.read_text(encoding="utf-8")), encoding="utf-8")


if __name__ == "__main__":
    plt.switch_backend("agg")
    for chosen in [Path(name).resolve() for name in sys.argv[1:]] or PAGES:
        refresh(chosen)
