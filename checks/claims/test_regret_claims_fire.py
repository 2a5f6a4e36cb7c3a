"""The explicit regret bounds fire on made-up traces, at the episode that their formulas give."""

from dataclasses import replace
from math import e, log, sqrt

import numpy as np
import pytest

from checks.claims.firing import fires, first, place
from checks.papers import CLAIMS
from checks.traces import checked, made_up_trace, reference_trace, tampered
from rposat import MDP, Settings, load_mdp

KAPPA = 1 / (1 - 1 / e)
TWO_ARMS = load_mdp("bandit:costs=1/0")
ONE_ARM = load_mdp("bandit:costs=0")
STUCK = {"costs": 1, "policy": [[1], [0]]}  # on the dear arm, with regret 1 an episode


def logarithm(factor, S, A, H, K):
    return log(factor * S * A * H * H * K / 0.02)


def unconditional(id):
    """The claim without its premise on the bonus. With it, the bound is a theorem that no trace can break."""
    return replace(CLAIMS[id], given=())


@fires("regret-split")
def test_regret_split():
    result = checked(TWO_ARMS, Settings(9), tampered(made_up_trace(TWO_ARMS, 9), "v", (..., 4), 0.25))
    violation = result["regret-split"].first_violation
    assert (violation.episode, violation.left, violation.right) == (5, 2.5, 2.25)


@fires("regret-decomposition-printed", "optimism-optimal")
def test_the_reference_agent_itself_breaks_what_it_does_not_owe():
    K, ids = 1000, ["regret-decomposition-printed", "optimism-optimal"]
    trace = reference_trace(TWO_ARMS, Settings(K))
    result = checked(TWO_ARMS, Settings(K), trace, ids)
    violation = result["regret-decomposition-printed"].first_violation
    assert (violation.episode, abs(violation.left - violation.right)) == (1, 1)  # 2|ζ¹|, with ζ¹ = ±½
    beta = sqrt(2 * logarithm(2, 1, 2, 1, K)) + 2 * sqrt(logarithm(3, 1, 2, 1, K))
    assert place(result, "optimism-optimal")[0] == first(np.cumsum(trace.actions[0] == 0) > beta**2)


@fires("bellman-equation")
def test_a_simulator_that_charges_too_much():
    mdp, K = load_mdp("bandit:costs=0.5"), 100
    t = np.arange(1, K + 1)
    result = checked(mdp, Settings(K), made_up_trace(mdp, K, costs=1))
    assert place(result, "bellman-equation")[0] == first(t / 2 > np.sqrt(t * logarithm(3, 1, 1, 1, K) / 2))


@fires("event-bernstein")
def test_a_rare_successor_that_comes_every_time():
    mdp, K = MDP.from_arrays([[[0.01, 0.99]], [[0, 1]]], [[1], [0]], horizon=2), 200
    n, L = np.arange(1, K + 1), log(8 * K / 0.02)
    result = checked(mdp, Settings(K), made_up_trace(mdp, K, costs=1))
    assert place(result, "event-bernstein")[:2] == (
        first(np.sqrt(2 * 0.0099 * L / n) + 14 * L / (3 * n) < 0.99),
        1,
    )


@fires("estimation-error", "regret-coarse")
def test_an_agent_that_stays_on_the_dear_arm():
    K = 40
    result = checked(TWO_ARMS, Settings(K), made_up_trace(TWO_ARMS, K, bonus=0.4, **STUCK))
    violation = result["estimation-error"].first_violation
    assert (violation.episode, violation.left, violation.right) == (1, 1, 0.8)
    knowing = made_up_trace(TWO_ARMS, K, q=[[1], [0]], v=1, **STUCK)
    assert place(checked(TWO_ARMS, Settings(K), knowing), "regret-coarse")[0] == 19  # t > 0 + 3√(2t)


@fires("regret-bound")
def test_the_explicit_bounds_of_lemma_5_1_and_theorem_3_1():
    K = 2_000_000
    t, ell = np.arange(1, K + 1), logarithm(3, 1, 2, 1, K)
    beta = sqrt(2 * logarithm(2, 1, 2, 1, K)) + 2 * sqrt(ell)
    D = KAPPA * (4 * beta * np.sqrt(2 * t) + 2 + ell)
    W = KAPPA * (2 * (2 + np.log(t)) + ell)
    G = 18 * ell + 4 * np.sqrt(ell * (np.sqrt(2 * t) + 1)) + 2 * (2 * K) ** 0.25 * sqrt(ell)
    R = D + 3 * np.sqrt(2 * t)
    bound = 2 * (10 * np.sqrt(ell * W * t) + 2 * np.sqrt(ell * W * (D + R)) + W * G) + 3 * np.sqrt(2 * t)
    claims = [unconditional(id) for id in ("estimation-error", "regret-coarse", "regret-bound")]
    result = checked(
        TWO_ARMS, Settings(K), made_up_trace(TWO_ARMS, K, bonus=1, **STUCK), claims, block_size=10**5
    )
    assert place(result, "estimation-error")[0] == first(t > D)
    assert place(result, "regret-coarse")[0] == first(t > R)
    assert place(result, "regret-bound")[0] == first(t > bound)


@fires("forward-induction", "regret-step")
def test_a_simulator_that_goes_where_the_policy_is_bad():
    # State 1 cannot be reached, so Reg₁ = 0, and the policy loses 1 there.
    mdp = MDP.from_arrays([[[1, 0]] * 2, [[0, 1]] * 2], [[0, 0], [1, 0]], horizon=2)
    K = 100
    t = np.arange(1, K + 1)
    result = checked(mdp, Settings(K), made_up_trace(mdp, K, states=[[0], [1], [1]], policy=[[1], [0]]))
    expected = first(t > 2 * np.sqrt(t * logarithm(3, 2, 2, 2, K) / 2)), 2
    assert place(result, "forward-induction")[:2] == place(result, "regret-step")[:2] == expected


@fires("bonus-ceiling", "bonus-sum-coarse", "bonus-pointwise", "bonus-sum")
def test_a_bonus_that_never_falls():
    K = 100_000
    t, ell = np.arange(1, K + 1), logarithm(3, 1, 1, 1, K)
    beta, w = sqrt(2 * logarithm(2, 1, 1, 1, K)) + 2 * sqrt(ell), 2 + np.log(t)
    G = 18 * ell + 4 * np.sqrt(ell * (np.sqrt(t) + 1)) + 2 * K**0.25 * sqrt(ell)
    ids = ["bonus-ceiling", "bonus-sum-coarse", "bonus-pointwise", "bonus-sum"]
    trace = made_up_trace(ONE_ARM, K, bonus=1)
    result = checked(ONE_ARM, Settings(K), trace, list(map(unconditional, ids)))
    assert [place(result, id)[0] for id in ids] == [
        first(beta / np.sqrt(t) < 1),
        first(t > 2 * beta * np.sqrt(t)),
        first(6 * np.sqrt(ell / t) + G / t < 1),
        first(t > 6 * np.sqrt(ell * w * t) + w * G),
    ]
    assert all(claim.outcome == "vacuous" for claim in checked(ONE_ARM, Settings(K), trace, ids[1:]).values())


@fires("instability-sum")
def test_a_reference_that_is_set_before_its_time():
    mdp, K = load_mdp("bandit:costs=0,horizon=2"), 7
    # Line 19 would first fire at episode 8, so ε = 0, and V^k = V* = 0.
    result = checked(mdp, Settings(K), tampered(made_up_trace(mdp, K), "v_ref", (1, 0, 2), 1000))
    violation, w = result["instability-sum"].first_violation, 2 + log(4)
    assert (violation.episode, violation.left) == (4, 1000 / sqrt(4))
    assert violation.right == pytest.approx(
        4 * w * sqrt(1.5 * (sqrt(32) + 1) + 10 * logarithm(3, 1, 1, 2, K) / 3)
    )
