"""The exact claims and the five invariants fire on a wrong trace, at the place where it goes wrong."""

from dataclasses import replace
from functools import cache
from math import log, sqrt

import numpy as np
import pytest

from checks.claims.firing import fires, first, place
from checks.claims.naive import sat_bound
from checks.papers import LINE_CLAIMS
from checks.traces import checked, made_up_trace, reference_trace, tampered, violated
from rposat import MDP, Settings, load_mdp

RANDOM = load_mdp("random:states=2,actions=2,horizon=2")
SHORT = Settings(600, bonus_scale=0.02)
# From state 0, a fair coin leads to a state that costs 1 or to one that costs 0.
COIN = MDP.from_arrays([[[0.5, 0.5]], [[0.5, 0.5]]], [[1], [0]], horizon=2)


@cache
def honest():
    return reference_trace(RANDOM, SHORT)


def test_the_honest_trace_passes_its_exact_claims():
    assert not violated(
        checked(RANDOM, SHORT, honest(), ["well-formed", "regret-decomposition", *LINE_CLAIMS])
    )


@fires(*LINE_CLAIMS)
@pytest.mark.parametrize(
    "change", [lambda x: x + 1e-7, lambda x: x - 1e-7, np.nan, np.inf], ids=["up", "down", "nan", "inf"]
)
@pytest.mark.parametrize(
    ("id", "array", "index", "expected"),
    [
        ("bonus-formula", "bonus", (1, 1, 0, 399), (400, 2, 1, 0)),
        ("q-backup", "q", (1, 0, 1, 399), (400, 2, 0, 1)),
        ("v-average", "v", (0, 0, 399), (400, 1, 0, None)),
        ("policy-step", "policy", (1, 1, 1, 399), (400, 2, 1, 1)),
        ("reference-update", "v_ref", (0, 0, 399), (400, 1, 0, None)),
        ("reference-update", "v_ref", (0, 1, 9), (10, 1, 1, None)),  # set before its time
    ],
)
def test_one_wrong_number_shows_at_its_line(id, array, index, expected, change):
    assert (
        place(checked(RANDOM, SHORT, tampered(honest(), array, index, change), block_size=399), id)
        == expected
    )


@pytest.mark.parametrize(
    ("played", "blamed"),
    [
        ({"half_step": True}, {"policy-step"}),
        ({"delta": 0.11}, {"bonus-formula"}),
        ({"lagged": True}, {"q-backup", "bonus-formula"}),
    ],
)
def test_a_wrong_setting_blames_only_its_own_lines(played, blamed):
    trace = reference_trace(RANDOM, replace(SHORT, **played))
    assert violated(checked(RANDOM, SHORT, trace, LINE_CLAIMS)) == blamed


def test_the_first_policy_must_be_uniform():
    trace = made_up_trace(RANDOM, 3, policy=[[0.6], [0.4]])
    assert place(checked(RANDOM, Settings(3), trace), "policy-step") == (1, 1, 0, 0)


@fires("well-formed")
@pytest.mark.parametrize(
    ("array", "index", "value", "part", "step"),
    [
        ("v", (2, 0, 4), 2, "the range of V", 3),
        ("q", (0, 0, 1, 4), -0.1, "the range of Q", 1),
        ("q", (1, 0, 1, 4), 2.1, "the range of Q", 2),
        ("policy", (1, 0, slice(None), 4), [0.5, 0.6], "the policy's sum", 2),
        ("policy", (1, 0, slice(None), 4), [1.5, -0.5], "the policy's range", 2),
        ("policy", (1, 0, slice(None), 4), [0, 1], "the probability of the action taken", 2),
        ("states", (0, 4), 1, "the probability of the start state", 1),
        ("states", (3, 4), 1, "the probability of the transition", 3),
        ("costs", (1, 4), -1, "the range of the cost", 2),
        ("costs", (1, 4), 1, "a cost that is not random", 2),
    ],
)
def test_well_formed(array, index, value, part, step):
    mdp = MDP.from_arrays([[[1, 0], [0, 1]], [[1, 0], [0, 1]]], np.zeros((2, 2)), horizon=3)
    trace = made_up_trace(mdp, 9)
    assert checked(mdp, Settings(9), trace)["well-formed"].outcome == "held"
    result = checked(mdp, Settings(9), tampered(trace, array, index, value))
    assert place(result, "well-formed")[:2] == (5, step)
    assert result["well-formed"].first_violation.part == part


def test_an_impossible_transition_is_the_simulators_fault_and_not_the_agents():
    model, simulated = (
        load_mdp(f"random:states=4,actions=2,horizon=3,successors={n},stationary=true") for n in (2, 4)
    )
    result = checked(
        model, SHORT, reference_trace(simulated, SHORT), ["well-formed", *LINE_CLAIMS], block_size=5
    )
    assert violated(result) == {"well-formed"}
    assert result["q-backup"].outcome == "held"


@fires("regret-decomposition")
def test_regret_decomposition():
    result = checked(RANDOM, SHORT, tampered(honest(), "v", (0, 0, 499), lambda v: v + 0.01))
    violation = result["regret-decomposition"].first_violation
    assert (violation.episode, violation.step) == (500, 1)
    assert violation.right - violation.left == pytest.approx(-0.01)


@fires("bonus-cap")
def test_bonus_cap():
    trace = tampered(reference_trace(RANDOM, Settings(50)), "bonus", (0, 0, 1, 29), lambda b: 1.001 * b)
    result = checked(RANDOM, Settings(50), trace)
    assert place(result, "bonus-cap") == (30, 1, 0, 1)
    assert result["bonus-cap"].usage == pytest.approx(1.001)


@fires("sandwich", "optimism", "sat-triangle")
def test_pessimism():
    mdp = load_mdp("bandit:costs=0.5/0.5")
    trace = made_up_trace(mdp, 10, bonus=1)
    for name in ("q", "v"):
        trace = tampered(trace, name, (..., 6), 0.6)
    result = checked(mdp, Settings(10), trace)
    assert place(result, "sandwich") == (7, 1, 0, 0)
    violation = result["sandwich"].first_violation
    assert (violation.left, violation.relation, violation.right) == (pytest.approx(-0.1), ">=", 0)
    assert violation.after_failure_event is False
    assert result["optimism"].usage == pytest.approx(0.6 / 0.5)
    assert place(result, "sat-triangle")[0] == 7
    assert result["sat-triangle"].usage == pytest.approx((3 + 0.1) / (3 - 0.1))


def test_too_much_optimism_breaks_the_upper_half_of_the_sandwich():
    mdp = load_mdp("bandit:costs=0.5")
    result = checked(mdp, Settings(3), made_up_trace(mdp, 3, bonus=0.2))
    violation = result["sandwich"].first_violation
    assert (violation.left, violation.relation, violation.right) == (0.5, "<=", 0.4)
    assert result["sandwich"].usage == pytest.approx(0.3 / 0.2)


@fires("event-f0")
def test_event_f0():
    # The policy is uniform and the cheap action is always drawn: ζ¹ = −½ in each episode.
    mdp, K = load_mdp("bandit:costs=0/1"), 1000
    result = checked(mdp, Settings(K), made_up_trace(mdp, K))
    assert place(result, "event-f0")[0] == first(np.arange(1, K + 1) / 2 > sqrt(16 * K * log(2 / 0.02)))


@fires("event-f1")
def test_event_f1_and_what_comes_after_it():
    mdp, K = load_mdp("bandit:costs=0.5"), 200
    trace = tampered(made_up_trace(mdp, K, costs=1, bonus=1), "q", (..., 150), 0.9)
    result = checked(mdp, Settings(K), trace)
    assert place(result, "event-f1") == (int(2 * log(2 * K / 0.02) / 0.25) + 1, 1, 0, 0)
    assert result["event-f1"].first_violation.after_failure_event is False
    assert result["sandwich"].first_violation.after_failure_event is True
    assert (
        checked(mdp, Settings(K), trace, "sandwich")["sandwich"].first_violation.after_failure_event is None
    )


@fires("event-f2", "event-f3", "event-f4")
def test_a_coin_that_always_lands_the_same_way():
    K = 2000
    n = np.arange(1, K + 1)
    L, L1, ell = log(8 * K / 0.02), log(16 * K / 0.02), log(24 * K / 0.02)
    result = checked(COIN, Settings(K), made_up_trace(COIN, K, costs=1), block_size=100)
    assert place(result, "event-f2") == (first(np.sqrt(8 * ell / n) < 1), 1, 0, 0)
    assert place(result, "event-f3") == (first(2 * np.sqrt(4 * ell / n) + 4 * L1 / (3 * n) < 0.5), 1, 0, 0)
    assert place(result, "event-f4") == (first(7 * L / (3 * n) < 0.5), 1, 0, 0)
    assert result["event-f4"].first_violation.next_state == 0


@fires("sat-sum", "reference-bound")
def test_an_agent_that_never_learns_is_not_stable():
    mdp, K = load_mdp("bandit:costs=1/1"), 100_000
    t = np.arange(1, K + 1)
    result = checked(mdp, Settings(K), made_up_trace(mdp, K, costs=1))
    assert (
        place(result, "sat-sum")[0]
        == place(result, "reference-bound")[0]
        == first(t > sat_bound(1, 2, 1, K, t))
    )
    assert result["sat-sum"].figures["hidden_constant"] == pytest.approx(K / sqrt(2 * K))


@fires("reference-mean")
def test_reference_mean():
    mdp = load_mdp("bandit:costs=0.25")
    result = checked(mdp, Settings(9), tampered(made_up_trace(mdp, 9), "v_ref", (..., 4), 0.75))
    assert place(result, "reference-mean") == (5, 1, 0, None)
    assert result["reference-mean"].usage == pytest.approx(0.5 / 0.25)


@fires("reference-bound-printed")
def test_reference_bound_printed():
    mdp = load_mdp("chain:states=1,actions=1,horizon=3,cost=1")
    result = checked(mdp, Settings(27), reference_trace(mdp, Settings(27)))
    assert place(result, "reference-bound-printed") == (27, 1, 0, None)
    assert result["reference-bound-printed"].usage == pytest.approx(3 / sqrt(3))
    assert not result.failed


@fires("omd-inequality", "omd-regret")
def test_a_policy_that_stays_on_the_worse_action():
    mdp, K = load_mdp("bandit:costs=1/0"), 40
    t = np.arange(1, K + 1)
    result = checked(mdp, Settings(K), made_up_trace(mdp, K, q=[[1], [0]], policy=[[1], [0]]))
    assert place(result, "omd-regret")[0] == 19  # t > 3√(2t)
    assert place(result, "omd-inequality")[0] == first(
        t > 2 * np.sqrt(2 * t) + np.cumsum(1 / np.sqrt(2 * t)) / 2
    )
