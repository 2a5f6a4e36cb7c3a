"""Lines 7–8: the bonus, equations (5) and (6).

Most of it depends on a cell's counts alone, and an episode changes H cells. Those parts are kept
in a table that `refresh` rewrites for a cell when it is visited.
"""

from math import log, sqrt
from typing import NamedTuple

import numpy as np

from rposat.agents.empirical import EmpiricalModel
from rposat.compiled import inlined
from rposat.papers.rpo_sat.state import Settings


class Parameters(NamedTuple):
    S: float
    H: float
    L1: float  # ln(2SAHT/δ′)
    ell: float  # ln(3SAHT/δ′)
    L: float  # ln(2SAHK/δ′)
    unset_reference: float  # the numerator of term (iv)'s last part
    scale: float
    new_bonus: bool  # false leaves the classic bonus alone

    @classmethod
    def of(
        cls, S: int, A: int, H: int, settings: Settings, new_bonus: bool = True, repaired: bool = False
    ) -> "Parameters":
        K = settings.episodes
        T, delta_prime = H * K, settings.delta / 5
        L = log(2 * S * A * H * K / delta_prime)
        return cls(
            S=float(S),
            H=float(H),
            L1=log(2 * S * A * H * T / delta_prime),
            ell=log(3 * S * A * H * T / delta_prime),
            L=L,
            unset_reference=2 * S ** (1.75 if repaired else 1.5) * A**0.25 * H**1.75 * K**0.25 * sqrt(L),
            scale=settings.bonus_scale,
            new_bonus=new_bonus,
        )


class BonusTable(NamedTuple):
    classic: np.ndarray  # by cell
    count_terms: np.ndarray  # by cell: the parts of u that need neither V nor V^ref
    log_per_visit: np.ndarray  # by cell: L/n
    width: np.ndarray  # by place in the model's pool: the square root in term (iii)


@inlined
def term_i(p: Parameters, n: float) -> float:
    return sqrt(2 * p.L1 / n)


@inlined
def term_ii_variance_part(log_per_visit: float, variance: float) -> float:
    return sqrt(6 * variance * log_per_visit)


@inlined
def term_ii_count_part(p: Parameters, n: float) -> float:
    return sqrt(4 * p.H * p.L / (p.S * n)) + 8 * sqrt(p.S * p.H**2) * p.L / (3 * n)


@inlined
def term_iii(log_per_visit: float, weighted_drift: float, total_drift: float) -> float:
    """The 7L/(3n) part covers every state, seen from this cell or not."""
    return weighted_drift + 7 / 3 * log_per_visit * total_drift


@inlined
def term_iv(p: Parameters, n: float) -> float:
    return sqrt(4 * p.H * p.ell / n) + 7 * p.S * p.H * p.L / (3 * n) + p.unset_reference / n


@inlined
def classic_bonus(p: Parameters, n: float) -> float:
    return term_i(p, n) + p.H * sqrt(4 * p.S * p.ell / n)


@inlined
def refresh(p: Parameters, model: EmpiricalModel, table: BonusTable, cell: int) -> None:
    """Rewrite the table for a cell with n ≥ 1."""
    n = float(model.visits[cell])
    table.classic[cell], table.log_per_visit[cell] = classic_bonus(p, n), p.L / n
    # At n = 1 term (iii) is 0/0, and the classic bonus is used.
    has_u = p.new_bonus and n > 1
    table.count_terms[cell] = term_i(p, n) + term_ii_count_part(p, n) + term_iv(p, n) if has_u else np.inf
    if table.count_terms[cell] < table.classic[cell]:
        for j in range(model.begin[cell], model.end[cell]):
            table.width[j] = sqrt(2 * model.share[j] * (1 - model.share[j]) * p.L / (n - 1))


@inlined
def sums_over_successors(
    model: EmpiricalModel, table: BonusTable, cell: int, v_ref_next: np.ndarray, drift: np.ndarray
) -> tuple[float, float]:
    """Var_P̄(V^ref), and Σ width·drift, where drift [S] is |V − V^ref|_{h+1}. One pass serves both."""
    # Moments about one of the values, so that E X² − (E X)² cancels few digits.
    centre, mean, square, weighted_drift = v_ref_next[model.successor[model.begin[cell]]], 0.0, 0.0, 0.0
    for j in range(model.begin[cell], model.end[cell]):
        offset = v_ref_next[model.successor[j]] - centre
        mean += model.share[j] * offset
        square += model.share[j] * offset * offset
        weighted_drift += table.width[j] * drift[model.successor[j]]
    return abs(square - mean * mean), weighted_drift


@inlined
def bonus(
    p: Parameters,
    model: EmpiricalModel,
    table: BonusTable,
    cell: int,
    v_ref_next: np.ndarray,
    drift: np.ndarray,
    total_drift: float,
) -> float:
    """b = min(u, classic) at a cell with n ≥ 1."""
    u = table.count_terms[cell]
    if u < table.classic[cell]:  # otherwise u has lost already: its other parts are non-negative
        variance, weighted_drift = sums_over_successors(model, table, cell, v_ref_next, drift)
        u += term_ii_variance_part(table.log_per_visit[cell], variance)
        u += term_iii(table.log_per_visit[cell], weighted_drift, total_drift)
    return p.scale * min(u, table.classic[cell])
