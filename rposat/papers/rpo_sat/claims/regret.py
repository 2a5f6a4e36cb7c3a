"""Claims that bound the regret, coarsely and sharply.

Lemmas 5.1 to 5.3, with what Õ hides made explicit. docs/chain.md names the proof of each bound.

A bound is exercised where it is below what b ≤ H and 0 ≤ V_h ≤ H−h+1 would give.

Lemmas B.7 and B.8 and Theorem 3.1, repaired and explicit. docs/chain.md has the notation.

ε is the largest |V^ref − V*| over the references set so far. bounds.py has w, W and G. At the visited cells,
X_h = Σ_k P(V^k − V*)² and Y = Σ_{k,h} Var_P V*.
"""

from collections.abc import Iterator
from math import sqrt
from typing import Any

import numpy as np

from rposat.claims.claim import claim
from rposat.claims.comparison import Comparison, among, at_most, between_zero_and, sum_over
from rposat.claims.guard import shared
from rposat.compiled import kernel
from rposat.papers.rpo_sat.claims.evidence import Evidence

ON_THE_CAP: dict[str, Any] = {
    "needs": ("bonus",),
    "given": ("bonus-cap",),
    "cumulative": True,
    "rests_on_bonus": True,
}
BELOW_RANGE = "the bound is below (H−h+1)t"


@shared
def bonus_sums(run: Evidence) -> np.ndarray:
    """Σ_k Σ_{j≥h} b, at the visited cells."""
    return run.running_sum("bonuses", run.from_each_step(run.visited(run.bonus)))


def over_the_start(run: Evidence, name: str, values: np.ndarray) -> np.ndarray:
    """The running sum [B] of values [S,B] at step 1, in expectation over the start."""
    start = run.truth.mdp.start
    possible = np.flatnonzero(start)
    return run.running_sum(name, sum_over(start[possible, None] * values[possible], axis=0))


@shared
def expected_regret(run: Evidence) -> np.ndarray:
    """Reg₁, in expectation over the start."""
    return over_the_start(run, "expected regret", run.v_pi[0] - run.truth.v_star[0])


@claim("bonus-sum-coarse", cites="(25)", exercised_where="the bound is below H(H−h+1)t", **ON_THE_CAP)
def bonus_sum_coarse(run: Evidence) -> Comparison:
    """Σ_k Σ_{j≥h} b ≤ 2β(H−h+1)√(SAt), in either order of counting."""
    per_step = 2 * run.constants.beta * np.sqrt(run.S * run.A * run.k)
    return at_most(bonus_sums(run), run.remaining * per_step, size="sum", exercised=per_step < run.H * run.k)


@claim("estimation-error", cites="Lemma 5.1", exercised_where=BELOW_RANGE, **ON_THE_CAP)
def estimation_error(run: Evidence) -> Iterator[Comparison]:
    """0 ≤ D_h ≤ 2Σb − Z_h, and D_h ≤ D̄."""
    trivial, by_bonuses = run.remaining * run.k, 2 * bonus_sums(run) - run.martingale
    explicit = run.constants.estimation_bound(run.k)
    yield between_zero_and(
        run.estimation_error, by_bonuses, size="sum", exercised=by_bonuses < trivial, part="D_h"
    )
    yield at_most(
        run.estimation_error, explicit, size="sum", exercised=explicit < trivial, part="D_h against D̄"
    )


@claim("regret-coarse", cites="(13)", exercised_where="the bound is below Ht", **ON_THE_CAP)
def regret_coarse(run: Evidence) -> Iterator[Comparison]:
    """Reg₁ ≤ D₁ + 3H²√(At), and Reg₁ ≤ R̄."""
    error = over_the_start(run, "expected estimation error", run.v_pi[0] - run.v[0])
    by_mirror_descent = error + run.constants.bounds.mirror_descent(run.k)
    learnt = (
        run.visited_v[0] > run.tolerance.noticeable()
    )  # while V^k = 0, D₁ alone is the whole regret and more
    yield at_most(
        expected_regret(run),
        by_mirror_descent,
        size="sum",
        exercised=learnt & (by_mirror_descent < run.H * run.k),
        part="Reg₁",
    )
    explicit = run.constants.coarse_regret_bound(run.k)
    yield at_most(
        expected_regret(run), explicit, size="sum", exercised=explicit < run.H * run.k, part="Reg₁ against R̄"
    )


@claim(
    "forward-induction",
    cites="Appendix B.3",
    cumulative=True,
    exercised_where=f"there is regret and {BELOW_RANGE}",
)
def forward_induction(run: Evidence) -> Comparison:
    """Reg_h ≤ Reg_{h−1} + H√(tℓ/2).

    This is Azuma–Hoeffding. Given step h − 1, each term of the difference lies in an interval of length H,
    and its mean is at most 0 because V* ≤ ⟨Q*, π^k⟩. So it holds for any agent, and so does `regret-step`.
    """
    bound = np.roll(run.regret, 1, axis=0) + run.H * run.constants.azuma_radius(run.k)
    return at_most(
        run.regret, bound, size="sum", where=run.remaining < run.H, exercised=_could_exceed(run, bound)
    )


@claim("regret-step", cites="(15)", cumulative=True, exercised_where=f"there is regret and {BELOW_RANGE}")
def regret_step(run: Evidence) -> Comparison:
    """Reg_h ≤ Reg₁ + H√(tℓ/2)."""
    bound = expected_regret(run) + run.H * run.constants.azuma_radius(run.k)
    # From a fixed start, the first step compares Reg₁ with itself.
    differs = (run.remaining < run.H) | (np.count_nonzero(run.truth.mdp.start) > 1)
    return at_most(run.regret, bound, size="sum", exercised=differs & _could_exceed(run, bound))


def _could_exceed(run: Evidence, bound: np.ndarray) -> np.ndarray:
    return (run.regret > run.tolerance.noticeable("sum")) & (bound < run.remaining * run.k)


COARSE_REGRET = (bonus_sum_coarse, estimation_error, regret_coarse, forward_induction, regret_step)


ON_THE_FORMULA: dict[str, Any] = {
    "needs": ("bonus", "v_ref"),
    "given": ("bonus-ceiling",),
    "rests_on_bonus": True,
}


@shared
def epsilon(run: Evidence) -> np.ndarray:
    def at_start() -> np.ndarray:
        errors = np.abs(run.start_state.v_ref - run.truth.v_star[..., 0])
        return np.array([errors.max(where=run.set_at_start(), initial=0)])

    so_far = run.history.carry("epsilon", run.B, at_start)
    largest = np.maximum.accumulate((run.reference_error * run.references.is_set).max(axis=(0, 1)))
    largest = np.maximum(largest, so_far)
    so_far[0] = largest[-1]
    return largest


@shared
def G(run: Evidence) -> np.ndarray:
    return run.constants.bounds.G(run.k)


@shared
def w(run: Evidence) -> np.ndarray:
    return run.constants.bounds.w(run.k)


@shared
def squared_gap(run: Evidence) -> np.ndarray:
    """P(V^k − V*)², a cell array."""
    return run.expect_next(np.square(run.v - run.truth.v_star))


@shared
def root_x_sum(run: Evidence) -> np.ndarray:
    """Σ_h √X_h."""
    return sum_over(np.sqrt(run.running_sum("X", run.visited(squared_gap(run)))), axis=0)


@kernel
def pointwise_bound(
    sizes: tuple[int, int, float],
    by_episode: np.ndarray,
    n: np.ndarray,
    gap: np.ndarray,
    variance: np.ndarray,
    out: np.ndarray,
) -> None:
    """The right side of `bonus-pointwise`, [cells,B]. In NumPy it would cost as much as five other claims."""
    (S, H, ell), epsilon, G = sizes, by_episode[0], by_episode[1]
    for cell in range(len(out)):
        fixed, count, squared, bound = 6 * sqrt(H) + sqrt(12 * variance[cell]), n[cell], gap[cell], out[cell]
        for t in range(len(bound)):
            bracket = fixed + 4 * sqrt(S) * epsilon[t] + 2 * sqrt(S * squared[t])
            bound[t] = (sqrt(ell * count[t]) * bracket + G[t]) / count[t]


@claim("bonus-pointwise", cites="(43), repaired", exercised_where="the bound is below H", **ON_THE_FORMULA)
def bonus_pointwise(run: Evidence) -> Comparison:
    """b ≤ √(ℓ/n)·[6√H + 4√S·ε + √(12·Var_P V*) + 2√(S·P(V^k − V*)²)] + G/n."""
    bound, sizes = np.empty(run.q.shape), (run.S, run.H, run.constants.ell)
    n, gap, out = (array.reshape(-1, run.B) for array in (run.model.n, squared_gap(run), bound))
    pointwise_bound(sizes, np.array([epsilon(run), G(run)]), n, gap, run.truth.v_star_variance.ravel(), out)
    exercised = bound < run.H
    # Elsewhere bonus-cap says more.
    branches = {"below classic": among(exercised, lambda: bound < run.model.classic)}
    return at_most(run.bonus, bound, where=run.counted, exercised=exercised, branches=branches)


@claim(
    "bonus-sum",
    cites="Lemma B.7",
    cumulative=True,
    exercised_where="the bound is below H²t",
    **ON_THE_FORMULA,
)
def bonus_sum(run: Evidence) -> Comparison:
    """Σb ≤ √(ℓw)·[H√t(6√H + 4√S·ε) + √(12HY) + 2√S·Σ_h√X_h] + HwG.

    Sum `bonus-pointwise` over the visited cells, using Σ_k √(x_k/n) ≤ √(w Σ_k x_k) by Cauchy–Schwarz.
    """
    S, H, t = run.S, run.H, run.k
    Y = run.running_sum("Y", sum_over(run.visited(run.truth.v_star_variance), axis=0))
    bracket = H * np.sqrt(t) * (6 * sqrt(H) + 4 * sqrt(S) * epsilon(run))
    bracket += np.sqrt(12 * H * Y) + 2 * sqrt(S) * root_x_sum(run)
    bound = np.sqrt(run.constants.ell * w(run)) * bracket + H * w(run) * G(run)
    return at_most(bonus_sums(run)[0], bound, size="sum", exercised=bound < H**2 * t)


@claim(
    "instability-sum",
    cites="Lemma B.8, repaired",
    needs=("v_ref",),
    cumulative=True,
    exercised_where="V^k differs from V^ref and the bound is below H²t",
)
def instability_sum(run: Evidence) -> Comparison:
    """Σ √(P/n)·|V^k − V^ref| ≤ εH√(Swt) + √(Sw)·Σ_h√X_h + SH²w·√(1.5(C₀√t+1) + 10ℓ/3).

    Split the difference at V*, and sum as in `bonus-sum`. The set references give the first term, and V^k the
    second. An unset state has P̄ ≤ (C₀√t+1)/n, and F⁴ gives P ≤ 3P̄/2 + 10ℓ/(3n), which makes the third.
    """
    S, H, t = run.S, run.H, run.k
    drift = run.weigh_by_root_p(run.drift)
    terms = drift / np.sqrt(np.maximum(run.visited(run.model.n), 1))
    total = run.running_sum("instability", sum_over(terms, axis=0))
    bound = np.sqrt(S * w(run)) * (epsilon(run) * H * np.sqrt(t) + root_x_sum(run))
    bound += (
        S * H**2 * w(run) * np.sqrt(1.5 * run.constants.bounds.unset_visits(t) + 10 * run.constants.ell / 3)
    )
    return at_most(
        total, bound, size="sum", exercised=(total > run.tolerance.absolute()) & (bound < H**2 * t)
    )


@claim(
    "regret-bound",
    cites="Theorem 3.1",
    cumulative=True,
    exercised_where="the bound is below Ht",
    **ON_THE_FORMULA,
)
def regret_bound(run: Evidence) -> Comparison:
    """Reg₁ ≤ 2[√(ℓWt)(10H^{3/2} + 4H√S·ε) + 2H√(ℓSHW(D̄+R̄)) + HWG] + 3H²√(At)."""
    bound = run.constants.bounds.regret(run.k, epsilon(run))
    return at_most(expected_regret(run), bound, size="sum", exercised=bound < run.H * run.k)


SHARP_REGRET = (bonus_pointwise, bonus_sum, instability_sum, regret_bound)
