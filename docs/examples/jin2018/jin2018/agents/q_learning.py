"""Algorithm 1, compiled: Q-learning with a Hoeffding bonus."""

from math import log, sqrt
from typing import Any, NamedTuple

import numpy as np

import rposat
from jin2018.agents.greedy import make_greedy
from jin2018.settings import Settings
from rposat.compiled import inlined


class Learner(NamedTuple):
    policy: np.ndarray  # [H,S,A]
    q: np.ndarray  # [H,S,A]
    v: np.ndarray  # [H+1,S]
    visits: np.ndarray  # [H,S,A]
    rate: np.ndarray  # [H]: the α of each step's latest update
    first_bonus: float


def start(snapshot: Any, settings: Settings) -> Learner:
    H, S, A = cells = snapshot.shape
    iota = log(S * A * H * settings.episodes / settings.delta)
    q, v = np.full(cells, float(H)), np.full((H + 1, S), float(H))
    v[H] = 0
    first_bonus = settings.bonus_scale * settings.c * sqrt(H**3 * iota)
    return Learner(np.full(cells, 1 / A), q, v, np.zeros(cells), np.zeros(H), first_bonus)


@inlined
def learn(learner: Learner, played: Any, column: int, k: int) -> None:
    q, v, H = learner.q, learner.v, len(learner.q)
    for h in range(H):
        x, a = played.states[h, column], played.actions[h, column]
        learner.visits[h, x, a] += 1
        t = learner.visits[h, x, a]
        learner.rate[h] = alpha = (H + 1) / (H + t)
        target = played.rewards[h, column] + v[h + 1, played.states[h + 1, column]]
        q[h, x, a] = (1 - alpha) * q[h, x, a] + alpha * (target + learner.first_bonus / sqrt(t))
        v[h, x] = min(H, make_greedy(q, learner.policy, h, x))


Q_LEARNING = rposat.CompiledAgent(start, learn)
