"""Whole writes, and reads of files that are damaged or lie about their size."""

import io
import zipfile

import numpy as np
import pytest

from rposat.errors import InputError
from rposat.files import integer, read_json, write_whole
from rposat.npz import read_npz, read_npz_headers


def test_a_file_is_replaced_only_when_the_write_completes(tmp_path):
    (path := tmp_path / "out").write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), write_whole(path) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (b"old", [path])
    with write_whole(path) as file:
        file.write(b"new")
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (b"new", [path])


def test_a_private_file_stays_private(tmp_path):
    (path := tmp_path / "out").touch(0o600)
    with write_whole(path) as file:
        file.write(b"new")
    assert path.stat().st_mode & 0o777 == 0o600


def test_integers_are_read_exactly():
    assert {integer("n", value) for value in (2_000_000, 2e6, "2e6", " 2_000_000", np.int32(2e6))} == {
        2_000_000
    }
    assert integer("n", "1.000000000000000001e18") == 10**18 + 1
    for value in (True, None, 0.5, "nan", "sNaN", "inf", "1e999999999", "1e-999999999", ""):
        with pytest.raises(InputError, match="n must be a whole number"):
            integer("n", value)


def test_an_array_that_was_appended_again_is_refused(tmp_path):
    np.savez(path := tmp_path / "a.npz", q=[1])
    with zipfile.ZipFile(path, "a") as archive, pytest.warns(UserWarning, match="Duplicate"):
        archive.writestr("q.npy", archive.read("q.npy"))
    with pytest.raises(InputError, match="2 arrays called 'q'"):
        read_npz(path)


@pytest.mark.parametrize("name", ["missing/out", "."])
def test_an_unwritable_path_is_an_input_error(tmp_path, name):
    with pytest.raises(InputError, match="Cannot write"), write_whole(tmp_path / name):
        pass


@pytest.mark.parametrize(
    ("read", "name"),
    [(read_json, "missing"), (read_json, "."), (read_npz, "missing"), (read_npz_headers, "missing")],
)
def test_an_unreadable_path_is_an_input_error(tmp_path, read, name):
    with pytest.raises(InputError, match="Cannot read"):
        read(tmp_path / name)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b'{"a": 1,\n "b": }', "line 2, column 7"),
        (b'{"a": 1, "a": 2}', "'a' appears twice"),
        (b"[" * 33 + b"]" * 33, "more than 32 levels"),
        (b"[" * 100_000, "more than 32 levels"),
        (b"9" * 5000, "digits"),
        ("{}".encode("utf-16"), "not UTF-8"),
        (b" " * 200_001, "larger than the limit"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_json(tmp_path, data, message):
    (path := tmp_path / "bad.json").write_bytes(data)
    with pytest.raises(InputError, match=rf"bad\.json.*{message}"):
        read_json(path, max_bytes=200_000)


def test_json_at_the_nesting_limit_is_read(tmp_path):
    (path := tmp_path / "deep.json").write_text("[" * 32 + "]" * 32)
    assert str(read_json(path)) == path.read_text()


def test_npz_headers_and_chosen_arrays(tmp_path):
    np.savez(path := tmp_path / "a.npz", q=np.ones((2, 3), np.float32, order="F"), k=7)
    assert read_npz_headers(path) == {"q": ((2, 3), np.float32, True), "k": ((), np.int64, False)}
    assert read_npz(path, ["k"], max_bytes=8) == {"k": 7}
    with pytest.raises(InputError, match="unpacks to 56 bytes; the limit is 8"):
        read_npz(path, max_bytes=8)
    with pytest.raises(InputError, match="no array 'v'"):
        read_npz(path, ["v"])


@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
@pytest.mark.parametrize("directory_lies_too", [False, True])
def test_a_header_that_lies_is_refused(tmp_path, compression, directory_lies_too):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (10**15,)})
    with zipfile.ZipFile(path := tmp_path / "a.npz", "w", compression) as archive:
        archive.writestr("q.npy", header.getvalue())
        if directory_lies_too:
            archive.getinfo("q.npy").file_size += 8 * 10**15
    with pytest.raises(InputError, match=r"'q' claims shape \[1000000000000000\]"):
        read_npz_headers(path)


def test_object_arrays_are_refused(tmp_path):
    np.savez(path := tmp_path / "a.npz", q=np.array([{}]))
    with pytest.raises(InputError, match="'q' holds Python objects"):
        read_npz(path)


@pytest.mark.parametrize("kept", [0, 10, 400, -1])
def test_a_truncated_npz_is_refused(tmp_path, kept):
    np.savez(path := tmp_path / "a.npz", q=np.arange(100))
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(InputError, match="truncated"):
        read_npz(path)
