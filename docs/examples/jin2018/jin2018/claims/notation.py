"""The paper's notation, as the checker computes it from a run.

A cell is one (h, x, a). A cell array is [H,S,A,B] over the B episodes of a block, and a step array [H,B]
follows their trajectories. `run.n` is the paper's t: a cell's visits before episode k.
"""

from typing import Any

import numpy as np

from rposat import shared


def next_step(steps: np.ndarray) -> np.ndarray:
    """Row h holds step h + 1 of a step array, and every value is 0 after the last step."""
    return np.concatenate([steps[1:], np.zeros_like(steps[:1])])


def iota(run: Any) -> float:
    """ι = ln(SAT/p), with T = HK and p = δ."""
    return np.log(run.S * run.A * run.H * float(run.K)) - np.log(run.settings.delta)


def radius(run: Any, t: np.ndarray | float) -> np.ndarray:
    """c√(H³ι/t), whatever the scale of the bonus."""
    return run.settings.c * np.sqrt(run.H**3 * iota(run) / t)


@shared
def visit(run: Any) -> np.ndarray:
    """The number i of each step's visit to its cell, from 1."""
    return run.visited(run.n) + 1


@shared
def alpha(run: Any) -> np.ndarray:
    return (run.H + 1) / (run.H + visit(run))


@shared
def bonus(run: Any) -> np.ndarray:
    return run.settings.bonus_scale * radius(run, visit(run))


@shared
def target(run: Any) -> np.ndarray:
    """r + V^k_{h+1}(x′) + b_i."""
    return run.rewards + next_step(run.visited(run.v)) + bonus(run)


@shared
def phi(run: Any) -> np.ndarray:
    """(V^k_{h+1} − V*_{h+1})(x′)."""
    return next_step(run.visited(run.v) - run.visited(run.v_star))


@shared
def noise(run: Any) -> np.ndarray:
    """r + V*_{h+1}(x′) − Q*. The paper's rewards are not random, so it has only the noise of x′."""
    return run.rewards + next_step(run.visited(run.v_star)) - run.visited(run.q_star)


def weighted(run: Any, name: str, terms: np.ndarray, initial: float = 0.0) -> np.ndarray:
    """α_t^0·initial + Σ α_t^i terms_i, a cell array. By (4.2) it obeys the recursion of the update itself."""
    return run.over_visits(name, alpha(run) * terms, 1 - alpha(run), initial)


@shared
def weighted_phi(run: Any) -> np.ndarray:
    return weighted(run, "phi", phi(run))


@shared
def weighted_noise(run: Any) -> np.ndarray:
    return weighted(run, "noise", noise(run))


@shared
def beta(run: Any) -> np.ndarray:
    """β_t = 2Σ α_t^i b_i."""
    return 2 * weighted(run, "bonus", bonus(run))


@shared
def error_bound(run: Any) -> np.ndarray:
    """α_t^0·H + Σ α_t^i φ_i + β_t."""
    return (run.n == 0) * run.H + weighted_phi(run) + beta(run)
