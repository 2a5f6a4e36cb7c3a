"""One cheap use of each dependency, which .ci/lowest-versions runs outside the checkout."""

from functools import partial
from pathlib import Path

import pytest
import sympy

import rposat
from rposat.cli import main
from rposat.running.jobs import run_jobs


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("run", 2),  # a missing argument
        ("solve gym:FrozenLake-v1 --horizon 6", 0),
        ("falsify reference-bound-printed --examples 3", 0),
        ("calibrate --episodes 10 --runs 2 --workers 1 --out calibration", 3),
    ],
)
def test_a_command(line: str, code: int) -> None:
    with pytest.raises(SystemExit) as exit:
        main(line.split())
    assert exit.value.code == code


def test_the_gate() -> None:
    Path("gate.toml").write_text('[cases.one]\nmdp = "bandit"\nepisodes = 10\nclaims = ["well-formed"]')
    assert rposat.gate("gate.toml", update=True, workers=1).updated
    rposat.gate("gate.toml", workers=1).assert_holds()


def test_the_algebra() -> None:
    x, a, b = sympy.symbols("x a b", nonnegative=True)
    given = [x <= a * sympy.sqrt(x) + b]
    assert rposat.decide(x <= a**2 + 2 * b, given=given).outcome == "proved"
    assert rposat.decide(x <= a**2 + b, given=given).outcome == "refuted"


def test_workers() -> None:
    assert run_jobs([partial(pow, 2, 3)] * 2, workers=2) == [8, 8]
