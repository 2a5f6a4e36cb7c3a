"""Claims that no failure event occurs: those of Definition A.2, and those that the repaired proof adds.

Invariant 2: none of the failure events of Definition A.2 occurs.

F¹ to F⁴ depend on a cell's counts alone, so judging each cell whenever its counts change judges
every cell at every episode. A place is exercised if its radius is below the largest possible deviation.

The events that the proof of Theorem 3.1 uses besides F¹ and F². docs/chain.md has the notation.

ν is a cell's count before the episode, or 1 if that is 0, and x = min(H, 2β/√ν). E_π is the mean over the
cells of step h under π^k, from the start distribution.

Like `event-bernstein`, they are not in Definition A.2, so they are not marked as failure events and excuse no
other violation. F¹–F⁴ do not imply them, so a run from a snapshot, which may be at that edge, skips them.
"""

from collections.abc import Iterator
from functools import partial
from math import log, sqrt
from typing import Any

import numpy as np

from rposat.claims.claim import claim, either_unit
from rposat.claims.comparison import Comparison, at_most, sum_over
from rposat.claims.guard import shared
from rposat.claims.history import Estimates
from rposat.papers.rpo_sat.claims.evidence import Evidence
from rposat.papers.rpo_sat.claims.kernels import spread_forward

FAILURE_EVENTS = tuple(f"event-f{number}" for number in range(5))


def cells_of(model: Estimates) -> dict[str, Any]:
    return {"axes": model.axes, "at_start": model.at_start, "where": model.n >= 1}


@claim(
    "event-f0",
    failure_event=True,
    cites="Definition A.2",
    cumulative=True,
    exercised_where="the trajectory is random and the radius is below the largest possible sum",
)
def event_f0(run: Evidence) -> Comparison:
    """|Z_h| < √(16H³K ln(2H/δ′))."""
    radius = sqrt(16 * run.H**3 * run.K * log(2 * run.H / run.constants.delta_prime))
    # Z_h = Σ r − D_h, where |r_j| ≤ H−j+1 and each episode adds at most H−h+1 to |D_h|.
    largest = run.remaining * (run.remaining + 3) / 2 * run.k
    random = run.running_sum("size of zeta", run.from_each_step(np.abs(run.zeta))) > run.tolerance.noticeable(
        "sum"
    )
    return at_most(np.abs(run.martingale), radius, size="sum", exercised=random & (radius < largest))


@claim(
    "event-f1",
    failure_event=True,
    cites="Definition A.2",
    exercised_where=either_unit("a {cost} is random and the radius is below max(c, 1−c)"),
)
def event_f1(run: Evidence) -> Iterator[Comparison]:
    """|c − c̄| < √(2L₁/n)."""
    for model in run.new_estimates:
        radius = run.constants.f1_radius(model.n)
        exercised = model.random_cost & (radius < np.maximum(model.cost, 1 - model.cost))
        deviation = np.abs(model.cost - model.mean_cost)
        yield at_most(deviation, radius, size="probability", exercised=exercised, **cells_of(model))


@claim(
    "event-f2",
    failure_event=True,
    cites="Definition A.2",
    exercised_where="the radius is below 2(1 − the least P(s′))",
)
def event_f2(run: Evidence) -> Iterator[Comparison]:
    """‖P − P̄‖₁ < √(4Sℓ/n)."""
    for model, found in run.new_deviations:
        radius = run.constants.f2_radius(model.n)
        largest = 2 * (1 - found.least_p)
        yield at_most(
            found.distance, radius, size="probability", exercised=radius < largest, **cells_of(model)
        )


@claim(
    "event-f3",
    failure_event=True,
    cites="Definition A.2",
    exercised_where="the radius is below the spread of V* over successors",
)
def event_f3(run: Evidence) -> Iterator[Comparison]:
    """|(P − P̄)·V*_{h+1}| < H√(4ℓ/n) + 2HL₁/(3n)."""
    for model, found in run.new_deviations:
        radius = run.constants.f3_radius(model.n)
        yield at_most(found.v_star_error, radius, exercised=radius < found.v_star_spread, **cells_of(model))


@claim(
    "event-f4",
    failure_event=True,
    cites="Definition A.2",
    exercised_where="a transition is random and the radius is below max(P, 1−P)",
)
def event_f4(run: Evidence) -> Iterator[Comparison]:
    """|P̄ − P|(s′) < √(2P̄(1−P̄)L/(n−1)) + 7L/(3n), for n ≥ 2."""
    for model in run.new_estimates:
        n, p, p_bar = model.n[..., None, :], model.p, model.p_bar
        radius = run.constants.f4_radius(n, p_bar)
        yield at_most(
            np.abs(p_bar - p),
            radius,
            size="probability",
            where=n >= 2,
            exercised=(p > 0) & (p < 1) & (radius < np.maximum(p, 1 - p)),
            axes=model.axes + "y",
            next_states=model.next_states,
            at_start=model.at_start,
        )


@claim(
    "event-bernstein",
    cites="(34), repaired",
    cumulative=True,  # it is not implied by F¹–F⁴, so a snapshot at their edge may lie outside it
    exercised_where="the radius is below the spread of V* over successors",
)
def event_bernstein(run: Evidence) -> Iterator[Comparison]:
    """|(P − P̄)·V*_{h+1}| ≤ √(2·Var_P(V*)·L/n) + 7HL/(3n): the event that Lemma B.4 lacks."""
    for model, found in run.new_deviations:
        radius = run.constants.bernstein_radius(model.n, found.v_star_variance)
        yield at_most(found.v_star_error, radius, exercised=radius < found.v_star_spread, **cells_of(model))


EVENTS = (event_f0, event_f1, event_f2, event_f3, event_f4, event_bernstein)


COUNT_EVENTS = ("event-kl", "event-successor-kl", "event-empirical-bernstein")
SUM_EVENTS = ("event-expected-bonus", "event-expected-inverse", "event-visited-gap")
BELOW_RANGE = "π^k can reach several cells of the step, and the bound is below what the terms' range allows"
# The other bounds have K in their logarithms, which leaves so much room that luck hardly ever breaks them.
BAD_LUCK = "Bad luck alone does this in up to δ/5 of the runs of a correct agent. Try another seed."

event = partial(claim, cumulative=True, on_request=True)


def entropy_terms(p_bar: np.ndarray, p: np.ndarray) -> np.ndarray:
    """P̄·ln(P̄/P), which is 0 where P̄ is."""
    return np.where(p_bar > 0, p_bar * np.log(p_bar / p), 0)


@event("event-kl", cites="Agrawal (2020)", exercised_where="the bound is below n·ln(1/the least P(s′))")
def event_kl(run: Evidence) -> Iterator[Comparison]:
    """n·KL(P̄‖P) ≤ s + √(2sL) + L, with s = S − 1."""
    s, L = run.S - 1, run.constants.L
    bound = s + sqrt(2 * s * L) + L
    for model, found in run.new_deviations:
        divergence = model.n * sum_over(entropy_terms(model.p_bar, model.p), axis=-2)
        largest = -model.n * np.log(found.least_p)
        yield at_most(divergence, bound, size="probability", exercised=bound < largest, **cells_of(model))


@event(
    "event-successor-kl",
    cites="Krichevsky–Trofimov",
    exercised_where="a transition is random and the bound is below n·ln(1/min(P, 1−P))",
)
def event_successor_kl(run: Evidence) -> Iterator[Comparison]:
    """n·kl(P̄(s′), P(s′)) ≤ ln(2√n·S²AH/δ′)."""
    for model in run.new_estimates:
        n, p, p_bar = model.n[..., None, :], model.p, model.p_bar
        bound = np.log(n) / 2 + log(2 * run.S**2 * run.A * run.H / run.constants.delta_prime)
        random = (p > 0) & (p < 1)
        yield at_most(
            n * (entropy_terms(p_bar, p) + entropy_terms(1 - p_bar, 1 - p)),
            bound,
            size="probability",
            where=random & (n >= 1),
            exercised=bound < -n * np.log(np.minimum(p, 1 - p)),
            axes=model.axes + "y",
            next_states=model.next_states,
            at_start=model.at_start,
            detail=lambda _: BAD_LUCK,
        )


@event(
    "event-empirical-bernstein",
    cites="Maurer and Pontil (2009)",
    exercised_where="n ≥ 2 and the radius is below the spread of V* over successors",
)
def event_empirical_bernstein(run: Evidence) -> Iterator[Comparison]:
    """|(P̄−P)V*| ≤ √(2·Var_P̄(V*)·L/(n−1)) + 7HL/(3(n−1)), for n ≥ 2."""
    for model, found in run.new_deviations:
        per_visit = run.constants.L / (model.n - 1)
        mean = sum_over(model.p_bar * model.v_star_next, axis=-2)[..., None, :]
        variance = sum_over(model.p_bar * np.square(model.v_star_next - mean), axis=-2)
        radius = np.sqrt(2 * variance * per_visit) + 7 * run.H * per_visit / 3
        cells: dict[str, Any] = cells_of(model) | {"where": model.n >= 2}
        yield at_most(found.v_star_error, radius, exercised=radius < found.v_star_spread, **cells)


@shared
def nu(run: Evidence) -> np.ndarray:
    """ν, a cell array."""
    before = run.n.copy()
    if not run.settings.lagged:
        before.reshape(-1, run.B)[run.visits.cells, np.arange(run.B)] -= 1
    return np.maximum(before, 1)


@shared
def largest_residual(run: Evidence) -> np.ndarray:
    """x, a cell array."""
    return np.minimum(run.H, 2 * run.constants.beta / np.sqrt(nu(run)))


@shared
def state_mass(run: Evidence) -> np.ndarray:
    """The probability of each state under π^k, a state array."""
    mass = np.zeros(run.v.shape)
    mass[0] = run.truth.mdp.start[:, None]
    spread_forward(run.support, run.policy, mass)
    return mass


def means_to_sums(run: Evidence, name: str, terms: np.ndarray, top: float) -> Comparison:
    """Σ_k E_π terms ≤ κ(Σ_k terms at the visited cell + top·ℓ), for a cell array from 0 to `top`."""
    mass = state_mass(run)[:, :, None] * run.policy
    mean = sum_over(sum_over(mass * terms, axis=2), axis=1)
    # Where only one cell can be reached, no draw could have changed its count.
    most = np.where(np.count_nonzero(mass, axis=(1, 2)) > 1, top, mean)
    means, visited, largest = run.running_sum(name, np.array([mean, run.visited(terms), most]))
    bound = run.constants.bounds.kappa * (visited + top * run.constants.ell)
    return at_most(means, bound, size="sum", exercised=bound < largest)


@event("event-expected-bonus", cites="Ville's inequality", exercised_where=BELOW_RANGE)
def event_expected_bonus(run: Evidence) -> Comparison:
    """Σ_k E_π x ≤ κ(Σ_k x at the visited cell + Hℓ) at each step, with x = min(H, 2β/√ν)."""
    return means_to_sums(run, "expected bonus", largest_residual(run), run.H)


@event("event-expected-inverse", cites="Ville's inequality", exercised_where=BELOW_RANGE)
def event_expected_inverse(run: Evidence) -> Comparison:
    """Σ_k E_π 1/ν ≤ κ(Σ_k 1/ν at the visited cell + ℓ) at each step."""
    return means_to_sums(run, "expected inverse", 1 / nu(run), 1)


@event(
    "event-visited-gap",
    cites="Azuma–Hoeffding",
    exercised_where="the bound is below the sum of the largest φ that π^k can reach",
)
def event_visited_gap(run: Evidence) -> Comparison:
    """Σ_k φ ≤ Σ_k E_π φ + H√(tℓ/2) at each step, with φ = min(H, f + V^{π^k} − V*).

    The left side is at the visited states, and f is the value of π^k when each cell costs x.
    """
    (_, f), mass = run.evaluate_policy(largest_residual(run)), state_mass(run)
    phi = np.minimum(run.H, f + run.v_pi - run.truth.v_star)
    terms = [run.visited(phi), sum_over(mass * phi, axis=1), (phi * (mass > 0)).max(axis=1)]
    visited, means, largest = run.running_sum("visited gap", np.array(terms))
    bound = means + run.H * run.constants.azuma_radius(run.k)
    return at_most(visited, bound, size="sum", exercised=bound < np.maximum(largest, visited))


CHAIN_EVENTS = (
    event_kl,
    event_successor_kl,
    event_empirical_bernstein,
    event_expected_bonus,
    event_expected_inverse,
    event_visited_gap,
)
