"""What a column's name says of its role."""

import re
from functools import lru_cache

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+")
_FILLER = {
    "no",
    "nr",
    "num",
    "number",
    "index",
    "idx",
    "code",
    "of",
    "the",
    "utc",
    "local",
    "calendar",
    "fiscal",
}
# From the coarsest to the finest. Those that name no unit come last.
_TIME_UNITS = (
    {"year", "yr", "yyyy"},
    {"season", "quarter", "qtr"},
    {"month", "mnth", "mon", "mo"},
    {"week", "wk"},
    {"date", "day", "doy", "weekday", "dow", "wday", "yday"},
    {"hour", "hr"},
    {"minute"},
    {"time", "times", "t", "timestamp", "datetime", "timepoint", "step", "period", "wave", "visit",
     "occasion", "session", "trial", "round", "collection", "days", "weeks", "months"},
)  # fmt: skip
_UNIT_OF = {word: unit for unit, words in enumerate(_TIME_UNITS) for word in words}
DAY, ANY_TIME = _UNIT_OF["day"], _UNIT_OF["time"]
_SUBJECTS = {
    *("subject", "subj", "sub", "patient", "participant", "donor", "person", "individual", "respondent"),
    *("animal", "mouse", "rat", "user", "customer", "household", "child", "student"),
}
_IDENTIFIERS = {"id", "uid", "pid", "identifier", "usubjid", "ptid", "idcode"}
_LETTERS = {"id", "sub", *(word[:4] for word in _SUBJECTS | _IDENTIFIERS | _UNIT_OF.keys() if len(word) > 1)}
_MAY_HAVE_ROLE = re.compile("|".join(sorted(_LETTERS)) + "|^t$", re.IGNORECASE)


def names_a_role(name: str) -> bool:
    # A quick first look, for tables of many thousands of columns.
    if not _MAY_HAVE_ROLE.search(name):
        return False
    return time_unit(name) is not None or names_subjects(name) or names_identifiers(name)


def time_unit(name: str) -> int | None:
    """For a name such as `year`, `week_num` or `day of week`: its place from coarse to fine."""
    words = _words(name)
    return _UNIT_OF[words[0]] if words and all(word in _UNIT_OF for word in words) else None


def names_subjects(name: str) -> bool:
    """Such as `patient`, `Subject No` or `SubjectID`."""
    words = [word for word in _words(name) if word not in _IDENTIFIERS]
    return len(words) == 1 and words[0].removesuffix("id") in _SUBJECTS


def names_identifiers(name: str) -> bool:
    words = _words(name)
    return bool(words) and (words[-1] in _IDENTIFIERS or (words[0] == "id" and not words[-1].isdigit()))


def names_births(name: str) -> bool:
    return any(word.startswith(("birth", "born", "dob")) for word in _words(name))


@lru_cache(maxsize=4096)
def _words(name: str) -> tuple[str, ...]:
    return tuple(word for word in map(str.lower, _WORD.findall(name)) if word not in _FILLER)
