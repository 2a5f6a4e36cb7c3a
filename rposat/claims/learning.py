"""Whether Q follows the run's own data, for an agent whose formula for Q is not known.

A small constant Q is optimistic on almost any MDP, so optimism alone shows nothing. A learner's Q rises
in a cell when that cell turns out dearer than its mean. So the checker bets on each surprise in the
direction in which Q moved. If Q ignores the data the bets are fair, and by Ville's inequality their
wealth reaches 1/α with probability at most α.
"""

from math import log

import numpy as np

from rposat.claims.claim import claim
from rposat.claims.comparison import Comparison, positive
from rposat.claims.evidence import Evidence

_ALPHA = 1e-6
_STAKE = 0.5
# A run could have shown it once perfect bets would have won this many times the evidence that is needed.
_MARGIN = 10
# An agent that plans seldom gives too few bets. It shows itself by pausing this long, several times.
_PAUSE, _PLANS = 32, 3
# Q must have changed once the run has this many episodes, and three times those of its snapshot.
_OVERDUE = 256
# One visit moves Q by about 1/k, which must be this many times the rounding of Q.
ABOVE_ROUNDING = 100


@claim(
    "q-learns",
    cites="Section 2",
    exercised_where="Q > 0 has been seen to follow the costs and successors that the run drew",
)
def q_learns(run: Evidence) -> Comparison:
    """Q depends on the run's own data."""
    moved, rise = _change(run, "q", run.q) != 0, -_change(run, "residual", run.residual)
    surprise, visible = _surprises(run)
    # An agent may count an episode before or after it computes Q, so both are bet on.
    cells = np.stack([run.visits.cells, _before(run, "cells", run.visits.cells)]) * run.B + np.arange(run.B)
    surprises, moved_here = np.stack([surprise, _before(run, "surprise", surprise)]), moved.take(cells)
    bets = np.log1p(_STAKE * moved_here * np.sign(rise.take(cells)) * surprises)
    needed = log(2 * run.H / _ALPHA)
    follows = (_total(run, "wealth", bets) >= needed).any(axis=(0, 1))

    paused, resumes = _pauses(run, moved_here.any(axis=(0, 1)))
    tells_apart, is_near = _levels(run)
    plans = _total(run, "plans", resumes & tells_apart) >= _PLANS

    open_to_bets = visible & run.visited(run.q_positive) & (moved_here.any(axis=0) | paused)
    attainable = _total(run, "attainable", open_to_bets * np.log1p(_STAKE * np.abs(surprise)))
    had_its_chance = (attainable >= _MARGIN * needed).any(axis=0)
    positive_now = run.q_positive.any(axis=(0, 1, 2)) | (run.v > run.tolerance.noticeable()).any(axis=(0, 1))
    # While Q and V are 0, optimism is vacuous too, and that is what the verdict should name.
    excused = ~_ever(run, "positive", positive_now) | (_ever(run, "near", is_near) & ~had_its_chance)

    overdue = positive_now & (run.played >= max(_OVERDUE, 3 * run.history.start.episode))
    return positive(
        _total(run, "changes", moved.any(axis=(0, 1, 2))),
        where=overdue | follows | plans,
        exercised=follows | plans,
        excused=excused,
        part="the number of episodes in which Q has changed",
    )


def _surprises(run: Evidence) -> tuple[np.ndarray, np.ndarray]:
    """Cost plus next value less their mean, scaled into [−1, 1]; and whether rounding would let it show."""
    v = _before(run, "v", run.v)
    surprise = run.costs - run.visited(run.truth.cost) - run.visited(run.expect_next(v))
    surprise[:-1] += run.visited(v)[1:]
    width = run.visited(run.truth.random_cost).astype(np.float64)
    width[:-1] += np.ptp(v[1:], axis=1)
    visible = width > ABOVE_ROUNDING * run.tolerance.rounding * run.H * run.k
    return np.clip(np.divide(surprise, width, out=np.zeros(width.shape), where=width > 0), -1, 1), visible


def _pauses(run: Evidence, changed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[B] whether Q has stood still for a while, and whether it changes now after doing so."""
    latest = run.history.carry("latest change", run.B, lambda: np.zeros(1))
    changes = np.maximum.accumulate(np.concatenate([latest, changed * run.played]))
    latest[0] = changes[-1]
    paused = run.played - changes[:-1] > _PAUSE
    return paused, paused & changed


def _levels(run: Evidence) -> tuple[np.ndarray, np.ndarray]:
    """[B] two signs that Q is no blind guess.

    The first is that some Q would be too high for the cheapest cell of its step. The second lets half of
    the dearest cell do instead, for MDPs whose cells are all alike.
    """
    backup, highest = run.q + run.residual, run.q.max(axis=(1, 2)) - run.tolerance.noticeable()
    cheapest, dearest = backup.min(axis=(1, 2)), backup.max(axis=(1, 2))
    level = np.maximum(cheapest, dearest / 10)
    return (highest > level).any(axis=0), (highest > np.minimum(level, dearest / 2)).any(axis=0)


def _before(run: Evidence, name: str, array: np.ndarray) -> np.ndarray:
    return run.episode_before(f"{name} before", array, array[..., 0])


def _change(run: Evidence, name: str, array: np.ndarray) -> np.ndarray:
    return array - _before(run, name, array)


def _total(run: Evidence, name: str, terms: np.ndarray) -> np.ndarray:
    return run.running_sum(f"q-learns: {name}", terms)  # a user's claim may have a sum of the bare name


def _ever(run: Evidence, name: str, happened: np.ndarray | np.bool_) -> np.ndarray:
    return _total(run, name, np.asarray(happened)) > 0
