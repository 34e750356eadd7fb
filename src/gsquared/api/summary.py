"""A screen's findings in plain words, for the terminal and the report."""

from gsquared.screening.driver import Totals
from gsquared.screening.overview import Overview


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
    weak = "" if overview.misses_much else " None of those is strong."
    return f"A correlation matrix would miss or understate {', and '.join(filter(None, pairs))}.{weak}"


def by_shape(overview: Overview) -> str:
    return ", ".join(f"{count:,} {shape}" for shape, count in overview.counts.items() if count)
