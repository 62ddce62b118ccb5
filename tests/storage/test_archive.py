import struct
import zlib

import numpy as np
import pytest

from foretell.errors import InputError
from foretell.storage import archive
from foretell.storage.archive import read_archive, write_archive

STATE = {
    "scalars": [None, True, 2**70, 0.1, np.inf, -np.inf, np.nan, "é\0"],
    "keys like tags": {"dict": {"float": "inf"}, "array": []},
    "arrays": [np.arange(6.0).reshape(2, 3).T, np.array(1.5), np.empty((0, 2), int), np.array([True, False])],
    "labels": [np.array(["a", None], dtype=object), np.array([3], "M8[D]")],
}


@pytest.fixture
def path(tmp_path):
    write_archive(tmp_path / "model", "test", STATE)
    return tmp_path / "model"


def test_a_state_comes_back_as_it_was(path):
    kind, state = read_archive(path)
    assert kind == "test"
    np.testing.assert_equal(state, STATE)
    assert [array.dtype for array in state["arrays"]] == [array.dtype for array in STATE["arrays"]]
    assert np.isfortran(state["arrays"][0])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda content: b"", "not a saved"),
        (lambda content: b"y,x\n1,2\n" * 9, "not a saved"),
        (lambda content: content[:5], "truncated"),
        (lambda content: content[:-1], "truncated"),
        (lambda content: content + b"\0", "checksum"),
        (lambda content: content.replace(b"0.1", b"0.2"), "checksum"),
        (lambda content: content[:8] + b"\2" + content[9:], "newer format 2"),
        (lambda content: content[:20] + struct.pack("<Q", 2**40) + content[28:], "too large"),
    ],
)
def test_bad_files_are_refused(path, change, message):
    path.write_bytes(change(path.read_bytes()))
    with pytest.raises(InputError, match=message):
        read_archive(path)


def test_paths_that_cannot_be_used(tmp_path):
    with pytest.raises(InputError, match="cannot read"):
        read_archive(tmp_path / "absent")
    with pytest.raises(InputError, match="is a folder"):
        write_archive(tmp_path, "test", {})


def test_a_failed_save_keeps_the_old_file(path, monkeypatch):
    with pytest.raises(TypeError):
        write_archive(path, "test", {"code": print})
    with monkeypatch.context() as patch:
        patch.setattr(archive, "MAX_BYTES", 100)
        with pytest.raises(InputError, match="at most"):
            write_archive(path, "large", {"x": np.zeros(100)})
    assert (read_archive(path)[0], list(path.parent.iterdir())) == ("test", [path])


def test_any_bytes_with_a_right_checksum_give_a_state_or_an_input_error(path):
    rng, original, refused = np.random.default_rng(0), path.read_bytes()[:-4], 0
    for _ in range(1500):
        content = bytearray(original)
        for at in rng.integers(len(content), size=rng.integers(1, 3)):
            content[at] = rng.choice([*b'0129-e[]{}",:O\xff'])
        path.write_bytes(content + struct.pack("<I", zlib.crc32(content)))
        try:
            assert isinstance(read_archive(path)[1], dict)
        except InputError:
            refused += 1
    assert 0 < refused < 1500


@pytest.mark.parametrize("shape", [b"[2,2]", b"[3,3]"])
def test_a_shape_that_does_not_fit_the_bytes_is_refused_despite_a_right_checksum(path, shape):
    write_archive(path, "test", {"x": np.zeros((2, 3)), "y": np.ones(4)})
    content = path.read_bytes()[:-4].replace(b"[2,3]", shape)
    path.write_bytes(content + struct.pack("<I", zlib.crc32(content)))
    with pytest.raises(InputError, match="damaged"):
        read_archive(path)
