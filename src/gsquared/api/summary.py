"""A screen's findings in plain words, for the terminal and the report."""

from gsquared.screening.driver import Totals
from gsquared.screening.overview import Overview

# The least statistic for each word. They are the squares of correlations of about 0.9, 0.7, 0.5 and 0.3.
STRENGTHS = {"very strong": 0.8, "strong": 0.5, "moderate": 0.25, "weak": 0.1, "very weak": 0.0}


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def related(totals: Totals) -> str:
    count = f"{totals.discoveries:,}" if totals.discoveries else "None"
    return f"{count} of {counted(totals.scored, 'pair')} {'is' if totals.discoveries == 1 else 'are'} related"


def missed(overview: Overview) -> str | None:
    """What a correlation matrix would have missed, if anything."""
    bent, grouped = overview.bent, overview.counts["by group"]
    if not bent + grouped:
        return None
    pairs = [
        f"{counted(bent, 'pair')} where the trend turns or only the spread changes" * bool(bent),
        f"{counted(grouped, 'pair')} with a category" * bool(grouped),
    ]
    weak = "" if overview.misses_much else " Those are very weak, or in doubt."
    return f"A correlation matrix would miss or understate {', and '.join(filter(None, pairs))}.{weak}"


def by_shape(overview: Overview) -> str:
    return ", ".join(f"{count:,} {shape}" for shape, count in overview.counts.items() if count)
