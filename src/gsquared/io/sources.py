"""The bytes of a file or of standard input, unpacked and decoded."""

import codecs
import importlib
import io
import os
import re
import sys
import zipfile
import zlib
from pathlib import Path

from gsquared.tables.limits import check_unpacked
from gsquared.tables.names import nearest

_PACKERS = {b"\x1f\x8b": "gzip", b"BZh91AY": "bz2", b"\xfd7zXZ\0": "lzma"}
# In order of trust: text that is valid UTF-8 is next to never anything else.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_CHUNK = 2**25


def read_bytes(path: str | os.PathLike[str]) -> bytes:
    data = sys.stdin.buffer.read() if path == "-" else _read_file(Path(path).expanduser())
    for signature, module in _PACKERS.items():
        if data.startswith(signature):
            return _unpack(data, module)
    return data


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


def _unpack(data: bytes, module: str) -> bytes:
    packer = importlib.import_module(module)
    unpacked = io.BytesIO()
    try:
        with packer.open(io.BytesIO(data)) as stream:
            while chunk := stream.read(_CHUNK):
                unpacked.write(chunk)
                check_unpacked(unpacked.tell())
    except (OSError, EOFError, zlib.error, getattr(packer, "LZMAError", OSError)) as error:
        raise ValueError(f"The compressed file is damaged or incomplete ({error}). Fetch it again.") from None
    return unpacked.getvalue()


def check_archive(data: bytes) -> None:
    """Refuse a zip archive that is no workbook, or that would unpack past the limit."""
    try:
        members = zipfile.ZipFile(io.BytesIO(data)).infolist()
    except zipfile.BadZipFile:
        raise ValueError(
            "The workbook or archive is damaged or incomplete. Save or fetch it again."
        ) from None
    if not any(member.filename.startswith(("xl/", "content.xml")) for member in members):
        raise ValueError("The file is a zip archive, not a table. Unzip it first.")
    check_unpacked(sum(member.file_size for member in members))


def to_utf8(data: bytes, encoding: str | None, notes: list[str]) -> bytes:
    if encoding is None and data.isascii():
        return data
    if encoding is None:
        from charset_normalizer import from_bytes

        possible = [match.encoding for match in from_bytes(data, cp_isolation=_ENCODINGS, threshold=1.0)]
        if not possible:
            raise ValueError("The file is not text in a usual encoding. Name its encoding with --encoding.")
        encoding = min(possible, key=_ENCODINGS.index)
        if encoding == "utf_8":
            return data.removeprefix(codecs.BOM_UTF8)
        if encoding == "cp1252":
            notes.append("Read the text as Windows-1252. If names look wrong, use --encoding.")
    try:
        return data.decode(encoding).removeprefix("\ufeff").encode()
    except (LookupError, UnicodeError) as error:
        raise ValueError(f"Cannot read the file as {encoding} ({error}). Try another --encoding.") from None


def check_is_delimited(data: bytes) -> None:
    """Refuse what is plainly something else, such as a download that fetched a web page."""
    if re.match(rb"\s*<(!doctype|html|\?xml|table)", data[:200], re.IGNORECASE):
        found = "a web page or XML"
    elif re.match(rb'\s*(\[\s*)?\{\s*"', data[:200]):
        found = "JSON"
    elif re.search(rb"[\x01-\x08]|^%PDF|\0.\0.\0", data[:200]):
        found = "not text, or needs --encoding"
    else:
        return
    raise ValueError(f"The file is {found}. Give delimited text such as CSV, a workbook, Parquet or Arrow.")
