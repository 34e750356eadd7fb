"""Timing peers that are R packages, inside R, so that its start-up does not count."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from harness import Entrant

_SCRIPT = """
suppressMessages(library({package}))
d <- matrix(readBin(commandArgs(TRUE)[1], "double", {size}), ncol = {columns}, byrow = TRUE)
x <- d[, 1]; y <- d[, 2]
job <- function() {{ {code} }}
times <- c()
while (length(times) < 2 || (sum(times[-1]) < 0.3 && length(times) < 500)) {{
  start <- Sys.time(); job(); times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
}}
cat(min(times))
"""


def r_peer(package, code, table, scale=1.0):
    """A dict of one peer, or none if it is not installed. `code` sees the table as d, and as x and y."""
    check = ["Rscript", "-e", f"stopifnot(nzchar(system.file(package = '{package}')))"]
    if not shutil.which("Rscript") or subprocess.run(check, capture_output=True, check=False).returncode:
        return {}

    def run():
        script = _SCRIPT.format(package=package, size=table.size, columns=table.shape[1], code=code)
        with tempfile.TemporaryDirectory() as folder:
            data, source = Path(folder, "table"), Path(folder, "job.R")
            np.ascontiguousarray(table, np.float64).tofile(data)
            source.write_text(script)
            return float(subprocess.check_output(["Rscript", source, data], text=True).split()[-1])

    return {f"R {package}": Entrant(run, scale, times_itself=True)}
