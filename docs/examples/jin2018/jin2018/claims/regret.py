"""(4.6) and Theorem 1, with the constants that the README derives."""

from typing import Any

import numpy as np

from jin2018.claims.lemmas import ON_THE_BONUS, concentration
from jin2018.claims.notation import error_bound, iota, next_step, phi, radius
from rposat import at_most, claim, shared


@shared
def xi(run: Any) -> np.ndarray:
    """ξ_{h+1} = Q*(x, a) − V^π(x) − (V* − V^π)_{h+1}(x′), which has mean 0 given x.

    It is the paper's ξ plus Q^π(x, a) − V^π(x), which is 0 unless the policy shares a tie.
    """
    v_pi = run.visited(run.v_pi)
    return run.visited(run.q_star) - v_pi - next_step(run.visited(run.v_star) - v_pi)


def growth(run: Any) -> np.ndarray:
    """(1 + 1/H)^(h−1), [H,1]: what unrolling (4.6) multiplies the terms of step h by."""
    return (1 + 1 / run.H) ** np.arange(run.H)[:, None]


def azuma(run: Any) -> np.ndarray:
    return np.sqrt(2 * run.H**3 * run.k * iota(run))


def worst_regret(run: Any) -> np.ndarray:
    """The regret [B] of the worst policy from the same starts. No agent can break a bound above it."""
    worst = np.zeros(run.v.shape)
    for _ in range(run.H):
        worst = (run.mean_rewards + run.expect_next(worst)).min(axis=2)
    return run.running_sum("worst regret", run.visited(run.v_star - worst)[0])


@claim(
    "gap-recursion",
    cites="(4.6)",
    given=concentration,
    exercised_where="V = H would break the bound",
    **ON_THE_BONUS,
)
def gap_recursion(run: Any) -> Any:
    """δ_h ≤ α_t^0·H + Σ α_t^i φ_i + β_t − φ_{h+1} + δ_{h+1} + ξ_{h+1}, with δ = V^k − V^{π^k}."""
    v_pi = run.visited(run.v_pi)
    delta = run.visited(run.v) - v_pi
    bound = run.visited(error_bound(run)) - phi(run) + next_step(delta) + xi(run)
    return at_most(delta, bound, exercised=bound < run.H - v_pi)


@claim(
    "martingale",
    cites="Theorem 1",
    failure_event=1.0,  # it may fail with probability p, which is all of δ
    exercised_where="the terms would pass the radius if they all had one sign",
)
def martingale(run: Any) -> Any:
    """|Σ_k Σ_h (1 + 1/H)^(h−1) ξ_{h+1}| ≤ √(2H³kι)."""
    terms = growth(run) * xi(run)
    total, size = run.running_sum("xi", np.stack([terms.sum(axis=0), abs(terms).sum(axis=0)]))
    return at_most(abs(total), azuma(run), size="sum", exercised=size > azuma(run))


@claim(
    "regret-bound",
    cites="Theorem 1",
    given=(concentration, martingale),
    exercised_where="the worst policy would break the bound",
    **ON_THE_BONUS,
)
def regret_bound(run: Any) -> Any:
    """Regret ≤ G·(SAH + 8c√(H³SAkι)) + √(2H³kι), where G = Σ_h (1 + 1/H)^(h−1) < (e − 1)H."""
    bonuses = 8 * run.settings.bonus_scale * radius(run, 1.0) * np.sqrt(run.S * run.A * run.k)
    bound = growth(run).sum() * (run.S * run.A * run.H + bonuses) + azuma(run)
    return at_most(run.regret[0], bound, size="sum", exercised=bound < worst_regret(run))


CLAIMS = [gap_recursion, martingale, regret_bound]
