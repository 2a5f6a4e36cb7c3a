"""Recognising an agent that keeps one model for all steps, where the paper has one for each step."""

from dataclasses import replace

import numpy as np

from rposat.claims.monitor import Monitor
from rposat.mdp.model import stored_costs
from rposat.running.result import Result

# The claims that such an agent breaks first.
_ABOUT_THE_MODEL = ("q-backup", "sandwich", "optimism", "optimism-optimal")
# How much better one model for all steps must fit, before the hint is given.
_BETTER = 5
# The fit passes over every transition once for each step.
_MOST_WORK = 10**8


def with_stationary_hint(result: Result, monitor: Monitor) -> Result:
    """A hint at the violations that it explains. With none, a notice: a large bonus can hide it for long."""
    mdp = monitor.history.truth.mdp
    by_step = mdp.successors.layers > 1 or len(stored_costs(mdp)) > 1
    failed = [claim for claim in result.failed if claim.id in _ABOUT_THE_MODEL]
    affordable = mdp.horizon * monitor.history.ledger.counts.transitions.size <= _MOST_WORK
    if not ((failed or by_step) and affordable and _fits_one_model(monitor)):
        return result
    hint = "The agent seems to assume stationary dynamics: its last Q fits counts pooled over all the steps."
    if by_step:
        hint += " This MDP is step-dependent, so it needs a count for each step, or a stationary MDP."
    if not failed:
        return replace(result, notices=(*result.notices, hint))
    return replace(result, claims={**result.claims, **{claim.id: claim.with_hint(hint) for claim in failed}})


def _fits_one_model(monitor: Monitor) -> bool:
    """In the last episode, Q is a backup of the pooled counts less a bonus, and not of each step's own."""
    block, ledger = monitor.latest, monitor.history.ledger
    assert block is not None
    q, v = block.q[..., -1], block.v[..., -1]
    bonus = None if block.bonus is None else block.bonus[..., -1]
    H, S, A = q.shape
    n, paid = (array.reshape(q.shape) for array in (ledger.counts.visits, ledger.counts.cost_sums))
    pooled_n = np.broadcast_to(n.sum(axis=0), q.shape)
    learnt = (q > 0) & (pooled_n > 0)
    if learnt.sum() < 4 or not all(np.isfinite(array).all() for array in (q[learnt], v, paid)):
        return False

    support, seen = ledger.support, ledger.counts.transitions
    rows = np.repeat(np.arange(len(support.offsets) - 1), np.diff(support.offsets).astype(np.int64))
    cells = (np.arange(len(seen))[:, None] * S * A + rows).ravel()
    steps, pairs, targets = cells // (S * A), cells % (S * A), np.tile(support.targets, len(seen))
    own, pooled = np.zeros((2, H, S * A))
    for h in range(H - 1):
        weighed = seen.ravel() * v[h + 1, targets]
        own[h] = np.bincount(pairs, weighed * (steps == h), S * A)
        pooled[h] = np.bincount(pairs, weighed, S * A)

    def misfit(backup: np.ndarray, counts: np.ndarray) -> float:
        """What is left after the best bonus of a usual shape."""
        root = 1 / np.sqrt(np.maximum(counts, 1))
        shapes = (
            [root, root * np.arange(H)[:, None, None]]
            if bonus is None
            else [np.where(np.abs(bonus) < 1e100, bonus, 0)]
        )
        basis, gap = np.stack([shape[learnt] for shape in shapes], axis=1), (backup - q)[learnt]
        return float(np.linalg.norm(gap - basis @ np.linalg.lstsq(basis, gap)[0]))

    own_cost, pooled_cost = paid / np.maximum(n, 1), paid.sum(axis=0) / np.maximum(pooled_n, 1)
    pooled_next = pooled.reshape(q.shape) / np.maximum(pooled_n, 1)
    as_one = min(misfit(cost + pooled_next, pooled_n) for cost in (pooled_cost, own_cost))
    by_step = misfit(own_cost + own.reshape(q.shape) / np.maximum(n, 1), n)
    # A Q that is the same everywhere fits one model as well as any other.
    spread = float(np.sqrt(sum(q[h][learnt[h]].var() * learnt[h].sum() for h in range(H) if learnt[h].any())))
    return _BETTER * as_one + 1e-6 < min(by_step, spread)
