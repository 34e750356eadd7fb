"""The manual and the docstrings: their examples run, and give what they show."""

import doctest
import inspect
import re
import shlex
import shutil

import matplotlib.pyplot as plt
import pytest
import typer
from manual_examples import EXAMPLE, PAGES, ROOT, run_example

import gsquared as gs
from gsquared.cli.main import app
from gsquared.data import EXAMPLE_PATH
from gsquared.measures import registry

# The examples of each released manual, which must keep running as they are.
RELEASED_EXAMPLES = sorted((ROOT / "tests" / "reference").glob("manual-*/*.txt"))
PUBLIC = {name: getattr(gs, name) for name in gs.__all__}
DECIMAL, TINY = re.compile(r"(-?\d+\.\d+)"), re.compile(r"[\d.]+e-\d+")


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """A folder that holds weather.csv, and a registry that examples may add to."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(registry, "_MEASURES", dict(registry._MEASURES))
    shutil.copy(EXAMPLE_PATH, "weather.csv")
    yield
    plt.close("all")


def reads_the_same(shown, printed):
    """But for spacing, and what another processor may round otherwise: last digits, and tiny p-values."""
    ours, theirs = (DECIMAL.split(TINY.sub("tiny", " ".join(text.split()))) for text in (shown, printed))
    return ours[::2] == theirs[::2] and all(
        abs(float(a) - float(b)) < 1.5 * 10 ** -len(a.partition(".")[2])
        for a, b in zip(ours[1::2], theirs[1::2], strict=True)
    )


def test_only_spacing_and_rounding_may_differ():
    assert reads_the_same("age  0.116 2e-31", "age 0.117\n2.1e-31")
    assert not any(reads_the_same("age 0.116", other) for other in ("age 0.118", "pay 0.116", "age 1e-9"))


def test_every_public_name_measure_and_option_is_documented():
    reference = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    assert [name for name, value in PUBLIC.items() if not value.__doc__] == []
    options = [
        option.opts[-1]
        for command in typer.main.get_command(app).commands.values()
        for option in command.params
        if option.opts[-1].startswith("-")
    ]
    assert [name for name in [*PUBLIC, *options] if not re.search(rf"[` ]{name}\b", reference)] == []
    choosing = (ROOT / "docs" / "choosing.md").read_text(encoding="utf-8")
    assert [name for name in gs.measure_names() if f"`{name}`" not in choosing] == []


@pytest.mark.parametrize("page", PAGES + RELEASED_EXAMPLES, ids=lambda page: page.name)
def test_examples_give_what_the_page_shows_and_links_resolve(page, scratch, run_cli):
    """Blocks marked `python`, and gsquared commands in blocks marked `console`, run in order."""
    text, names = page.read_text(encoding="utf-8"), {"__name__": __name__}
    for example in EXAMPLE.finditer(text):
        if example["language"] == "python":
            printed = run_example(example["code"], names)
            assert example["output"] is None or reads_the_same(example["output"], printed), (
                f"If this is right, run scripts/manual_examples.py {page}, and reread the page:\n{printed}"
            )
            assert not example["picture"] or plt.get_fignums()
        for command in re.findall(r"^\$ gsquared (.*)", example["code"], re.MULTILINE):
            result = run_cli(*shlex.split(command))
            assert result.status == 0, result.err
    links = re.findall(r"\]\((?!http)([^)#]+)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("page", sorted((ROOT / "docs").glob("guide-*.md")), ids=lambda page: page.name)
def test_a_guide_has_small_pictures_that_its_own_code_draws(page):
    text = page.read_text(encoding="utf-8")
    drawn = [example["picture"] for example in EXAMPLE.finditer(text) if example["picture"]]
    assert 0 < len(drawn) == text.count("![")
    assert max((page.parent / picture).stat().st_size for picture in drawn) < 60_000


@pytest.mark.parametrize("name", [name for name, value in PUBLIC.items() if callable(value)])
@pytest.mark.filterwarnings("ignore::gsquared.TableWarning")
def test_docstring_examples_give_what_they_show(name, scratch):
    examples = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__, {}, name, None, None)
    failed, tried = doctest.DocTestRunner(verbose=False).run(examples)
    assert not failed
    assert tried or inspect.isclass(PUBLIC[name]) or PUBLIC[name].__module__.startswith("gsquared.plots")


def test_the_scores_quoted_for_unrelated_columns(rng):
    assert "average 0.2 with 23 rows, and 0.013 with 225" in (ROOT / "docs" / "reading-scores.md").read_text(
        "utf-8"
    )
    for n, quoted in (23, 0.2), (225, 0.013):
        scores = gs.screen(rng.normal(size=(n, 60)), pvalues=False)["statistic"]
        assert scores.mean() == pytest.approx(quoted, rel=0.1)


def test_the_version_is_the_same_everywhere():
    changelog, citation = ((ROOT / name).read_text("utf-8") for name in ("CHANGELOG.md", "CITATION.cff"))
    assert re.search(r"^## (.*)", changelog, re.MULTILINE)[1] == gs.__version__
    assert f"\nversion: {gs.__version__}\n" in citation
