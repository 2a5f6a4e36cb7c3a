"""Algorithm 1 line by line, and the regret decomposition."""

import pytest

from checks.papers import LINE_CLAIMS
from checks.properties import PAPERS_BONUS, SMALL_BONUS, assert_held, assert_property

EXACT = ("well-formed", *LINE_CLAIMS, "bonus-cap", "regret-decomposition")


@pytest.mark.parametrize("case", ["river-swim", "lagged-half-step"])
def test_deep_runs_reach_every_line(audit, case):
    assert_held(audit, case, *EXACT)


def test_on_every_path():
    assert_property(EXACT, SMALL_BONUS, examples=200)


def test_with_the_papers_bonus():
    assert_property(EXACT, PAPERS_BONUS)
