import gzip
import io

import numpy as np
import pytest

import teal_xdsl as teal

ARRAY = np.arange(24).reshape(2, 3, 4)


def saved(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


@pytest.mark.parametrize(
    "array",
    [
        ARRAY,
        ARRAY.T,
        ARRAY.astype(">f8"),
        ARRAY.astype("f2"),
        ARRAY * 1j,
        ARRAY > 5,
        ARRAY[:, :0],
        np.array(2.5),
    ],
)
def test_an_array_is_read_as_it_was_saved(array, tmp_path):
    (path := tmp_path / "misnamed.mtx").write_bytes(gzip.compress(saved(array)))
    found = teal.read(path)
    assert (found.format, found.dtype.kind, found.shape) == ("dense", array.dtype.kind, array.shape)
    assert np.array_equal(found.to_numpy(), array)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (saved(np.array([{}])), "pickled"),
        (saved(np.array(["text"])), "expected numbers"),
        (saved(ARRAY)[:-1], "192 bytes, but there are 191"),
        (saved(ARRAY) * 2, "more follows"),
        (saved(ARRAY).replace(b"(2, 3, 4), }" + b" " * 12, b"(2, 3, 4000000000000), }"), "cut short"),
        (saved(ARRAY[:0]).replace(b"(0, 3, 4), }" + b" " * 24, b"(0, 3, 4" + b"0" * 24 + b"), }"), "shape"),
        (saved(ARRAY).replace(b"(2, 3, 4)", b"(-2,-3,4)"), "damaged"),
        (saved(ARRAY).replace(b"(2, 3, 4)", b"(2, 3, 4("), "damaged"),
        (saved(ARRAY)[:20], "damaged"),
        (b"1 2 3\n", "not a NumPy file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_file_is_refused(content, message, tmp_path):
    (path := tmp_path / "a.npy").write_bytes(content)
    with pytest.raises(teal.TealError, match=rf"a\.npy: .*{message}"):
        teal.read(path)


@pytest.mark.parametrize(("name", "message"), [("absent.npy", "No such file"), (".", "directory")])
def test_what_cannot_be_opened_is_named(name, message, scratch):
    with pytest.raises(teal.TealError, match=f"^{name}: .*{message}"):
        teal.read(name)
