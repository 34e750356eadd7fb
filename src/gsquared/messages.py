"""Notes and errors as data, so that Python and the command line can each name their own options."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from enum import Enum, auto


@dataclass(frozen=True)
class Option:
    """An option that a message mentions, by its Python name, and the value to give it if there is one."""

    name: str
    value: object = field(default=None, hash=False)  # it may be a list or a dict
    function: str | None = None  # the one that takes it, where the function that was called may not


Part = str | Option
Spelling = Callable[[Option], str]


def in_python(option: Option) -> str:
    argument = option.name if option.value is None else f"{option.name}={option.value!r}"
    if option.function is None:
        return argument
    return f"{option.function}(..., {argument}{'=...' * (option.value is None)})"


def worded(parts: tuple[Part, ...], spelling: Spelling = in_python) -> str:
    return "".join(part if isinstance(part, str) else spelling(part) for part in parts)


class Topic(Enum):
    """What a note is about, from the most pressing to the least."""

    DOUBT = auto()  # the results may be wrong until the user looks
    ROWS = auto()  # what the rows were taken to be
    CHANGED = auto()  # cells or rows were left out, matched or recoded
    SKIPPED = auto()  # columns were left out
    GUESSED = auto()  # how a file was read


@dataclass(frozen=True, init=False)
class Note:
    topic: Topic
    parts: tuple[Part, ...]

    def __init__(self, topic: Topic, *parts: Part) -> None:
        object.__setattr__(self, "topic", topic)
        object.__setattr__(self, "parts", parts)

    def __str__(self) -> str:
        return worded(self.parts)


def by_urgency(notes: Iterable[Note]) -> tuple[Note, ...]:
    return tuple(sorted(dict.fromkeys(notes), key=lambda note: note.topic.value))


class InputError(ValueError):
    """A mistake whose remedy names an option. Its arguments are the parts of the message."""

    def __str__(self) -> str:
        return worded(self.args)
