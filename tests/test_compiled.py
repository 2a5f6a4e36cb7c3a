"""A kernel is cached, and no edit to what it compiles in is ever answered from the cache."""

import os
import subprocess
import sys

from rposat.compiled import inlined, kernel, on_compiling

FILES = {
    "rates.py": "RATE = 0.25\nSHIFT = 0.0\n",
    "records.py": "import typing\nclass Pair(typing.NamedTuple):\n    left: float\n    right: float\n",
    "helpers.py": """
import rates
from rates import SHIFT
from rposat.compiled import inlined

@inlined
def value(pair):
    return rates.RATE * 1 + SHIFT + pair.left
""",
    "folder/main.py": """
from helpers import value
from records import Pair
from rposat.compiled import kernel

def around(callee):
    return kernel(lambda pair: callee(pair))

inner = around(value)

@kernel
def outer(pair):
    return inner(pair)

pair = Pair(left=0.0, right=4.0)
print("result", inner(pair), outer(pair))
""",
}
# Each is made on top of those before.
EDITS = [
    ("rates.py", "RATE = 0.25", "RATE = 0.75", 0.75),
    ("helpers.py", "* 1", "* 2", 1.5),
    ("rates.py", "SHIFT = 0.0", "SHIFT = 1.0", 2.5),
    ("records.py", "left: float\n    right: float", "right: float\n    left: float", 2.5),
]


def test_an_edit_anywhere_reaches_the_compiled_code(tmp_path):
    def output():
        settings = {"PYTHONPATH": str(tmp_path), "NUMBA_DEBUG_CACHE": "1", "PYTHONDONTWRITEBYTECODE": "1"}
        command = [sys.executable, tmp_path / "folder/main.py"]
        return subprocess.run(
            command, env=os.environ | settings, capture_output=True, text=True, check=True
        ).stdout

    (tmp_path / "folder").mkdir()
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    assert "result 0.25 0.25" in output()
    assert output().count("data loaded") == 2
    for name, old, new, expected in EDITS:
        (tmp_path / name).write_text((tmp_path / name).read_text().replace(old, new))
        assert f"result {expected} {expected}" in output(), new


def test_the_progress_bar_is_told_of_each_kernel_that_is_compiled_and_of_no_callee(tmp_path, monkeypatch):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))

    @inlined
    def half(x):
        return x / 2

    @kernel
    def quarter(x):
        return half(half(x))

    names = []
    with on_compiling(names.append):
        assert (quarter(1.0), quarter(2.0)) == (0.25, 0.5)
    assert names == ["quarter"]
