"""The project as a whole: its layers, its manual and its packaging."""

import ast
import os
import re
import shlex
import shutil
import subprocess
import sys
import venv
from graphlib import TopologicalSorter
from pathlib import Path

import pytest
import typer

import gsquared as gs
from gsquared.cli.main import app
from gsquared.data import EXAMPLE_PATH
from gsquared.measures import registry

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "src" / "gsquared"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# The examples of each released manual, which must keep running as they are.
RELEASED_EXAMPLES = sorted((ROOT / "tests" / "reference").glob("manual-*/*.txt"))
LAYERS = [
    "cli",
    "studies",
    "plots",
    "api",
    "search",
    "screening",
    "inference",
    "dataset",
    "score_tests",
    "measures",
    "io",
    "tables",
    "numerics",
    "data",
    "system",
    "messages",
]


def imports_by_module():
    """What each module imports of the package, inside functions and for type checking too."""
    paths = {".".join(path.relative_to(SOURCE).with_suffix("").parts): path for path in SOURCE.rglob("*.py")}
    paths = {name.removesuffix(".__init__"): path for name, path in paths.items()}
    found = {name: set() for name in paths}
    for name, path in paths.items():
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                for imported in (f"{prefix}{alias.name}" for alias in node.names):
                    if (inner := imported.removeprefix("gsquared.")) != imported:
                        found[name] |= {inner if inner in paths else inner.rpartition(".")[0]} & paths.keys()
    return found


def test_imports_point_only_down():
    def depth(module):
        return LAYERS.index(module.partition(".")[0])

    imports = {name: used for name, used in imports_by_module().items() if not name.startswith("__")}
    assert [(name, other) for name in imports for other in imports[name] if depth(other) < depth(name)] == []


def test_no_modules_import_each_other_in_a_circle():
    imports = imports_by_module()
    assert "screening.screen" in imports["api.screens"]
    assert set(TopologicalSorter(imports).static_order()) == imports.keys()


def test_every_public_name_measure_and_option_is_documented():
    reference = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    public = {name: getattr(gs, name) for name in gs.__all__}
    assert [name for name, value in public.items() if not value.__doc__] == []
    options = [
        option.opts[-1]
        for command in typer.main.get_command(app).commands.values()
        for option in command.params
        if option.opts[-1].startswith("-")
    ]
    assert [name for name in [*public, *options] if not re.search(rf"[` ]{name}\b", reference)] == []
    choosing = (ROOT / "docs" / "choosing.md").read_text(encoding="utf-8")
    assert [name for name in gs.measure_names() if f"`{name}`" not in choosing] == []


@pytest.mark.parametrize("page", PAGES + RELEASED_EXAMPLES, ids=lambda page: page.name)
@pytest.mark.filterwarnings("ignore::gsquared.TableWarning")
def test_examples_run_and_links_resolve(page, tmp_path, monkeypatch, run_cli):
    """Blocks marked `python`, and gsquared commands in blocks marked `console`, run in order."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(registry, "_MEASURES", dict(registry._MEASURES))
    shutil.copy(EXAMPLE_PATH, "weather.csv")
    text, names = page.read_text(encoding="utf-8"), {"__name__": __name__}
    for language, block in re.findall(r"^```(python|console)\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        if language == "python":
            exec(block, names)
        for command in re.findall(r"^\$ gsquared (.*)", block, re.MULTILINE):
            result = run_cli(*shlex.split(command))
            assert result.status == 0, result.err
    links = re.findall(r"\]\((?!http)([^)#]+)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_with_no_extras_runs_outside_the_checkout(source, tmp_path):
    venv.create(tmp_path / "venv", with_pip=True)
    programs = tmp_path / "venv" / ("Scripts" if os.name == "nt" else "bin")
    wanted = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        subprocess.run([programs / "pip", "wheel", "-q", "--no-deps", "-w", tmp_path, ROOT], check=True)
        wanted = next(tmp_path.glob("*.whl"))
    subprocess.run([programs / "pip", "install", "-q", wanted], check=True)
    command = [programs / "gsquared", "screen", "--example"]
    done = subprocess.run([*command, "--report", "out.html"], cwd=tmp_path, capture_output=True, text=True)
    assert "date,temp_max,1461,0.77" in done.stdout and (tmp_path / "out.html").exists()
    failed = subprocess.run(
        [*command, "--scheduler", "127.0.0.1:1"], cwd=tmp_path, capture_output=True, text=True
    )
    assert failed.returncode == 1 and "dask extra" in failed.stderr


def test_one_measure_imports_no_other():
    code = "import sys, gsquared as gs; gs.score(range(9), range(9), 'pearson'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert [
        name for name in loaded if re.match(r"gsquared\.measures\.(g2|mic|ace|distance)|polars", name)
    ] == []


def test_first_use_compiles_only_what_the_measure_needs(tmp_path):
    code = "import gsquared as gs; gs.score(range(9), range(9), 'spearman')"
    subprocess.run(
        [sys.executable, "-c", code], env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}, check=True
    )
    compiled = {path.name.partition(".")[0] for path in tmp_path.rglob("*.nbc")}
    assert compiled == {"usability", "sorting", "ranks", "standardising", "pearson"}
