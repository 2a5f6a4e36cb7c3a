"""Invariant 3: stability at any time, (10) and Lemma 5.3."""

from hypothesis import strategies as st

from checks.properties import PAPERS_BONUS, assert_held, assert_property
from rposat import strategies

# S̄ says something from about 10⁵ episodes at H = 1, and much later at any longer horizon.
ONE_STEP = strategies.mdps(states=st.integers(1, 2), actions=st.integers(1, 2), horizon=st.just(1))
LONG = strategies.settings(episodes=st.just(400_000), delta=st.just(1e-4))


def test_deep_runs(audit):
    assert_held(audit, "random-2-2-2", "sat-triangle", "sat-sum")
    assert_held(audit, "river-swim", "sat-triangle")


def test_the_constant_that_the_order_notation_hides_is_not_1(audit):
    assert audit.runs["random-2-2-2"]["sat-sum"].figures["hidden_constant"] > 1


def test_the_triangle_on_generated_mdps():
    assert_property(["sat-triangle"], PAPERS_BONUS)


def test_the_bounds_that_use_s_bar_on_generated_mdps():
    assert_property(["sat-sum", "reference-bound"], LONG, mdps=ONE_STEP, examples=10)
