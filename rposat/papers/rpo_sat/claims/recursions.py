"""Lines 16 and 18–19 over the whole run.

Each starts from its own last result, so errors that are under the tolerance in every episode can add up.
These comparisons are yielded only once something has begun to add up, which costs a correct agent little.
"""

from collections.abc import Iterator
from math import sqrt

import numpy as np

from rposat.claims.comparison import Comparison, equal
from rposat.papers.rpo_sat.claims.evidence import Evidence
from rposat.papers.rpo_sat.claims.kernels.policy import count_apart, follow_policies

_ADDED_UP = "Each episode's error was within the tolerance, but the errors add up."


def policy_over_the_run(run: Evidence) -> Iterator[Comparison]:
    """The policy stays with one that the checker steps by itself, from the same start and the same Q.

    A projection never moves two points apart. So an agent whose own steps are each off by at most
    `tolerance.creep` is never left behind, however long the run.
    """
    cells, (due, _), creep = run.q.shape[:3], run.policy_due, run.tolerance.creep
    ahead, apart = run.history.carry(
        "own policy", run.B, lambda: (np.zeros(cells), np.zeros(cells[:2], bool))
    )
    if apart.any() or count_apart(run.policy.ravel(), due.ravel(), creep / sqrt(run.A)):
        own, scratch = np.empty(run.q.shape), (np.empty((run.A, 1)), np.empty((3, 1)))
        follow_policies(run.policy, run.q, due, run.step_taken, creep, (ahead, apart), scratch, own)
        yield equal(
            run.policy,
            own,
            size="probability",
            exercised=False,
            counted=False,
            part="the policy, against every step so far,",
            detail=lambda _: _ADDED_UP,
        )


def reference_over_the_run(run: Evidence) -> Iterator[Comparison]:
    """The moves that a reference makes while line 19 does not fire add up to nothing."""
    total = run.history.carry("reference creep", run.B, lambda: np.zeros((run.H, run.S, 1)))
    crept = (run.v_ref != run.v_ref_before) & ~run.references.fires
    if crept.any() or total.any():
        moves = np.where(crept, run.v_ref - run.v_ref_before, 0)
        sums = np.concatenate([total, moves], axis=-1).cumsum(axis=-1)[..., 1:]
        total[...] = sums[..., -1:]
        yield equal(
            np.abs(sums),
            0.0,
            exercised=False,
            counted=False,
            part="how far V^ref has moved without line 19",
            detail=lambda _: _ADDED_UP,
        )
