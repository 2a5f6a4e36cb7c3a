"""The non-zero entries of a transition array, dense or sparse, in any layout."""

from typing import Any, NamedTuple

import numpy as np

from rposat.errors import InputError
from rposat.mdp.limits import check_size
from rposat.mdp.successors import TYPED
from rposat.mdp.values import is_sparse, real_array, unpacked

_SHAPES = {"SAS": "[S, A, S], [H, S, A, S] or [S·A, S]", "ASS": "[A, S, S]", "SSA": "[S, S, A]"}
# Which axes of an array hold the state, the action and the next state.
_AXES = {"SAS": (0, 1, 2), "ASS": (1, 0, 2), "SSA": (0, 2, 1)}
LAYOUTS = tuple(_SHAPES)


class Entries(NamedTuple):
    """Values at (row, target), with rows numbered as in `Successors`."""

    steps: int | None  # H, if the array has a step axis.
    states: int
    actions: int
    rows: np.ndarray
    targets: np.ndarray
    values: np.ndarray
    stacked: bool = False  # The array was a matrix, with a row for each state and action.


def read_entries(array: Any, layout: str, what: str = "transitions") -> Entries:
    """The entries of an array of one of the layout's shapes."""
    array = unpacked(array, what)
    if layout == "SSA" and isinstance(array, list) and any(getattr(part, "ndim", 0) == 2 for part in array):
        layout = "ASS"  # MDPtoolbox also takes a list, or a cell array, with a matrix for each action.
    given, coordinates, values = nonzero(array, what)
    shape = given
    if stacked := len(shape) == 2 and shape[1] > 0 and shape[0] % shape[1] == 0:
        S, A = shape[1], shape[0] // shape[1]
        layout, shape = ("SAS", (S, A, S)) if layout == "SAS" else ("ASS", (A, S, S))
        coordinates = [*np.divmod(coordinates[0], max(shape[1], 1)), coordinates[1]]
    if len(shape) == 3:
        if what == "transitions" and layout != "SSA" and not stacked:
            _check_next_state_is_last(shape, coordinates, values)
        shape = tuple(shape[axis] for axis in _AXES[layout])
        coordinates = [coordinates[axis] for axis in _AXES[layout]]
    if len(shape) not in ((3, 4) if layout == "SAS" else (3,)) or shape[-3] != shape[-1]:
        raise InputError(f"{what} must have shape {_SHAPES[layout]}, not {list(given)}.{_hint(given)}")
    steps = shape[0] if len(shape) == 4 else None
    check_size(shape[-3], shape[-2], 1 if steps is None else steps)
    rows = np.ravel_multi_index(tuple(coordinates[:-1]), shape[:-1])
    return Entries(steps, shape[-3], shape[-2], rows, coordinates[-1], values, stacked)


def _hint(shape: tuple[int, ...]) -> str:
    if len(shape) == 2:
        return " If some states lack an action, pass s_indices and a_indices to MDP.from_arrays."
    for layout, (state, _, target) in _AXES.items():
        if len(shape) == 3 and shape[state] == shape[target]:
            return f" If the axes are [{', '.join(layout)}], reorder them or, in Python, pass {layout=}."
    return ""


def _check_next_state_is_last(shape: tuple[int, ...], coordinates: list[np.ndarray], values: Any) -> None:
    """With S = A the shape cannot show that the axes are MDPtoolbox's, but the sums can."""
    if len(set(shape)) > 1 or len(values) < shape[0] ** 2:
        return
    middle, last = (
        np.allclose(np.bincount(coordinates[0] * shape[0] + kept, values, shape[0] ** 2), 1, 0, TYPED)
        for kept in (coordinates[2], coordinates[1])
    )
    if middle and not last:
        raise InputError(
            "The transitions sum to 1 along their second axis, not their last. "
            "If the axes are [S, S, A], reorder them or, in Python, pass layout='SSA'."
        )


def is_sparse_list(array: Any) -> bool:
    """Whether this `unpacked` value holds sparse matrices, as pymdptoolbox takes."""
    return isinstance(array, list) and any(map(is_sparse, array))


def nonzero(array: Any, what: str) -> tuple[tuple[int, ...], list[np.ndarray], np.ndarray]:
    """The shape, the coordinates along each axis, and the values."""
    if is_sparse(array):
        check_size(1, 1, 1, array.nnz)
        matrix = array.tocoo()
        values = real_array(matrix.data, what).astype(np.float64)
        return matrix.shape, [axis.astype(np.int64) for axis in matrix.coords], values
    if is_sparse_list(array := unpacked(array, what)):
        parts = [nonzero(part, f"{what}[{i}]") for i, part in enumerate(array)]
        shapes, coordinates, part_values = zip(*parts, strict=True)
        if len(set(shapes)) > 1:
            raise InputError(f"The matrices in {what} differ in shape: {sorted(set(shapes))}.")
        first_axis = np.repeat(np.arange(len(parts)), [len(part) for part in part_values])
        other_axes = [np.concatenate(axis) for axis in zip(*coordinates, strict=True)]
        return (len(parts), *shapes[0]), [first_axis, *other_axes], np.concatenate(part_values)
    dense = real_array(array, what)
    if dense.ndim == 0 or dense.size == 0:
        raise InputError(f"{what} must be an array with entries; it has shape {list(dense.shape)}.")
    check_size(1, 1, 1, int(np.count_nonzero(dense)))
    places = np.nonzero(dense)
    return dense.shape, list(places), dense[places].astype(np.float64)
