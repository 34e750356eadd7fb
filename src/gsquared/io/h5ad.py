"""AnnData's .h5ad files."""

import io
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from gsquared.messages import InputError
from gsquared.tables.annotated import RAW, Annotated, check_layer
from gsquared.tables.frames import is_sparse
from gsquared.tables.limits import check_memory

SIGNATURE = b"\x89HDF"
_COPIES = 3  # as it is read, as it is sorted by column, and to spare


def is_hdf5_file(path: str | os.PathLike[str]) -> bool:
    """Whether it can be opened where it lies. A pipe cannot be looked into without being used up."""
    file = Path(path).expanduser()
    with suppress(OSError):
        if path != "-" and file.is_file():
            with file.open("rb") as stream:
                return stream.read(len(SIGNATURE)) == SIGNATURE
    return False


def read_h5ad(source: Path | bytes, layer: str | None) -> Annotated:
    """Only the one matrix is read: the other layers and the graphs may be far larger."""
    try:
        import h5py
        from anndata.io import read_elem
    except ImportError:
        raise ValueError('The file is HDF5. To read an .h5ad file, pip install "gsquared[h5ad]".') from None
    try:
        with h5py.File(io.BytesIO(source) if isinstance(source, bytes) else source, "r") as file:
            if not isinstance(file.get("obs"), h5py.Group):
                raise InputError(
                    "The file is HDF5, but not an .h5ad file from anndata 0.7 or later. "
                    "Load it with anndata or Scanpy, and save it with write_h5ad."
                )
            layers = list(file.get("layers", ()))
            check_layer(layer, layers, has_x="X" in file, has_raw="raw/X" in file)
            holder = file[RAW] if layer == RAW and layer not in layers else file
            stored = file["layers"][layer] if layer in layers else holder["X"]
            _check_fits(list(stored.values()) if isinstance(stored, h5py.Group) else [stored])
            matrix, var, obs = map(read_elem, (stored, holder["var"], file["obs"]))
            if is_sparse(matrix):
                matrix.check_format(full_check=True)
            return Annotated(matrix, list(var.index), obs)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # HDF5, anndata and SciPy each have errors of their own
        reason = str(error).partition("\n")[0]
        raise ValueError(
            f"The .h5ad file is damaged, incomplete or from a newer anndata ({reason})."
        ) from None


def _check_fits(arrays: list[Any]) -> None:
    check_memory(_COPIES * sum(array.nbytes for array in arrays), "Reading the matrix")
