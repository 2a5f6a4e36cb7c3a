"""Algorithm 1, line by line. These hold on every run, at any scale of the bonus."""

from typing import Any

import numpy as np

from jin2018.claims.notation import alpha, target, weighted
from rposat import claim, equal


@claim("initial-values", cites="Algorithm 1", line=1, exercised_where="a cell has not been visited")
def initial_values(run: Any) -> Any:
    """Q = H until a cell is first visited."""
    return equal(run.q, float(run.H), where=run.n == 0, exercised=run.n == 0)


@claim("greedy", cites="Algorithm 1", line=5, exercised_where="Q differs across actions")
def greedy(run: Any) -> Any:
    """The policy plays only actions with the largest Q. It may break ties in any way."""
    best = run.q.max(axis=2)
    differs = best - run.q.min(axis=2) > run.tolerance.noticeable()
    return equal((run.q * run.policy).sum(axis=2), best, exercised=differs)


@claim("q-update", cites="Algorithm 1", line=7, exercised_where="a visit moves Q")
def q_update(run: Any) -> Any:
    """The t-th visit makes Q ← (1 − α_t)Q + α_t[r + V_{h+1}(x′) + b_t], and nothing else changes Q."""
    updated = (1 - alpha(run)) * run.visited(run.q) + alpha(run) * target(run)
    due = run.over_visits("updated", updated, keep=0.0, initial=run.H)
    moved = abs(due - run.episode_before("due", due, due[..., 0])) > run.tolerance.noticeable()
    return equal(run.q, due, where=run.n > 0, exercised=moved)


@claim("v-cap", cites="Algorithm 1", line=8, exercised_where="max Q is not H")
def v_cap(run: Any) -> Any:
    """V = min(H, max_a Q)."""
    best = run.q.max(axis=2)
    moved = abs(best - run.H) > run.tolerance.noticeable()
    return equal(run.v, np.minimum(run.H, best), exercised=moved, branches={"capped": moved & (best > run.H)})


@claim("q-unrolled", cites="(4.3)", exercised_where="a cell has been visited")
def q_unrolled(run: Any) -> Any:
    """Q^k = α_t^0·H + Σ α_t^i [r + V_{h+1}(x′_i) + b_i].

    Errors that are each within the tolerance of q-update add up here.
    """
    return equal(run.q, weighted(run, "target", target(run), run.H), exercised=run.n > 0)


CLAIMS = [initial_values, greedy, q_update, v_cap, q_unrolled]
