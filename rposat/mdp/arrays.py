"""An MDP from a transition array and an array of costs or rewards."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rposat.errors import InputError, unknown
from rposat.mdp.axes import Axes, Label, check_labels
from rposat.mdp.entries import LAYOUTS, Entries, is_sparse, is_sparse_list, read_entries
from rposat.mdp.lacking import collect_offered, stand_ins
from rposat.mdp.limits import check_size, settle_horizon
from rposat.mdp.successors import Successors, entry_rows
from rposat.mdp.units import Units, check_payoffs
from rposat.mdp.values import real_array

# The class MDP. It is passed in, because its own from_arrays calls this module.
Model = Any


def read_arrays(
    model: Model, transitions: Any, costs: Any, rewards: Any, *, horizon: Any, layout: str
) -> Any:
    """See `MDP.from_arrays`."""
    if not isinstance(layout, str) or layout not in LAYOUTS:
        raise unknown("layout", str(layout), LAYOUTS)
    payoffs, maximises = choose_payoffs(costs, rewards)
    entries = read_entries(transitions, layout)
    if layout == "ASS":
        return _from_toolbox(model, entries, payoffs, maximises, horizon)
    return from_entries(model, entries, payoffs, maximises, horizon)


def choose_payoffs(costs: Any, rewards: Any) -> tuple[Any, bool]:
    """Whichever of the two was given, and whether it is to be maximised."""
    if (costs is None) == (rewards is None):
        raise InputError(f"Give either costs or rewards; found {'neither' if costs is None else 'both'}.")
    return (costs, False) if rewards is None else (rewards, True)


def from_entries(
    model: Model,
    entries: Entries,
    payoffs: Any,
    maximises: bool,
    horizon: Any,
    labels: tuple[Sequence[Label] | None, Sequence[Label] | None] = (None, None),
) -> Any:
    """The MDP with `payoffs` [S, A] or [H, S, A], started in its first state."""
    S, A = entries.states, entries.actions
    state_labels, action_labels = (
        tuple(range(count) if given is None else given) for given, count in zip(labels, (S, A), strict=True)
    )
    check_labels(state_labels, S, "state")
    check_labels(action_labels, A, "action")
    payoffs = _payoff_array(payoffs, entries, maximises)
    H = settle_horizon(horizon, len(payoffs) if payoffs.ndim == 3 else entries.steps)
    check_size(S, A, H, len(entries.rows))
    payoffs = payoffs.reshape(-1, S, A).astype(np.float64)

    # QuantEcon marks an action that a state lacks with a reward of −∞.
    offered = (payoffs != (-np.inf if maximises else np.inf)).any(axis=0)
    offered[~offered.any(axis=1)] = True  # A state with no action at all: its payoff is refused below.
    axes = Axes(state_labels, action_labels, entries.steps or 1)
    check_payoffs(np.where(offered, payoffs, 0), axes._replace(layers=len(payoffs)), maximises)
    payoffs = np.take_along_axis(payoffs, stand_ins(offered)[None], axis=-1)
    successors, notices = collect_offered(
        entries.rows, entries.targets, entries.values, axes, np.broadcast_to(offered, axes.shape)
    )
    units = Units.spanning(payoffs, maximises=maximises)
    costs = np.broadcast_to(units.to_costs(payoffs), (H, S, A))
    start = np.eye(1, S)[0]
    return model(successors, costs, start, state_labels, action_labels, units=units, notices=tuple(notices))


def _payoff_array(payoffs: Any, entries: Entries, maximises: bool) -> np.ndarray:
    what, S, A = "rewards" if maximises else "costs", entries.states, entries.actions
    array = payoffs if is_sparse(payoffs) else real_array(payoffs, what)
    steps_agree = array.ndim == 2 or (array.ndim == 3 and entries.steps in (None, array.shape[0]))
    if array.shape[-2:] != (S, A) or not steps_agree:
        raise InputError(
            f"{what} must have shape [S, A] = [{S}, {A}] or [H, S, A] = [{entries.steps or 'H'}, {S}, {A}], "
            f"to match the transitions; they have shape {list(array.shape)}."
        )
    check_size(S, A, array.shape[0] if array.ndim == 3 else 1)
    return real_array(payoffs.toarray(), what) if is_sparse(payoffs) else array


def _from_toolbox(model: Model, entries: Entries, payoffs: Any, maximises: bool, horizon: Any) -> Any:
    """pymdptoolbox's payoffs are [S], [S, A], a list of A lists, or one for each transition, [A, S, S]."""
    what, S, A = "rewards" if maximises else "costs", entries.states, entries.actions
    if not is_sparse_list(payoffs):
        is_list = isinstance(payoffs, list | tuple)
        payoffs = payoffs if is_sparse(payoffs) else real_array(payoffs, what)
        if is_list and payoffs.shape == (A, S):
            if S == A and not np.array_equal(payoffs, payoffs.T, equal_nan=True):
                raise InputError(
                    f"With S = A, a list of {what} could be [S, A] or, as pymdptoolbox reads lists, [A, S]. "
                    "Pass a NumPy array [S, A]."
                )
            payoffs = payoffs.T
        if isinstance(payoffs, np.ndarray) and payoffs.shape == (S,):
            payoffs = np.broadcast_to(payoffs[:, None], (S, A))
        if payoffs.ndim < 3:
            return from_entries(model, entries, payoffs, maximises, horizon)

    paid = read_entries(payoffs, "ASS", what)
    if (paid.states, paid.actions) != (S, A):
        raise InputError(
            f"{what} must have shape [A, S, S] = {[A, S, S]}, to match the transitions; "
            f"they have shape {[paid.actions, paid.states, paid.states]}."
        )
    check_payoffs(paid.values, Axes(range(S), range(A)), maximises, paid.rows)
    unpaid = from_entries(model, entries, np.zeros((S, A)), maximises, horizon)
    lists = unpaid.successors
    by_outcome = _at_successors(paid, lists)
    units = Units.spanning(by_outcome, maximises=maximises)
    means = np.add.reduceat(lists.probabilities * by_outcome, lists.offsets[:-1]).reshape(S, A)
    return replace(unpaid, costs=np.broadcast_to(units.to_costs(means), unpaid.costs.shape), units=units)


def _at_successors(entries: Entries, lists: Successors) -> np.ndarray:
    """The value that `entries` gives each possible transition, [nnz]."""
    keys = entry_rows(lists.offsets) * entries.states + lists.targets
    wanted = entries.rows * entries.states + entries.targets
    nearest = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    return np.bincount(nearest, np.where(keys[nearest] == wanted, entries.values, 0), len(keys))
