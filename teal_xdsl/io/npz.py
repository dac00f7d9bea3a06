"""The archives of `scipy.sparse.save_npz`, of pydata/sparse, and of `numpy.savez` with one array."""

import zipfile
import zlib
from io import BufferedIOBase, BytesIO
from types import SimpleNamespace

import numpy as np

from teal_xdsl.errors import TealError
from teal_xdsl.io.contents import Contents, Entries
from teal_xdsl.io.hints import Hints
from teal_xdsl.io.line_writer import is_dense, require_zero_fill
from teal_xdsl.io.npy import parse_array
from teal_xdsl.io.source import Source
from teal_xdsl.runtime.interop.scipy_matrices import from_compressed
from teal_xdsl.runtime.tensor import Tensor, storage_of
from teal_xdsl.runtime.tensors.entries import check_coordinates, has_overhang, unpack
from teal_xdsl.runtime.tensors.memory import Array
from teal_xdsl.runtime.tensors.numbers import as_array, as_shape

_COMPRESSED = ("csr", "csc", "bsr")


def recognizes(source: Source) -> bool:
    return source.head.startswith(b"PK\x03\x04")


def read(source: Source, hints: Hints) -> Contents:
    members = _members(source)
    if not {"data", "shape"} <= members.keys():
        if len(members) != 1:
            found = ", ".join(map(repr, list(members)[:8])) or "nothing"
            raise source.error(f"expected a sparse matrix or one array in the archive, found {found}")
        return parse_array(members.popitem()[1])

    def member(name: str) -> Array:
        if name not in members:
            raise source.error(f"the archive lacks the array '{name}'")
        return parse_array(members[name], "SU" if name == "format" else "biufc")

    if "fill_value" in members and member("fill_value").any():
        raise source.error(
            "the tensor's fill is not 0; load it with sparse.load_npz, and pass it to teal.tensor"
        )
    format = _name(member("format")) if "format" in members else "coo"
    shape, values = as_shape(member("shape").ravel().tolist()), as_array(member("data"))
    if format in _COMPRESSED and len(shape) in ((1, 2) if format == "csr" else (2,)):
        matrix = SimpleNamespace(
            format=format, data=values, indptr=member("indptr"), indices=member("indices")
        )
        storage = from_compressed(matrix, shape, None)
        coords, values = unpack(storage)
        return Entries([*coords, values], shape, format=str(storage.type.format))
    if format == "dia" and len(shape) == 2:
        return _diagonals(member("offsets"), values, shape)
    if format != "coo":
        raise source.error(f"unknown sparse format {format[:20]!r} for the shape {shape}")
    coords = list(np.atleast_2d(member("coords"))) if "coords" in members else [member("row"), member("col")]
    if len(coords) != len(shape) or values.ndim != 1 or any(row.shape != values.shape for row in coords):
        raise source.error(f"the coordinates do not fit the shape {shape} and the {values.size} values")
    for dimension, row in enumerate(coords):
        check_coordinates(row, shape[dimension], dimension)
    return Entries([*(np.array(row, np.int64) for row in coords), values.copy()], shape, format="coo")


def _name(text: Array) -> str:
    """From bytes, or from the wide characters of older files."""
    return text.tobytes().replace(b"\0", b"").decode("latin-1")


def _members(source: Source) -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(BytesIO(source.content())) as archive:
            members = archive.infolist()
            # The other methods are not NumPy's, and unpack without regard to the declared size.
            methods = {member.compress_type for member in members} - {
                zipfile.ZIP_STORED,
                zipfile.ZIP_DEFLATED,
            }
            if methods or not all(member.filename.endswith(".npy") for member in members):
                raise source.error(
                    "this zip archive is not NumPy's; unpack it, or save a spreadsheet as .csv"
                )
            source.limit_expansion(sum(member.file_size for member in members))
            return {
                each.filename.removesuffix(".npy"): archive.open(each).read(each.file_size)
                for each in members
            }
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OverflowError) as error:
        raise source.error(f"the archive is damaged or cut short: {error}") from None


def _diagonals(offsets: Array, values: Array, shape: tuple[int, ...]) -> Entries:
    if offsets.dtype.kind != "i" or values.ndim != 2 or offsets.shape != values.shape[:1]:
        raise TealError(f"offsets of shape {offsets.shape} do not fit diagonals of shape {values.shape}")
    diagonals, columns = np.nonzero(values[:, : shape[1]])
    rows = columns - offsets[diagonals]
    inside = (rows >= 0) & (rows < shape[0])
    return Entries([rows[inside], columns[inside], values[diagonals, columns][inside]], shape)


def write(file: BufferedIOBase, tensor: Tensor) -> None:
    archive = BytesIO()  # a zip file is written with seeks, which a pipe lacks
    if is_dense(tensor):
        np.savez(archive, tensor.to_numpy())
    else:
        require_zero_fill(tensor, "SciPy's .npz")
        np.savez(archive, shape=tensor.shape, _is_array=True, allow_pickle=False, **_sparse_arrays(tensor))
    file.write(archive.getbuffer())


def _sparse_arrays(tensor: Tensor) -> dict[str, Array]:
    storage, name = storage_of(tensor), tensor.format[:3]
    if name in _COMPRESSED and not has_overhang(storage):
        positions, coordinates, values = storage.arrays
        values = values.reshape(-1, *storage.type.format.block)
        return {
            "format": np.array(name.encode()),
            "indptr": positions,
            "indices": coordinates,
            "data": values,
        }
    coords, values = tensor.to_coo()
    places = {"row": coords[0], "col": coords[1]} if tensor.ndim == 2 else {"coords": coords}
    return {"format": np.array(b"coo"), "data": values, **places}
