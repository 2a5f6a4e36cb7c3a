"""The UCB-Advantage of Zhang, Zhou and Ji (2020). Only the spec "ucb-advantage" owes these claims.

Its lines are numbered as in the README's summary of it.
"""

from functools import partial
from typing import Any

import numpy as np

import rposat
from jin2018.claims.lemmas import ON_THE_BONUS
from jin2018.claims.notation import next_step, visit
from jin2018.claims.weights import after_visit
from rposat import at_least, at_most, between_zero_and, equal

claim = partial(rposat.claim, on_request=True, cites="Zhang et al., Algorithm 1")


def iota(run: Any) -> float:
    """ι = ln(2/p), with p = δ/(H²T⁴)."""
    return np.log(2 / run.settings.delta) + 6 * np.log(run.H) + 4 * np.log(float(run.K))


def stage_ends(H: int, visits: float) -> np.ndarray:
    """0, e_1, e_1 + e_2, … up to `visits` or beyond."""
    ends, length = [0], H
    while ends[-1] < visits:
        ends.append(ends[-1] + length)
        length = length * (H + 1) // H
    return np.array(ends, float)


@rposat.shared
def reference_due(run: Any) -> np.ndarray:
    """Where a state has had N₀ visits, [H,S,B]."""
    return run.n.sum(axis=2) >= run.settings.c4 * run.S * run.A * run.H**6 * iota(run)


@claim("stage-update", line=2, needs="v_ref", exercised_where="the end of a stage lowers Q")
def stage_update(run: Any) -> Any:
    """Q starts at H − h + 1. The end of a stage lowers it to the lesser of the two estimates."""
    H, n, scale = run.H, visit(run), run.settings.bonus_scale
    ends = stage_ends(H, n.max())
    stage = np.searchsorted(ends, n)
    m, last = n - ends[stage - 1], n == ends[stage]
    v, v_ref = next_step(run.visited(run.v)), next_step(run.visited(run.v_ref))

    def mean(name: str, terms: np.ndarray, count: np.ndarray) -> np.ndarray:
        return after_visit(run, name, terms, count > 1)[last] / count[last]

    def with_bernstein(name: str, terms: np.ndarray, count: np.ndarray) -> np.ndarray:
        """The least and the most that rounding can make of mean + bonus, since √ magnifies it near 0."""
        first, second = mean(name, terms, count), mean(f"{name} squared", terms**2, count)
        rounding = np.array([[-4], [4]]) * run.tolerance.rounding * count[last] * (H + 1) ** 2
        share, variance = iota(run) / count[last], np.maximum(second - first**2 + rounding, 0)
        return first + scale * (2 * np.sqrt(share * variance) + 5 * H * (share + share**0.75))

    plain = mean("stage target", run.rewards + v, m) + scale * 2 * H * np.sqrt(iota(run) / m[last])
    split = with_bernstein("reference", run.rewards + v_ref, n) + with_bernstein("advantage", v - v_ref, m)
    lowered, initial = np.zeros((2, H, run.B)), run.remaining[..., None]
    lowered[:, last] = np.minimum(np.minimum(plain, split), run.visited(run.q)[last])
    least, most = (run.over_visits(f"stage Q {i}", one, ~last, initial) for i, one in enumerate(lowered))
    moved = run.episode_before("stage Q", most, most[..., 0]) - most > run.tolerance.noticeable()
    won = np.zeros_like(last)
    won[last] = split[1] < np.minimum(plain, run.visited(run.q)[last])
    return equal(run.q, np.clip(run.q, least, most), exercised=moved, branches={"by the reference": won})


@claim("v-max", line=3, exercised_where="max Q has left its initial value")
def v_max(run: Any) -> Any:
    """V = max_a Q."""
    best = run.q.max(axis=2)
    return equal(run.v, best, exercised=abs(best - run.remaining[..., None]) > run.tolerance.noticeable())


@claim("reference-once", line=4, needs="v_ref", exercised_where="a state with V < H has had N₀ visits")
def reference_once(run: Any) -> Any:
    """V^ref is H until a state has had N₀ visits, and from then on the V of that moment."""
    due = reference_due(run)
    just_due = due & ~run.episode_before("reference due", due, np.zeros_like(due[..., 0]))
    expected = run.H + run.running_sum("reference set", just_due * (run.v - run.H))
    return equal(run.v_ref, expected, exercised=expected < run.H - run.tolerance.noticeable())


@claim(
    "stage-optimistic", cites="Zhang et al., Proposition 4", exercised_where="Q < H − h + 1", **ON_THE_BONUS
)
def optimistic(run: Any) -> Any:
    """Q^k ≥ Q* in every cell."""
    return at_least(run.q, run.q_star, exercised=run.q < run.remaining[..., None, None])


@claim("q-falls", cites="Zhang et al., Proposition 4", exercised_where="Q changes")
def falls(run: Any) -> Any:
    """Q^{k+1} ≤ Q^k in every cell."""
    before = run.episode_before("Q", run.q, run.q[..., 0])
    return at_most(run.q, before, exercised=run.q != before)


@claim(
    "reference-accurate",
    cites="Zhang et al., Corollary 6",
    needs="v_ref",
    rests_on_bonus=True,
    exercised_where="a reference is set at a state whose initial V is more than 1/√H above V*",
)
def reference_accurate(run: Any) -> Any:
    """Once it is set, V* ≤ V^ref ≤ V* + 1/√H."""
    is_set, allowed = reference_due(run) | (run.v_ref != run.H), 1 / np.sqrt(run.H)
    far = run.remaining[..., None] - run.v_star > allowed
    return between_zero_and(run.v_ref - run.v_star, allowed, where=is_set, exercised=is_set & far)


CLAIMS = [stage_update, v_max, reference_once, optimistic, falls, reference_accurate]
