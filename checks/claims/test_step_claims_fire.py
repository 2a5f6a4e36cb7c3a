"""The snapshot claims on one cell that can be worked out on paper, and on what goes wrong with it."""

from dataclasses import replace
from math import log, sqrt

import numpy as np
import pytest

from checks.claims.firing import fires
from checks.papers import CLAIMS
from checks.traces import checked, reference_trace, tampered, violated
from rposat import MDP, Settings, Snapshot

# From state 0, at cost 1, a fair coin leads to a last step that costs 1 or 0. So V*₂ = (1, 0).
COIN = MDP.from_arrays([[[[0.5, 0.5]]] * 2, [[[1, 0]]] * 2], [[1], [0]])
STEP_CLAIMS = [id for id, claim in CLAIMS.items() if claim.of_step]
N = 10**5  # too few for u to win
SETTINGS = Settings(N + 1, lagged=True)  # so that the counts behind Q are the snapshot's
L, L1, ELL = (log(factor * (N + 1) / 0.02) for factor in (8, 16, 24))
BETA = sqrt(2 * L1) + 4 * sqrt(2 * ELL)


def after(heads, v_ref=(1, 0)):
    transitions = [[0, 0, 0, 0], [0, 0, 0, 1], [1, 0, 0, 0], [1, 1, 0, 0]]
    return Snapshot(
        N,
        transitions,
        [heads, N - heads] * 2,
        cost_sums=[[[N], [0]], [[heads], [0]]],
        value_sums=np.zeros((2, 2)),
        v_ref=[[0, 0], v_ref],
        policy=np.ones((2, 2, 1)),
    ).checked()


def step_from(start, change=lambda trace: trace, settings=SETTINGS):
    return checked(
        COIN, settings, change(reference_trace(COIN, settings, start=start)), STEP_CLAIMS, start=start
    )


def sides(result, id):
    violation = result[id].first_violation
    assert (violation.episode, violation.step, violation.state) == (N + 1, 1, 0)
    return pytest.approx((violation.left, violation.right), rel=1e-6)


def test_an_ordinary_sample_breaks_none():
    result = step_from(after(N // 2 + 150, v_ref=(0.5, 0)))
    assert not violated(result)
    assert {claim.outcome for claim in result.values()} == {"held"}


@fires("step-7", "step-34-printed", "step-35", "step-36-printed", "step-37", "step-appendix-c")
def test_a_coin_that_always_landed_heads():
    result, v = step_from(after(N)), 1 - BETA / sqrt(N)  # V^k₂ at state 0
    assert sides(result, "step-7") == (2, 2 * sqrt(8 * ELL / N))
    assert sides(result, "step-34-printed") == (0.5, sqrt(L / (2 * N)) + 7 * L / (3 * N))
    assert sides(result, "step-35") == (0.25, 80 * L / (3 * N))
    assert sides(result, "step-36-printed") == (0.5, sqrt(4 * L / N) + 16 * sqrt(2) * L / (3 * N))
    assert sides(result, "step-37") == ((1 - v) / 2, 7 * L / (3 * N) * (1 - v))
    assert sides(result, "step-appendix-c") == ((1 - v) / 2, (1 - v) / 4 + 4 * (4 + 20 / 3) * L / N)


@fires("step-8", "step-9", "step-28", "step-31", "step-33", "accurate-sandwich", "accurate-sandwich-printed")
def test_a_q_that_is_too_low():
    result = step_from(after(N // 2), lambda trace: tampered(trace, "q", (0, 0), lambda q: q - 0.5))
    b = BETA / sqrt(N)
    lacking = 20 * sqrt(2) * L / (3 * N)
    assert sides(result, "step-8") == (-0.5, 0)
    assert sides(result, "step-9") == (-0.5, 0)
    assert sides(result, "step-28") == (b + 0.5, b)
    assert sides(result, "step-33") == (0.5, 0)
    assert sides(result, "step-31") == (b + 0.5, 2 * b)
    assert sides(result, "accurate-sandwich-printed") == (b + 0.5, 2 * b)
    assert sides(result, "accurate-sandwich") == (b + 0.5 + lacking, 2 * (b + lacking))


@fires("step-32")
def test_a_q_that_is_too_high():
    result = step_from(after(N // 2), lambda trace: tampered(trace, "q", (0, 0), 2))
    assert sides(result, "step-32") == (2, 1 + (1 - BETA / sqrt(N / 2)) / 2)


def test_an_inaccurate_reference_is_outside_the_premise_of_lemma_b4():
    result = step_from(after(N, v_ref=(1, 1.01)))  # √(H/S) = 1
    assert result["step-34-printed"].outcome == result["accurate-sandwich-printed"].outcome == "vacuous"


def test_they_judge_the_first_episode_alone():
    longer = replace(SETTINGS, episodes=N + 50)
    assert step_from(after(N // 2), settings=longer)["step-28"].places == 4
