"""The project as a whole: its layers and its packaging."""

import ast
import os
import re
import subprocess
import sys
import venv
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "src" / "gsquared"
LAYERS = [
    "cli",
    "studies",
    "reporting",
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
