"""Claims that an agent follows Algorithm 1.

What a violation of line 8 or lines 18–19 says, beside its two sides. Each takes the violated index.

Lines 16 and 18–19 over the whole run.

Each starts from its own last result, so errors that are under the tolerance in every episode can add up.
These comparisons are yielded only once something has begun to add up, which costs a correct agent little.

Algorithm 1, line by line. Each is recomputed from the agent's own inputs, so a fault shows at its line.

Line 4: the run's own episodes reach the agent's model.

Deep in a run, an episode moves Q by less than the tolerance, so line 9 holds for an agent that throws
it away. This claim counts only the places at which such an agent would have been caught.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from math import sqrt

import numpy as np

from rposat.claims import common
from rposat.claims.claim import claim, either_unit
from rposat.claims.common import cited
from rposat.claims.comparison import Comparison, among, at_most, equal
from rposat.claims.kernels import Support, sum_at_visits
from rposat.errors import InputError
from rposat.papers.rpo_sat.claims.evidence import Evidence
from rposat.papers.rpo_sat.claims.kernels import count_apart, follow_policies
from rposat.papers.rpo_sat.claims.step import step_at
from rposat.papers.rpo_sat.state import Snapshot


def bonus_detail(run: Evidence, index: tuple[int, ...]) -> str:
    cell, t, scale = index[:-1], index[-1], run.settings.bonus_scale
    n, classic = run.model.n[index], run.model.classic[index]
    winner = "u" if run.model.bonus[index] < classic else "the classic bonus"
    sentences = [f"Here n = {n:,.0f}, and {winner} wins the minimum."]
    with suppress(InputError):  # the MDP is too large to take apart cell by cell
        step = replace(step_at(run, t, run.v_ref_before[..., t]), least_count=1)
        terms = (step.term_i, step.term_ii, step.term_iii, step.term_iv, step.u)
        i, ii, iii, iv, u = (f"{term[cell]:.6g}".replace("nan", "undefined") for term in terms)
        sentences.append(f"Term (i) is {i}, (ii) is {ii}, (iii) is {iii} and (iv) is {iv}, so u is {u}.")
    sentences.append(f"The classic bonus is {classic:.6g}.")
    if scale != 1:
        sentences.append(f"The winner is then multiplied by bonus_scale = {scale:g}.")
    return " ".join(sentences)


def reference_detail(run: Evidence, index: tuple[int, ...]) -> str:
    n, threshold = run.references.visits[index], run.constants.C0 * run.k[index[-1]] ** 0.5
    owed = "becomes the mean of V over those visits" if run.references.fires[index] else "stays as it was"
    return f"Here n = {n:,.0f} and the threshold C₀√k is {threshold:,.10g}, so V^ref {owed}."


_ADDED_UP = "Each episode's error was within the tolerance, but the errors add up."


def policy_over_the_run(run: Evidence) -> Iterator[Comparison]:
    """The policy stays with one that the checker steps by itself, from the same start and the same Q.

    A projection never moves two points apart. So an agent whose own steps are each off by at most
    `tolerance.creep` is never left behind, however long the run.
    """
    cells, (due, _), creep = run.q.shape[:3], run.policy_due, run.tolerance.creep
    ahead, apart = run.history.carry(
        "own policy", run.B, lambda: (np.zeros(cells), np.zeros(cells[:2], bool))
    )
    if apart.any() or count_apart(run.policy.ravel(), due.ravel(), creep / sqrt(run.A)):
        own, scratch = np.empty(run.q.shape), (np.empty((run.A, 1)), np.empty((3, 1)))
        follow_policies(run.policy, run.q, due, run.step_taken, creep, (ahead, apart), scratch, own)
        yield equal(
            run.policy,
            own,
            size="probability",
            exercised=False,
            counted=False,
            part="the policy, against every step so far,",
            detail=lambda _: _ADDED_UP,
        )


def reference_over_the_run(run: Evidence) -> Iterator[Comparison]:
    """The moves that a reference makes while line 19 does not fire add up to nothing."""
    total = run.history.carry("reference creep", run.B, lambda: np.zeros((run.H, run.S, 1)))
    crept = (run.v_ref != run.v_ref_before) & ~run.references.fires
    if crept.any() or total.any():
        moves = np.where(crept, run.v_ref - run.v_ref_before, 0)
        sums = np.concatenate([total, moves], axis=-1).cumsum(axis=-1)[..., 1:]
        total[...] = sums[..., -1:]
        yield equal(
            np.abs(sums),
            0.0,
            exercised=False,
            counted=False,
            part="how far V^ref has moved without line 19",
            detail=lambda _: _ADDED_UP,
        )


well_formed = cited(common.well_formed, "Section 2")


@claim(
    "bonus-formula",
    cites="Line 8, (5), (6)",
    needs=("bonus", "v_ref"),
    must_reach="u",
    line=8,
    exercised_where=either_unit(
        "{q_positive} and u wins the minimum with a positive variance and term (iii)"
    ),
)
def bonus_formula(run: Evidence) -> Comparison:
    """b = min(u, β/√n), with u the sum of terms (i) to (iv)."""
    scale, model, noticeable = run.settings.bonus_scale, run.model, run.tolerance.noticeable()
    expected = model.bonus if scale == 1 else scale * model.bonus
    exercised = among(run.q_positive, lambda: expected > noticeable)
    branches = {
        "classic": among(exercised, lambda: model.bonus == model.classic),
        "u": among(exercised, lambda: model.weakest_part > noticeable / scale),
    }
    detail = partial(bonus_detail, run)
    return equal(
        run.bonus, expected, where=run.counted, exercised=exercised, branches=branches, detail=detail
    )


@claim(
    "q-backup",
    cites="Line 9",
    line=9,
    needs=("bonus",),
    exercised_where=either_unit("{q_positive}"),
    in_rewards="Q = min(mean reward + P̄V + b, H−h+1), and H−h+1 in a cell that was never visited.",
)
def q_backup(run: Evidence) -> Comparison:
    """Q = max(c̄ + P̄V − b, 0), and 0 in a cell that was never visited."""
    unclipped = run.model.backup - run.bonus
    expected = np.maximum(unclipped, np.zeros(run.B), out=unclipped)  # NumPy vectorises this only for arrays
    return equal(run.q, expected, exercised=run.q_positive, payoff="value")


v_average = cited(common.v_average, "Line 11", line=11)


@claim(
    "policy-step",
    cites="Line 16",
    line=16,
    exercised_where="the step moves the policy",
    in_rewards="π¹ is uniform, and π^{k+1} = Proj(π^k + η_k Q^k) with η_k = 1/√(AH²k).",
)
def policy_step(run: Evidence) -> Iterator[Comparison]:
    """π¹ is uniform, and π^{k+1} = Proj(π^k − η_k Q^k) with η_k = 1/√(AH²k)."""
    due, movement = run.policy_due
    moved = movement > run.tolerance.noticeable("probability")
    yield equal(run.policy, due, size="probability", exercised=moved[:, :, None])
    yield from policy_over_the_run(run)


@claim(
    "reference-update",
    cites="Lines 18–19",
    line=18,
    needs=("v_ref",),
    exercised_where=either_unit("line 19 fires with {v_positive}"),
)
def reference_update(run: Evidence) -> Iterator[Comparison]:
    """Where n_h(s) ≥ C₀√k, V^ref becomes the mean of V over the visits to s. Elsewhere it stays."""
    visits, value_sums, fires, _ = run.references
    expected = np.divide(value_sums, visits, out=run.v_ref_before.copy(), where=fires)
    exercised = among(fires, lambda: expected > run.tolerance.noticeable())
    yield equal(
        run.v_ref, expected, exercised=exercised, payoff="value", detail=partial(reference_detail, run)
    )
    yield from reference_over_the_run(run)


@claim(
    "bonus-cap",
    cites="(6)",
    needs=("bonus",),
    rests_on_bonus=True,
    exercised_where=either_unit("{q_positive}"),
)
def bonus_cap(run: Evidence) -> Comparison:
    """b ≤ β/√n: the bonus never exceeds the classic one."""
    return at_most(run.bonus, run.model.classic, exercised=run.q_positive)


LINES = (well_formed, bonus_formula, q_backup, v_average, policy_step, reference_update, bonus_cap)


# Beyond this many tolerances, no Q is within one of both the right backup and the stale one.
VISIBLE = 2


@claim(
    "counts-update",
    cites="Line 4",
    needs=("bonus",),
    exercised_where="the run's own episodes have moved a cell's backup by more than two tolerances",
)
def counts_update(run: Evidence) -> Comparison:
    """Q is not what line 9 would give if the run's own episodes were thrown away."""
    tolerance, q, bonus = run.tolerance.absolute(), run.visited(run.q), run.visited(run.bonus)
    fresh = np.maximum(run.visited(run.model.backup) - bonus, 0)
    stale = np.maximum(_stale_backup(run) - bonus, 0) if run.history.start.episode else 0.0
    visible = np.abs(fresh - stale) > VISIBLE * tolerance
    # Any other fault is for q-backup to report, so the whole episode must look thrown away.
    thrown_away = (np.abs(q - stale) <= tolerance).all(axis=0)
    if not run.history.start.episode and (thrown_away & visible).any():
        thrown_away &= (run.q <= tolerance).all(axis=(0, 1, 2))
    return equal(
        np.where(thrown_away, q, fresh),
        fresh,
        where=visible,
        exercised=True,
        excused=True,
        payoff="value",
        part="Q",
        detail=lambda _: "It is what line 9 gives without this run's episodes.",
    )


def _stale_backup(run: Evidence) -> np.ndarray:
    """c̄ + P̄V^k from the snapshot's counts alone, at the visited cells."""
    support, mean_cost = run.history.carry("stale model", run.B, lambda: _model_of(run.start_state))
    expected = np.zeros((run.H, run.B))
    sum_at_visits(support, run.S * run.A, run.visits.cells, run.v, expected)
    return expected + mean_cost.take(run.visits.cells)


def _model_of(start: Snapshot) -> tuple[Support, np.ndarray]:
    _, S, A = shape = start.policy.shape
    cells, visits = (
        np.ravel_multi_index(tuple(start.transitions[:, :3].T), shape),
        np.maximum(start.visits, 1),
    )
    order = np.argsort(cells, kind="stable")
    offsets = np.searchsorted(cells[order], np.arange(visits.size + 1))
    shares = (start.transition_counts / visits.take(cells))[order]
    support = Support.of(offsets, start.transitions[order, 3], shares, S * A)
    return support, start.cost_sums / visits
