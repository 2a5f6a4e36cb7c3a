"""Whether Q follows the run's own data, for an agent whose formula for Q is not known.

A small constant Q is optimistic on almost any MDP, so optimism alone shows nothing. A learner's Q rises
in a cell when that cell turns out dearer than its mean. So the checker bets on each surprise in the
direction in which Q moved. If Q ignores the data the bets are fair, and by Ville's inequality their
wealth reaches 1/α with probability at most α. docs/data.md says when a run is excused from this.
"""

from collections.abc import Iterator
from math import log

import numpy as np

from rposat.claims.claim import claim
from rposat.claims.comparison import Comparison, at_most, positive
from rposat.claims.evidence import Evidence
from rposat.claims.sums import sum_over

_ALPHA = 1e-6
_STAKE = 0.5
# A run could have shown it once perfect bets would have won this many times the evidence that is needed.
_MARGIN = 5
# An agent that plans seldom gives too few bets. It shows itself by pausing this long, several times.
_PAUSE, _PLANS = 32, 3
# Q must have changed once the run has this many episodes, and three times those of its snapshot.
_OVERDUE = 256
# One visit moves Q by about 1/k, which must be this many times the rounding of Q.
ABOVE_ROUNDING = 100
# Next values that differ by less than this move Q less than the shrinking of a bonus does.
_LEAST_SPREAD = 0.25


@claim(
    "q-learns",
    cites="Section 2",
    exercised_where="Q > 0 has been seen to follow the costs and successors that the run drew",
)
def q_learns(run: Evidence) -> Iterator[Comparison]:
    """Q depends on the run's own data."""
    moved, rise = _change(run, "q", run.q) != 0, -_change(run, "residual", run.residual)
    # An agent may count an episode before or after it computes Q, so both are tried: the first axis.
    cells = np.stack([run.visits.cells, _before(run, "cells", run.visits.cells)]) * run.B + np.arange(run.B)
    surprise, moved_here = _surprises(run), moved.take(cells)
    direction = moved_here * np.sign(rise.take(cells))
    stakes = _STAKE * direction[:, None] * np.stack([surprise, _before(run, "surprise", surprise)])
    needed = log(stakes[..., 0].size / _ALPHA)
    follows = _reaches(run, "wealth", stakes, needed)

    paused, resumes = _pauses(run, moved_here.any(axis=(0, 1)))
    tells_apart, is_near = _levels(run)
    plans = _total(run, "plans", resumes & tells_apart) >= _PLANS

    above_rounding = ABOVE_ROUNDING * run.tolerance.rounding * run.H * run.k < 1
    open_to_bets = above_rounding & run.visited(run.q_positive) & (moved_here.any(axis=0) | paused)
    too_short = ~_reaches(run, "perfect bets", _STAKE * open_to_bets * np.abs(surprise), _MARGIN * needed)
    signs = [too_short, _ever(run, "near", is_near), _moves_only_where_visited(run, moved, cells)]
    is_positive = run.q_positive.any(axis=(0, 1, 2)) | (run.v > run.tolerance.noticeable()).any(axis=(0, 1))
    # While Q and V are 0, optimism is vacuous too, and that is what the verdict should name.
    excused = (np.sum(signs, axis=0) >= 2) | ~_ever(run, "positive", is_positive)

    overdue = is_positive & (run.played >= max(_OVERDUE, 3 * run.history.start.episode))
    yield positive(
        _total(run, "changes", moved.any(axis=(0, 1, 2))),
        where=overdue | follows | plans,
        exercised=follows | plans,
        excused=excused,
        part="the number of episodes in which Q has changed",
    )
    # A learner can look contrary at the wrong one of the two timings, but then it follows at the other.
    on_costs = stakes[:, 0]
    against = _total(run, "against the costs", np.log1p(-on_costs)).max(axis=(0, 1))
    yield at_most(
        against,
        2 * needed,
        where=~_reaches(run, "with the costs", on_costs, needed),
        exercised=False,
        counted=False,
        part="the log of the odds that Q moves against the costs",
    )


def _surprises(run: Evidence) -> np.ndarray:
    """[2,H,B] each step's cost, and its next value, less their means. Both lie in [−1, 1]."""
    v, surprise = _before(run, "v", run.v), np.zeros((2, run.H, run.B))
    surprise[0] = run.costs - run.visited(run.truth.cost)
    model = run.new_estimates[-1]  # of the visited cells
    p, values = model.p[:-1], np.take_along_axis(v[1:], model.next_states[:-1].astype(np.int64), axis=1)
    spread = values.max(axis=1, where=p > 0, initial=0) - values.min(axis=1, where=p > 0, initial=np.inf)
    surprise[1, :-1] = (run.visited(v)[1:] - sum_over(p * values, axis=1)) / np.maximum(spread, _LEAST_SPREAD)
    return np.clip(surprise, -1, 1)


def _reaches(run: Evidence, name: str, stakes: np.ndarray, evidence: float) -> np.ndarray:
    """[B] whether the log-wealth of any of these sequences of bets […,B] has reached `evidence`."""
    wealth = _total(run, name, np.log1p(stakes)).reshape(-1, run.B)
    return _ever(run, f"{name} reached", (wealth >= evidence).any(axis=0))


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


def _moves_only_where_visited(run: Evidence, moved: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """[B] Q has moved, and only in cells just visited, at the steps that no next value can move."""
    elsewhere = moved.copy()
    elsewhere.put(cells, False)
    isolated = np.ones((run.H, run.B), bool)
    isolated[:-1] = ~run.v[1:].any(axis=1)
    anywhere, away = ((isolated & where.any(axis=(1, 2))).any(axis=0) for where in (moved, elsewhere))
    return _ever(run, "moved", anywhere) & ~_ever(run, "moved elsewhere", away)


def _before(run: Evidence, name: str, array: np.ndarray) -> np.ndarray:
    return run.episode_before(f"q-learns: {name} before", array, array[..., 0])


def _change(run: Evidence, name: str, array: np.ndarray) -> np.ndarray:
    return array - _before(run, name, array)


def _total(run: Evidence, name: str, terms: np.ndarray) -> np.ndarray:
    return run.running_sum(f"q-learns: {name}", terms)  # a user's claim may have a sum of the bare name


def _ever(run: Evidence, name: str, happened: np.ndarray | np.bool_) -> np.ndarray:
    return _total(run, name, np.asarray(happened)) > 0
