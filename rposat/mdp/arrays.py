"""An MDP from a transition array and an array of costs or rewards."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rposat.errors import InputError, unknown
from rposat.mdp.axes import Axes, Label, check_labels
from rposat.mdp.entries import LAYOUTS, Entries, is_sparse_list, nonzero, read_entries
from rposat.mdp.lacking import collect_offered, stand_ins
from rposat.mdp.limits import check_size, settle_horizon
from rposat.mdp.successors import Successors, entry_rows
from rposat.mdp.units import Units, check_payoffs
from rposat.mdp.values import index_array, is_sparse, real_array, unpacked

# The class MDP. It is passed in, because its own from_arrays calls this module.
Model = Any
Pairs = tuple[Any, Any]  # s_indices and a_indices, each of which may be None.


def read_arrays(
    model: Model, transitions: Any, costs: Any, rewards: Any, *, horizon: Any, layout: str, pairs: Pairs
) -> Any:
    """See `MDP.from_arrays`."""
    if not isinstance(layout, str) or layout not in LAYOUTS:
        raise unknown("layout", str(layout), LAYOUTS)
    payoffs, maximises = choose_payoffs(costs, rewards)
    if any(indices is not None for indices in pairs):
        if layout != "SAS" or any(indices is None for indices in pairs):
            raise InputError("Give s_indices and a_indices together, and with no other layout than 'SAS'.")
        return from_entries(model, *_read_pairs(transitions, payoffs, maximises, pairs), maximises, horizon)
    entries = read_entries(transitions, layout)
    if layout == "SAS":
        return from_entries(model, entries, payoffs, maximises, horizon)
    return _from_toolbox(model, entries, payoffs, maximises, horizon, layout)


def _read_pairs(transitions: Any, payoffs: Any, maximises: bool, pairs: Pairs) -> tuple[Entries, np.ndarray]:
    """QuantEcon's L state-action pairs, in any order: their entries, and their payoffs as [S, A]."""
    what = "rewards" if maximises else "costs"
    shape, coordinates, values = nonzero(transitions, "transitions")
    states, actions = index_array(pairs[0], "s_indices"), index_array(pairs[1], "a_indices")
    payoffs = real_array(payoffs, what)
    if len(shape) != 2 or not states.shape == actions.shape == payoffs.shape == shape[:1]:
        found = ", ".join(str(list(part)) for part in (shape, payoffs.shape, states.shape, actions.shape))
        raise InputError(
            f"For L pairs, transitions must have shape [L, S], and {what}, s_indices and a_indices "
            f"shape [L]; they have {found}."
        )
    S, A = shape[1], int(actions.max(initial=0)) + 1
    check_size(S, A, 1)
    for i in np.flatnonzero((states < 0) | (states >= S) | (actions < 0))[:1]:
        raise InputError(f"Pair {i} is state {states[i]}, action {actions[i]}. Count from 0, with S = {S}.")
    rows = states * A + actions
    for row in np.flatnonzero(np.bincount(rows) > 1)[:1]:
        raise InputError(f"The pair of {Axes(range(S), range(A)).place(row)} is given twice.")
    for state in np.setdiff1d(np.arange(S), states)[:1]:
        raise InputError(f"State {state} is not in s_indices. Every state needs an action.")
    table = np.full((S, A), -np.inf if maximises else np.inf)
    table[states, actions] = payoffs
    return Entries(None, S, A, rows[coordinates[0]], coordinates[1], values), table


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
    if entries.stacked and array.shape == (S * A,):  # QuantEcon's state-action form.
        payoffs = array = array.reshape(S, A)
    steps_agree = array.ndim == 2 or (array.ndim == 3 and entries.steps in (None, array.shape[0]))
    if array.shape[-2:] != (S, A) or not steps_agree:
        raise InputError(
            f"{what} must have shape [S, A] = [{S}, {A}] or [H, S, A] = [{entries.steps or 'H'}, {S}, {A}], "
            f"to match the transitions; they have shape {list(array.shape)}."
        )
    check_size(S, A, array.shape[0] if array.ndim == 3 else 1)
    return real_array(payoffs.toarray(), what) if is_sparse(payoffs) else array


def _from_toolbox(
    model: Model, entries: Entries, payoffs: Any, maximises: bool, horizon: Any, layout: str
) -> Any:
    """The toolboxes' payoffs are [S], [S, A] or one for each transition. We also take A vectors [S]."""
    what, S, A = "rewards" if maximises else "costs", entries.states, entries.actions
    is_frame = getattr(payoffs, "ndim", 0) == 2 and not isinstance(payoffs, np.ndarray)
    given = payoffs = unpacked(payoffs, what)
    if is_sparse_list(payoffs) and len(payoffs) == A and all(_is_vector(part, S) for part in payoffs):
        payoffs = [part.toarray().ravel() for part in payoffs]
    if is_sparse(payoffs) and payoffs.shape == (S,):
        payoffs = payoffs.toarray()
    if not is_sparse_list(payoffs):
        payoffs = payoffs if is_sparse(payoffs) else real_array(payoffs, what)
        if isinstance(given, list) and not is_frame and payoffs.shape == (A, S):
            if S == A and not np.array_equal(payoffs, payoffs.T, equal_nan=True):
                raise InputError(
                    f"With S = A, a list of {what} is ambiguous: it could hold a vector for each state, or "
                    "one for each action. Pass a NumPy array of numbers, [S, A]."
                )
            payoffs = payoffs.T
        if payoffs.shape == (S,):
            payoffs = np.broadcast_to(payoffs[:, None], (S, A))
        if payoffs.ndim < 3:
            # A flat [S·A] is QuantEcon's, and would be in another order here.
            return from_entries(model, entries._replace(stacked=False), payoffs, maximises, horizon)

    paid = read_entries(given, layout, what)
    if (paid.states, paid.actions) != (S, A):
        raise InputError(
            f"{what} must have S = {S} and A = {A}, to match the transitions; "
            f"as [{', '.join(layout)}], they have S = {paid.states} and A = {paid.actions}."
        )
    check_payoffs(paid.values, Axes(range(S), range(A)), maximises, paid.rows)
    unpaid = from_entries(model, entries, np.zeros((S, A)), maximises, horizon)
    lists = unpaid.successors
    by_outcome = _at_successors(paid, lists)
    units = Units.spanning(by_outcome, maximises=maximises)
    means = np.add.reduceat(lists.probabilities * by_outcome, lists.offsets[:-1]).reshape(S, A)
    return replace(unpaid, costs=np.broadcast_to(units.to_costs(means), unpaid.costs.shape), units=units)


def _is_vector(part: Any, S: int) -> bool:
    return is_sparse(part) and part.shape in ((S,), (1, S), (S, 1))


def _at_successors(entries: Entries, lists: Successors) -> np.ndarray:
    """The value that `entries` gives each possible transition, [nnz]."""
    keys = entry_rows(lists.offsets) * entries.states + lists.targets
    wanted = entries.rows * entries.states + entries.targets
    nearest = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    return np.bincount(nearest, np.where(keys[nearest] == wanted, entries.values, 0), len(keys))
