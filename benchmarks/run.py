"""Run benchmarks: `python benchmarks/run.py [GROUP [TEXT]]` runs the jobs of GROUP that contain TEXT."""

import importlib
import sys
import warnings
from pathlib import Path

from harness import report

GROUPS = sorted(path.stem.removeprefix("jobs_") for path in Path(__file__).parent.glob("jobs_*.py"))

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for group in sys.argv[1:2] or GROUPS:
        print(f"\n## {group.capitalize()}\n")
        jobs = importlib.import_module(f"jobs_{group}")
        if hasattr(jobs, "print_table"):
            jobs.print_table(*sys.argv[2:3])
        else:
            report(jobs.races(), *sys.argv[2:3])
