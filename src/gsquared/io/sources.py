"""The bytes of a file or of standard input, unpacked and decoded."""

import io
import os
import sys
from pathlib import Path

from gsquared.messages import InputError, Note, Topic
from gsquared.tables.conventions import reading_option
from gsquared.tables.limits import check_unpacked
from gsquared.tables.names import nearest

_CHUNK = 2**25


def read_bytes(path: str | os.PathLike[str]) -> bytes:
    from xopen import xopen

    packed = sys.stdin.buffer.read() if path == "-" else _read_file(Path(path).expanduser())
    chunks, size = [], 0
    try:
        # A chunk as long as the file spares a plain one any copy.
        with xopen(io.BytesIO(packed), "rb", threads=0) as stream:
            while chunk := stream.read(max(len(packed), _CHUNK)):
                chunks.append(chunk)
                check_unpacked(size := size + len(chunk))
    except (ValueError, MemoryError):
        raise
    except Exception as error:  # each method of compression has errors of its own
        raise ValueError(f"The compressed file is damaged or incomplete ({error}). Fetch it again.") from None
    return b"".join(chunks)


def _read_file(path: Path) -> bytes:
    try:
        check_unpacked(path.stat().st_size)
        return path.read_bytes()
    except FileNotFoundError:
        others = {other.stem: other.name for other in path.parent.glob("*") if other != path}
        near = others.get(nearest(path.stem, list(others)) or "")
        raise ValueError(f"There is no file {path}." + (f" Did you mean {near!r}?" if near else "")) from None
    except OSError as error:
        raise ValueError(f"Cannot read {path}: {error.strerror}.") from None


def to_utf8(data: bytes, encoding: str | None, notes: list[Note]) -> bytes:
    option = reading_option("encoding")
    if encoding is not None:
        try:
            return data.decode(encoding).removeprefix("\ufeff").encode()
        except (LookupError, UnicodeError) as error:
            problem = f"Cannot read the file as {encoding} ({error}). Try another with "
            raise InputError(problem, option, ".") from None
    if data.isascii():
        return data
    from bs4.dammit import UnicodeDammit

    # It goes by a byte-order mark, then by these in order. Detectors that weigh the text garble some UTF-8.
    text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
    if text.unicode_markup is None or text.contains_replacement_characters:
        raise InputError("The file is not text in a usual encoding. Name its encoding with ", option, ".")
    if not (found := str(text.original_encoding)).startswith("utf"):
        notes.append(
            Note(Topic.GUESSED, f"Read the text as {found.title()}. If names look wrong, use ", option, ".")
        )
    return text.unicode_markup.encode()
