"""Try or check gsquared from a fresh clone. The first run sets up a virtual environment in .venv.

python3 dev.py example      screen the built-in table
python3 dev.py test [...]   run the tests; further arguments go to pytest
python3 dev.py lint         run ruff and mypy
python3 dev.py docs         build the manual as site/index.html; any warning is an error
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = Path(os.environ.get("GSQUARED_VENV", ROOT / ".venv"))
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")

# Each task's extras, and the modules that it runs.
TASKS = {
    "example": ("", [["gsquared", "screen", "--example"]]),
    "test": ("[test]", [["pytest", "-q", "-n", "auto", "--maxprocesses", "4"]]),
    "lint": ("[lint,test]", [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"]]),
    "docs": ("[docs]", [["sphinx", "--quiet", "--fail-on-warning", "--fresh-env", "docs", "site"]]),
}


def run(*arguments):
    if status := subprocess.call([PYTHON, "-m", *arguments], cwd=ROOT):
        sys.exit(status)


def install(extras):
    installed, wanted = ENVIRONMENT / f"installed{extras}", (ROOT / "pyproject.toml").read_bytes()
    if installed.exists() and installed.read_bytes() == wanted:
        return
    print(f"Installing into {ENVIRONMENT}. This is needed only once.", file=sys.stderr)
    if not PYTHON.exists():
        venv.create(ENVIRONMENT, with_pip=True)
    run("pip", "install", "--quiet", "--disable-pip-version-check", "--editable", f".{extras}")
    installed.write_bytes(wanted)


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("gsquared needs Python 3.11 or later.")
    if len(sys.argv) < 2 or sys.argv[1] not in TASKS:
        sys.exit(__doc__)
    extras, commands = TASKS[sys.argv[1]]
    install(extras)
    for command in commands:
        run(*command, *sys.argv[2:])
