"""What kind of file some bytes are."""

import re
from enum import Enum

from gsquared.messages import InputError
from gsquared.tables.conventions import reading_option


class Format(Enum):
    """Each format that is read, by its first bytes."""

    WORKBOOK = rb"PK\x03\x04|\xd0\xcf\x11\xe0"
    PARQUET = rb"PAR1\x15"
    ARROW = rb"ARROW1\0\0|\xff\xff\xff\xff"
    STATA = rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01"
    SPSS = rb"\$FL[23]"
    SPSS_PORTABLE = rb".{0,100}ASCII SPSS PORT FILE"
    SAS = rb"\0{12}\xc2\xea\x81\x60"
    SAS_TRANSPORT = rb"HEADER RECORD\*{7}LIB"
    TEXT = rb""


_UNREAD = {
    rb"%%MatrixMarket": "a Matrix Market (.mtx) matrix",
    rb"RD[AX][23]\n|[AX]\n\0\0\0": "R data (.rds or .RData)",
    rb"MATLAB [57]\.": "MATLAB data",
    rb"\x93NUMPY": "a NumPy array",
    rb"\x80[\x02-\x05]": "a Python pickle",
    rb"SQLite format|.{8}DUCK": "a database",
    rb"CDF[\x01\x02\x05]": "NetCDF",
    rb"FEA1": "Feather version 1",
    rb"Obj\x01|ORC[\0-\x1f]": "Avro or ORC",
    rb"FCS[23]\.\d": "flow cytometry (.fcs) data",
    rb"SIMPLE  =": "FITS data",
    rb"%PDF-": "a PDF document",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*": "a picture, not text",
    rb".{257}ustar|7z\xbc\xaf|Rar!\x1a": "an archive of other files",
    rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|\?xml|table)": "a web page or XML",
    rb'(\xef\xbb\xbf)?\s*((\[\s*)?\{\s*"|\[\s*\[)': "JSON",
    rb"version https://git-lfs": "a Git LFS pointer, and its data have not been fetched",
}
_READ = "Give delimited text such as CSV, a workbook, Parquet, Arrow, .h5ad, or a Stata, SPSS or SAS file."


def format_of(data: bytes) -> Format:
    """Raises for a format that is known but not read."""
    head = data[:512]
    for signature, name in _UNREAD.items():
        if re.match(signature, head, re.DOTALL):
            raise ValueError(f"The file is {name}. {_READ}")
    return next(known for known in Format if re.match(known.value, head, re.DOTALL))


def check_is_text(decoded: bytes) -> None:
    if re.search(rb"[\x01-\x08]|\0.\0.\0", decoded[:200]):
        raise InputError("The file is not text, or needs ", reading_option("encoding"), f". {_READ}")
