"""UCB-Advantage, compiled. Q changes only at the end of a stage of a cell's visits."""

from math import log, sqrt
from typing import Any, NamedTuple

import numpy as np

import rposat
from jin2018.agents.greedy import make_greedy
from jin2018.settings import Settings
from rposat.compiled import inlined

# A cell keeps the moments of r + V^ref over all its visits, and of V − V^ref and r + V over its stage.
REFERENCE, ADVANTAGE, TARGET = range(3)
COUNT, MEAN, SQUARES = range(3)


class Learner(NamedTuple):
    policy: np.ndarray  # [H,S,A]
    q: np.ndarray  # [H,S,A]
    v: np.ndarray  # [H+1,S]
    v_ref: np.ndarray  # [H+1,S]
    moments: np.ndarray  # [H,S,A,3,3]
    stage_length: np.ndarray  # [H,S,A]
    state_visits: np.ndarray  # [H,S]
    iota: float
    n0: float
    bonus_scale: float


def start(snapshot: Any, settings: Settings) -> Learner:
    H, S, A = cells = snapshot.shape
    iota = log(2 * H**2 * (H * settings.episodes) ** 4) - log(settings.delta)  # p = δ/(H²T⁴)
    v = np.repeat(np.arange(H, -1.0, -1)[:, None], S, axis=1)
    q, v_ref = np.repeat(v[:H, :, None], A, axis=2), np.where(v > 0, float(H), 0.0)
    counters = np.zeros((*cells, 3, 3)), np.full(cells, H), np.zeros((H, S))
    n0 = np.ceil(settings.c4 * S * A * H**6 * iota)
    return Learner(np.full(cells, 1 / A), q, v, v_ref, *counters, iota, n0, settings.bonus_scale)


@inlined
def observe(moments: np.ndarray, value: float) -> None:
    """Welford's update, which keeps a variance of 0 from being lost to cancellation."""
    moments[COUNT] += 1
    surprise = value - moments[MEAN]
    moments[MEAN] += surprise / moments[COUNT]
    moments[SQUARES] += surprise * (value - moments[MEAN])


@inlined
def bernstein(moments: np.ndarray, iota: float, H: int) -> float:
    share = iota / moments[COUNT]
    return 2 * sqrt(share * moments[SQUARES] / moments[COUNT]) + 5 * H * (share + share**0.75)


@inlined
def learn(learner: Learner, played: Any, column: int, k: int) -> None:
    q, v, v_ref, iota, H = learner.q, learner.v, learner.v_ref, learner.iota, len(learner.q)
    for h in range(H):
        x, a, y = played.states[h, column], played.actions[h, column], played.states[h + 1, column]
        r, cell, m = played.rewards[h, column], learner.moments[h, x, a], learner.stage_length[h, x, a]
        observe(cell[REFERENCE], r + v_ref[h + 1, y])
        observe(cell[ADVANTAGE], v[h + 1, y] - v_ref[h + 1, y])
        observe(cell[TARGET], r + v[h + 1, y])
        if cell[TARGET, COUNT] == m:
            plain = cell[TARGET, MEAN] + learner.bonus_scale * 2 * H * sqrt(iota / m)
            b = bernstein(cell[REFERENCE], iota, H) + bernstein(cell[ADVANTAGE], iota, H)
            split = cell[REFERENCE, MEAN] + cell[ADVANTAGE, MEAN] + learner.bonus_scale * b
            q[h, x, a] = min(q[h, x, a], plain, split)
            v[h, x] = make_greedy(q, learner.policy, h, x)
            cell[ADVANTAGE:] = 0
            learner.stage_length[h, x, a] = m + m // H
        learner.state_visits[h, x] += 1
        if learner.state_visits[h, x] == learner.n0:
            v_ref[h, x] = v[h, x]


UCB_ADVANTAGE = rposat.CompiledAgent(start, learn)
