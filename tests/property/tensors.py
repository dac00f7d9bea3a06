"""Random formats and operands, and what makes a sparse tensor well formed."""

import numpy as np

import teal_xdsl as teal
from teal_xdsl.runtime.tensor import storage_of
from teal_xdsl.runtime.tensors.entries import pack


def chance(random, percent):
    """False is the simpler outcome, towards which Hypothesis shrinks."""
    return random.randrange(100) >= 100 - percent


def draw_format(random, order):
    if order == 2 and chance(random, 60):
        block = f"bsr({random.randint(1, 4)},{random.randint(1, 4)})"
        return random.choice(["csr", "csr", "csc", "dcsr", "dcsc", "coo", block, "dia", "ell"])
    if chance(random, 25):
        return random.choice(["csf", "coo"])
    letters = ""
    while len(letters) < order:
        length = random.choice([1, 1, random.randint(1, order - len(letters))])
        letters += random.choice("sdsdb") if length == 1 else f"u{'c' * (length - 2)}q"
    if order > 1 and letters[-1] != "q" and chance(random, 15):
        letters = letters[:-1] + random.choice("eo")
    return f"{letters}:{','.join(map(str, random.sample(range(order), order)))}"


def draw_fill(random, dtype):
    others = {"b": [True], "u": [1, 3], "i": [1, -2], "f": [1, -2, np.inf, -np.inf], "c": [1, 2j]}
    return random.choice(others[dtype.kind]) if chance(random, 20) else 0


def draw_entries(random, shape, dtype, fill):
    """Small numbers, whose sums and products seldom round, among fills; some slices hold only fills."""
    generator = np.random.default_rng(random.randrange(2**16))
    data = generator.integers(0 if dtype.kind in "bu" else -3, 2 if dtype.kind == "b" else 5, shape)
    if dtype.kind == "c":
        data = data + 1j * generator.integers(-2, 3, shape)
    if dtype.kind in "fc" and chance(random, 30):
        data = data / 2
    is_kept = generator.random(shape) < random.choice([0.5, 1, 0.3, 0.8, 0.1, 1, 0.5, 0.02])
    if len(shape) > 1 and chance(random, 30):
        axis = random.randrange(len(shape))
        is_kept &= generator.random([extent if n == axis else 1 for n, extent in enumerate(shape)]) < 0.6
    return np.where(is_kept, data, fill).astype(dtype)


def draw_strides(random, data):
    """The same array, transposed in memory or with gaps between its rows."""
    if not data.ndim or not chance(random, 30):
        return data
    if chance(random, 50):
        return np.asfortranarray(data)
    view = np.ones([extent + 3 for extent in data.shape], data.dtype)[(slice(1, -2),) * data.ndim]
    view[...] = data
    return view


def assert_well_formed(tensor: teal.Tensor):
    """The arrays make a tree whose entries are inside the shape, sorted and free of duplicates."""
    storage = storage_of(tensor)
    if any(level.kind.has_holes for level in storage.type.format.levels):
        # Python packs the same entries into the same arrays.
        packed = pack(*tensor.to_coo(), tensor.shape, storage.type.format, tensor.fill)
        if not storage.type.format.stores_padding:
            assert all(map(np.array_equal, packed.arrays[:-1], storage.arrays[:-1]))
        assert len(np.unique(tensor.to_coo()[0], axis=1).T) == tensor.nnz
        return
    arrays, paths = iter(storage.arrays), np.zeros((1, 0), np.int64)
    for level in storage.type.format.levels:
        extent = level.extent(tensor.shape[level.dimension])
        if level.kind.name == "dense":
            lengths, coordinates = extent, np.tile(np.arange(extent), len(paths))
        elif level.kind.name == "singleton":
            lengths, coordinates = 1, next(arrays)
        else:
            positions, coordinates = next(arrays), next(arrays)
            assert positions[0] == 0
            assert len(positions) == len(paths) + 1
            lengths = np.diff(positions)
        assert ((coordinates >= 0) & (coordinates < extent)).all()
        paths = np.column_stack([np.repeat(paths, lengths, axis=0), coordinates])
        if not storage.type.format.has_repeats(paths.shape[1] - 1):
            assert np.array_equal(np.unique(paths, axis=0), paths), "unsorted or repeated coordinates"
    assert next(arrays).size == len(paths)
