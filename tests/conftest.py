import sys
import zlib
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture
def rng(request):
    """A generator seeded by the test's own name."""
    return np.random.default_rng(zlib.crc32(request.node.name.encode()))


@pytest.fixture
def run_cli(monkeypatch, capsys):
    """Run the command in this process, and return its status, output and messages."""
    from gsquared.cli.main import main

    def run(*arguments, terminal=False):
        monkeypatch.setattr(sys, "argv", ["gsquared", *map(str, arguments)])
        monkeypatch.setattr(sys.stdout, "isatty", lambda: terminal)
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        if isinstance(stop.value.code, str):
            return SimpleNamespace(status=1, out=out, err=err + stop.value.code)
        return SimpleNamespace(status=stop.value.code or 0, out=out, err=err)

    return run
