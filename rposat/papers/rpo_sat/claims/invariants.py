"""The paper's identities and invariants, and the claims that are checked only on request.

Lemma A.1: the regret decomposition.

Invariant 1: the optimism sandwich (12), and the optimism that follows from it.

Invariant 3: stability at any time, (10) and Lemma 5.3.

Invariant 4: how far the reference is from V*.

Invariant 5: the regret of online mirror descent, Lemma B.6. It holds on every path, for any bonus.

Claims that no spec of RPO-SAT owes. They are checked when named, as witnesses name them.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rposat.claims import common
from rposat.claims.claim import Wording, claim, either_unit
from rposat.claims.common import cited
from rposat.claims.comparison import (
    NOTICEABLE,
    SINGLE_PRECISION,
    Comparison,
    among,
    at_most,
    between_zero_and,
    both,
    equal,
    sum_over,
)
from rposat.claims.guard import shared
from rposat.papers.rpo_sat.claims.events import cells_of
from rposat.papers.rpo_sat.claims.evidence import Evidence


@shared
def comparator_terms(run: Evidence) -> np.ndarray:
    """Σ E_{π*}⟨Q^k, π^k − π*⟩ − Σ E_{π*} r, from each visited state on and summed over episodes: [H,B]."""
    mirror_descent = run.q_average - run.at_optimal_action(run.q)
    under_optimal = run.sum_under_optimal_policy(mirror_descent - run.at_optimal_action(run.residual))
    return run.running_sum("comparator terms", run.visited(under_optimal))


@shared
def residual_sum(run: Evidence) -> np.ndarray:
    """Σ r(visited)."""
    return run.running_sum("residuals", run.from_each_step(run.visited_residual))


@shared
def has_learnt(run: Evidence) -> np.ndarray:
    return run.running_sum("visited V", run.visited_v) > run.tolerance.noticeable("sum")


@claim(
    "regret-decomposition",
    cites="Lemma A.1",
    cumulative=True,
    exercised_where=either_unit("{v_positive} at a visited state"),
)
def regret_decomposition(run: Evidence) -> Comparison:
    """Reg_h = Σ r(visited) − Z_h + Σ E_{π*}⟨Q^k, π^k − π*⟩ − Σ E_{π*} r."""
    decomposed = residual_sum(run) - run.martingale + comparator_terms(run)
    cause = "This identity holds whenever V is the average of Q under the policy just played, so check that."
    return equal(run.regret, decomposed, size="sum", exercised=has_learnt(run), detail=lambda at: cause)


@claim(
    "regret-split",
    cites="(14)",
    cumulative=True,
    exercised_where=either_unit("{v_positive} at a visited state"),
)
def regret_split(run: Evidence) -> Comparison:
    """Reg₁ = D₁ + term (ii), with that term expanded along π* as in Lemma 5.2."""
    split = run.estimation_error[:1] + comparator_terms(run)[:1]
    return equal(run.regret[:1], split, size="sum", exercised=has_learnt(run)[:1])


@claim(
    "bellman-equation",
    cites="(1), (3)",
    cumulative=True,
    exercised_where=either_unit("the {cost}s paid vary and t > ℓ/2"),
    in_rewards=(
        "The rewards paid from step h on add up to ΣV^{π^k}_h, as (3) computes it, within (H−h+1)√(tℓ/2)."
    ),
)
def bellman_equation(run: Evidence) -> Comparison:
    """The costs paid from step h on add up to ΣV^{π^k}_h, as (3) computes it, within (H−h+1)√(tℓ/2).

    This is Azuma–Hoeffding: each term has mean 0 and lies in an interval of length H−h+1, for any agent.
    """
    surprise = run.from_each_step(run.costs) - run.visited_v_pi
    radius = run.constants.azuma_radius(run.k)
    exercised = (np.abs(surprise) > run.tolerance.noticeable()) & (radius < run.k)
    return at_most(
        np.abs(run.running_sum("surprise", surprise)), run.remaining * radius, size="sum", exercised=exercised
    )


IDENTITIES = (regret_decomposition, regret_split, bellman_equation)


@claim(
    "sandwich",
    cites="(12)",
    needs=("bonus",),
    rests_on_bonus=True,
    survives_larger_bonus=True,
    exercised_where=either_unit("{q_positive} in a cell with a random {cost} or transition"),
    in_rewards="0 ≤ Q^k − (reward + P·V^k) ≤ 2b.",
)
def sandwich(run: Evidence) -> Comparison:
    """0 ≤ c + P·V^k − Q^k ≤ 2b."""
    exercised = both(run.q_positive, run.truth.random)
    if run.block.bonus is None:  # a spec may waive the array, and the upper half with it
        backup = run.q + run.residual
        return at_most(
            run.q,
            backup,
            exercised=exercised,
            part=Wording.of("Q, against c + P·V^k,", "Q, against reward + P·V^k,"),
            payoff="value",
        )
    just_under = (1 - NOTICEABLE * SINGLE_PRECISION) * run.settings.bonus_scale
    below_classic = among(exercised, lambda: run.bonus < just_under * run.model.classic)
    branches = {"classic": exercised & ~below_classic, "u": below_classic}
    return between_zero_and(run.residual, 2 * run.bonus, exercised=exercised, branches=branches)


optimism = cited(common.optimism, "Section 4")


OPTIMISM = (sandwich, optimism)


@claim(
    "sat-triangle",
    cites="Lemma 5.3",
    cumulative=True,
    rests_on_bonus=True,
    survives_larger_bonus=True,
    exercised_where=either_unit("{v_k_positive} at a visited state"),
)
def sat_triangle(run: Evidence) -> Comparison:
    """SAT_h ≤ D_h + Reg_h."""
    learnt = run.visited_v > run.tolerance.noticeable()
    return at_most(run.sat, run.estimation_error + run.regret, size="sum", exercised=learnt)


@claim(
    "sat-sum",
    cites="(10)",
    needs=("bonus",),
    given=("bonus-cap",),
    cumulative=True,
    rests_on_bonus=True,
    exercised_where="S̄ is below (H−h+1)t",
)
def sat_sum(run: Evidence) -> Comparison:
    """SAT_h ≤ S̄ = D̄ + R̄ + H√(tℓ/2)."""
    hidden_constant = run.sat / np.sqrt(run.S**2 * run.A * run.H**4 * run.k)
    informative = run.sat_bound < run.remaining * run.k
    return at_most(
        run.sat,
        run.sat_bound,
        size="sum",
        exercised=informative,
        figures={"hidden_constant": hidden_constant},
    )


STABILITY = (sat_triangle, sat_sum)


@claim(
    "reference-mean", cites="Section 4", needs=("v_ref",), cumulative=True, exercised_where="line 19 fires"
)
def reference_mean(run: Evidence) -> Comparison:
    """When line 19 fires, |V^ref − V*| ≤ SAT_h(k)/n_h^k(s)."""
    return at_most(
        run.reference_error,
        run.sat[:, None] / run.references.visits,
        where=run.references.fires,
        exercised=True,
    )


@claim(
    "reference-bound",
    cites="Section 5.1",
    needs=("bonus", "v_ref"),
    given=("bonus-cap",),
    cumulative=True,
    rests_on_bonus=True,
    exercised_where="line 19 fires and the bound is below H−h+1",
)
def reference_bound(run: Evidence) -> Comparison:
    """When line 19 fires, |V^ref − V*| ≤ S̄(k)/n_h^k(s)."""
    bound = run.sat_bound / run.references.visits
    informative = bound < run.remaining[..., None]
    return at_most(run.reference_error, bound, where=run.references.fires, exercised=informative)


@claim(
    "reference-bound-printed",
    cites="Appendix B.2",
    needs=("v_ref",),
    cumulative=True,
    rests_on_bonus=True,
    exercised_where="a reference is set",
)
def reference_bound_printed(run: Evidence) -> Comparison:
    """|V^ref − V*| ≤ √(H/S) wherever it is set. Known to be false."""
    return at_most(run.reference_error, run.constants.accuracy, where=run.references.is_set, exercised=True)


REFERENCE = (reference_mean, reference_bound, reference_bound_printed)


@claim(
    "omd-inequality",
    cites="(40)",
    cumulative=True,
    exercised_where="Q has differed across actions",
    in_rewards="Σ_k ⟨Q^k, π − π^k⟩ ≤ 2/η_t + ½ Σ_k η_k‖Q^k‖² at every state.",
)
def omd_inequality(run: Evidence) -> Comparison:
    """Σ_k ⟨Q^k, π^k − π⟩ ≤ 2/η_t + ½ Σ_k η_k‖Q^k‖² at every state."""
    regret, penalty, q_has_differed = run.mirror_descent
    bound = 2 / run.step_size + penalty / 2
    informative = bound < (run.remaining * run.k)[:, None]
    return at_most(regret, bound, size="sum", exercised=q_has_differed & informative)


@claim(
    "omd-regret",
    cites="Lemma B.6, (41)",
    cumulative=True,
    exercised_where="Q has differed across actions",
    in_rewards="Σ_k ⟨Q^k, π − π^k⟩ ≤ 3√(AH²t) at every state, and 3√(AH⁴t) summed over the steps.",
)
def omd_regret(run: Evidence) -> Iterator[Comparison]:
    """Σ_k ⟨Q^k, π^k − π⟩ ≤ 3√(AH²t) at every state, and 3√(AH⁴t) summed over the steps."""
    regret, _, q_has_differed = run.mirror_descent
    bound = 3 * np.sqrt(run.A * run.H**2 * run.k)
    exercised = q_has_differed & (bound < run.remaining * run.k)[:, None]
    yield at_most(regret, bound, size="sum", exercised=exercised)
    total = sum_over(regret, axis=0)
    yield at_most(
        total, run.H * bound, size="sum", exercised=exercised.any(axis=0), axes="s", part="the sum (41)"
    )


MIRROR_DESCENT = (omd_inequality, omd_regret)


@claim(
    "regret-decomposition-printed", cites="Lemma A.1 in B.1", cumulative=True, exercised_where="Z_h is not 0"
)
def regret_decomposition_printed(run: Evidence) -> Comparison:
    """The regret decomposition with +Z_h. Known to be false."""
    decomposed = residual_sum(run) + run.martingale + comparator_terms(run)
    return equal(
        run.regret, decomposed, size="sum", exercised=abs(run.martingale) > run.tolerance.noticeable("sum")
    )


@claim(
    "event-bernstein-printed",
    cites="(34), first step",
    cumulative=True,  # from a snapshot, step-34-printed checks the same inequality
    exercised_where="n ≥ 2 and the radius is below the spread of V* over successors",
)
def event_bernstein_printed(run: Evidence) -> Iterator[Comparison]:
    """|(P̄−P)V*| ≤ √(2·Var_P(V*)·L/n) + 7L/(3n) for n ≥ 2, whatever V^ref is. Known to be false."""
    for model, found in run.new_deviations:
        n, L = model.n, run.constants.L
        radius = np.sqrt(2 * found.v_star_variance * L / n) + 7 * L / (3 * n)
        cells: dict[str, Any] = cells_of(model) | {"where": n >= 2}
        yield at_most(found.v_star_error, radius, exercised=radius < found.v_star_spread, **cells)


optimism_optimal = cited(common.optimism_optimal, "Section 4")


@claim(
    "bonus-ceiling",
    cites="(5), (6)",
    needs=("bonus", "v_ref"),
    rests_on_bonus=True,
    exercised_where=either_unit("{q_positive}"),
)
def bonus_ceiling(run: Evidence) -> Comparison:
    """b ≤ min(u, β/√n): the premise on the bonus of the sharp bounds."""
    return at_most(run.bonus, run.model.bonus, where=run.counted, exercised=run.q_positive)


ON_REQUEST = (regret_decomposition_printed, event_bernstein_printed, optimism_optimal, bonus_ceiling)
