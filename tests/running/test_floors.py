"""The oldest versions that pyproject.toml allows really work."""

import os
import re
import subprocess
import tomllib
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
FOR_DEVELOPERS = "test", "lint", "docs"


def floors():
    """Each requirement that a user can meet, held to its floor."""
    extras = PROJECT["optional-dependencies"]
    optional = [each for extra in extras if extra not in FOR_DEVELOPERS for each in extras[extra]]
    return [requirement.replace(">=", "==", 1) for requirement in PROJECT["dependencies"] + optional]


def test_every_requirement_has_a_floor_and_no_ceiling():
    assert [each for each in floors() if not re.fullmatch(r"[\w.\[\]-]+==[\d.]+( ?;.*)?", each)] == []
    assert any(each.startswith("polars==1.") for each in floors())


@pytest.mark.slow
def test_the_suite_passes_on_the_floors(tmp_path):
    """Run it on the oldest Python that is supported, since old releases have no wheels for newer ones."""
    venv.create(tmp_path / "venv", with_pip=True)
    python = tmp_path / "venv" / ("Scripts" if os.name == "nt" else "bin") / "python"
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "numba"), "PYTHONPATH": ""}
    for arguments in (
        ["pip", "install", "--quiet", "--prefer-binary", "--editable", ".[test]", *floors()],
        # Old libraries call what their own, newer, dependencies have deprecated.
        ["pytest", "--quiet", "-p", "no:cacheprovider", "-W", "ignore::DeprecationWarning"],
    ):
        subprocess.run([python, "-m", *arguments], cwd=ROOT, env=environment, check=True)
