"""The arrays that an agent reports: their names, shapes and usual faults, and the blocks that hold them.

A block has the episode axis last. Another program reports its arrays with the episode axis first.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from inspect import getattr_static
from typing import Any, NamedTuple

import numpy as np

from rposat.errors import InputError
from rposat.files import located

# The target size of one [H,S,A,B] array. Smaller blocks spend more on Python's overhead, and larger ones
# no longer fit the processor's cache.
_ARRAY_BYTES = 2**21
# A compiled loop over very few episodes is slow, so a large MDP gets larger blocks if memory allows.
_FEWEST_EPISODES = 128
_LARGEST_ARRAY_BYTES = 2**24


class Trajectories(NamedTuple):
    """states [H+1,B], actions [H,B] and costs [H,B] of the episodes of a block."""

    states: np.ndarray
    actions: np.ndarray
    costs: np.ndarray

    @classmethod
    def empty(cls, horizon: int, episodes: int) -> "Trajectories":
        shape = (horizon, episodes)
        return cls(np.empty((horizon + 1, episodes), np.int64), np.empty(shape, np.int64), np.empty(shape))


@dataclass(frozen=True)
class Block:
    """B episodes. The episode axis is last, and every array is C-contiguous int64 or float64.

    states   [H+1,B]    the trajectory, with `actions` and `costs` [H,B]; indices from 0
    policy   [H,S,A,B]  π^k, the policy that was played
    q, v     [H,S,A,B], [H,S,B]
    bonus    [H,S,A,B]  b^k; anything where the count is 0
    v_ref    [H,S,B]    the reference value after episode k
    own      […,B]      arrays of the agent's own, by name

    `single_precision` says that the agent reported float32, which widens the tolerance.
    """

    states: np.ndarray
    actions: np.ndarray
    costs: np.ndarray
    policy: np.ndarray
    q: np.ndarray | None = None
    v: np.ndarray | None = None
    bonus: np.ndarray | None = None
    v_ref: np.ndarray | None = None
    single_precision: bool = False
    own: Mapping[str, np.ndarray] = field(default_factory=dict)

    def __len__(self) -> int:
        return self.states.shape[-1]

    @property
    def arrays(self) -> Mapping[str, np.ndarray]:
        """Every array that it has, by name."""
        return {**{name: array for name in AXES if (array := getattr(self, name)) is not None}, **self.own}

    def first(self, episodes: int) -> "Block":
        cut: dict = {name: array[..., :episodes].copy() for name, array in self.arrays.items()}
        return block_of(cut, self.single_precision)


def block_of(arrays: Mapping[str, np.ndarray], single_precision: bool) -> Block:
    """Return the block of these arrays. Those without a standard name are the agent's own."""
    standard = {name: array for name, array in arrays.items() if name in AXES}
    own = {name: array for name, array in arrays.items() if name not in AXES}
    return Block(**standard, single_precision=single_precision, own=own)


def first_episodes(blocks: Iterable[Block], episodes: int) -> Iterator[Block]:
    """Yield the blocks that hold this many episodes, with the last one cut to fit."""
    for block in blocks:
        yield block if len(block) <= episodes else block.first(episodes)
        episodes -= len(block)
        if episodes <= 0:
            return


def episodes_per_block(numbers_per_episode: int) -> int:
    """Return how many episodes fit the byte budget, if the largest array holds this many numbers for each."""
    size = 8 * numbers_per_episode
    episodes = max(_ARRAY_BYTES // size, min(_FEWEST_EPISODES, _LARGEST_ARRAY_BYTES // size), 1)
    # A vectorised loop takes up to 32 in one turn, and is several times slower over any that are left.
    return episodes if episodes < 16 else max(episodes // 32 * 32, 16)


Shape = tuple[int, ...]
INDICES = ("states", "actions")
OPTIONAL = ("bonus", "v_ref")
VALUES = ("q", "v", "v_ref")  # each is a sum of costs, or of rewards
NOTATION = {"policy": "π", "q": "Q", "v": "V", "v_ref": "V^ref"}
AXES = {
    "states": "H+1",
    "actions": "H",
    "costs": "H",
    "policy": "H,S,A",
    "q": "H,S,A",
    "v": "H,S",
    "bonus": "H,S,A",
    "v_ref": "H,S",
}


def standard_name(name: str) -> str:
    """Return the name under which an array is checked: a trace may hold rewards in the place of costs."""
    return "costs" if name == "rewards" else name


def shapes(H: int, S: int, A: int, axes: Mapping[str, str] = AXES) -> dict[str, Shape]:
    """Return the shape of each array in one episode. An array with no axes is one number."""
    sizes, found = {"H": H, "S": S, "A": A, "H+1": H + 1}, {}
    for name, listed in axes.items():
        own = str(listed).replace(" ", "").split(",") if listed != "" else []
        if not set(own) <= sizes.keys():
            raise InputError(f'The axes of {name} are {listed!r:.60}. List H, H+1, S or A, as in "H,S".')
        found[name] = tuple(sizes[axis] for axis in own)
    return found


def refuse_reserved(name: object) -> None:
    """Raise if an agent's own array has a name that the harness uses. Claims read it as run.NAME."""
    if not (isinstance(name, str) and name.isidentifier() and name.isascii()):
        raise InputError(f"An array's name must be a plain word such as v_up, not {name!r:.60}.")
    if name in (*AXES, "rewards", "single_precision", "file", "allow_pickle"):  # np.savez takes the last two
        raise InputError(f"The name {name} is taken. Give the agent's own array another.")


def check_shape(name: str, found: Shape, wanted: Shape) -> None:
    if found != wanted:
        axes = f"[{AXES[name]}] = " if name in AXES else ""
        message = f"{name} has shape {list(found)}, and must be {axes}{list(wanted)}."
        raise InputError(f"{message} {_likely_mistake(name, found, wanted)}".rstrip())


def _likely_mistake(name: str, found: Shape, wanted: Shape) -> str:
    if name == "states":
        if found == (wanted[0] - 1,):
            return "It ends with the state after the last step."
        return "Is this the MDP that it was played on, with that horizon?" if len(found) == 1 else ""
    if wanted and found == (wanted[0] + 1, *wanted[1:]):
        return f"Leave out the row after the last step: {name}[:H]."
    if name == "policy" and found == wanted[:2]:
        return "It holds probabilities, not actions: numpy.eye(A)[actions] makes them."
    if found == wanted[1:] and len(wanted) > 1:
        return "It needs a table for each step."
    if sorted(found) == sorted(wanted):
        return "Its axes are in another order."
    if len(found) == len(wanted) > 1 and found[0] == wanted[0] and found[1] == wanted[1] - 1:
        return "A discount, or an ending, adds an absorbing state to S: see rposat solve --export."
    return ""


def is_single_precision(name: str, dtype: np.dtype) -> bool:
    """Whether an array of this type takes the wider tolerance. One that is coarser still is refused."""
    if dtype.kind not in "biuf" or (dtype.kind == "f" and dtype.itemsize < 4):
        raise InputError(f"{name} holds {dtype}, and must hold real numbers: float32, float64 or integers.")
    return dtype.kind == "f" and dtype.itemsize == 4 and name not in INDICES


def as_array(name: str, value: Any) -> np.ndarray:
    try:
        return np.asarray(value)
    except ValueError:
        raise InputError(f"{name} is not a rectangular array.") from None


def check_indices(arrays: Mapping[str, np.ndarray], done: int) -> None:
    """Raise if a state or action is out of range, since compiled code checks no index.

    The shapes must already be right. `done` is the number of episodes before these.
    """
    for name, count in zip(INDICES, arrays["policy"].shape[2:], strict=True):
        indices = arrays[name]
        with np.errstate(invalid="ignore"):
            valid = (indices >= 0) & (indices < count) & (indices == np.floor(indices))
        if not valid.all():
            t, h = np.argwhere(~valid)[0]
            hint = " Indices count from 0, not 1." if indices.min() >= 1 and indices.max() == count else ""
            raise InputError(
                f"In episode {done + t + 1:,}, {name}[{h}] is {indices[t, h]}, "
                f"and must be from 0 to {count - 1}.{hint}"
            )


def as_block(arrays: Mapping[str, np.ndarray], done: int, single_precision: bool) -> Block:
    check_indices(arrays, done)
    return joined([arrays], single_precision)


def joined(pieces: Sequence[Mapping[str, np.ndarray]], single_precision: bool) -> Block:
    """Make one block from consecutive stretches of episodes, whose shapes and indices have been checked."""
    arrays, episodes = {}, sum(len(piece["states"]) for piece in pieces)
    for name, first in pieces[0].items():
        arrays[name] = np.empty((*first.shape[1:], episodes), np.int64 if name in INDICES else np.float64)
        with np.errstate(all="ignore"):  # NaN and ∞ are for the claims to judge.
            stretches = [np.moveaxis(piece[name], 0, -1) for piece in pieces]
            np.concatenate(stretches, axis=-1, out=arrays[name], casting="unsafe")
    return block_of(arrays, single_precision)


def episode_first(block: Block) -> dict[str, np.ndarray]:
    return {name: np.moveaxis(array, -1, 0) for name, array in block.arrays.items()}


def values_in_costs(block: Block) -> Block:
    """Convert to costs the block of an agent whose Q, V and V^ref are sums of the rewards 1 − c."""
    remaining = np.arange(len(block.policy), 0.0, -1)
    converted: dict = {
        name: (remaining - array.T).T for name, array in block.arrays.items() if name in VALUES
    }
    return replace(block, **converted)


@dataclass(frozen=True)
class Quantity:
    """An array that a paper's agents report, and that its claims read as `run.NAME`.

    A claim that `needs` the array is skipped for an agent that lacks it.

    name    the agent's attribute that holds it. A standard name, such as q, sets when that one is read
    axes    its axes in one episode, such as "H,S", or "" for a single number
    before  read it before the episode is played, as the policy is, and not after the agent's update

    >>> import rposat
    >>> rposat.Quantity("v_upper", "H,S")
    Quantity(name='v_upper', axes='H,S', before=False)
    """

    name: str
    axes: str
    before: bool = False

    def __post_init__(self) -> None:
        shapes(1, 1, 1, {self.name: self.axes})
        if self.name not in ("q", "v", *OPTIONAL):
            refuse_reserved(self.name)
        elif self.axes.replace(" ", "") != AXES[self.name]:
            raise InputError(f"The axes of {self.name} are {AXES[self.name]}, not {self.axes}.")


def shapes_reported(agent: Any, quantities: Iterable[Quantity], sizes: Sequence[int]) -> dict[str, Shape]:
    """Return the shape of each array that `agent` may report: the protocol's, the paper's, and its own."""
    with located("In the agent's exposes"):
        axes = {one.name: one.axes for one in quantities} | dict(exposed(agent))
        return shapes(sizes[0], sizes[1], sizes[2], AXES | axes)


def exposed(agent: Any) -> Mapping[str, str]:
    """Return the axes of each array of the agent's own."""
    exposes = getattr_static(agent, "exposes", {})  # a wrapper's __getattr__ may answer to any name
    exposes = agent.exposes if isinstance(exposes, property) else exposes
    if not isinstance(exposes, Mapping):
        raise InputError(f'This must map names to axes, as {{"v_up": "H,S"}} does, and is {exposes!r:.60}.')
    for name in exposes:
        refuse_reserved(name)
    return exposes


# What papers and other programs call the standard arrays, as `_folded` writes it. A final s may be added.
_OTHER_NAMES = {
    "states": ("s", "obs", "observation"),
    "actions": ("a",),
    "costs": ("c", "losses"),
    "policy": ("pi", "π", "policies"),
    "q": ("q", "qvalue", "qtable"),
    "v": ("v", "value", "vvalue"),
    "bonus": ("b", "bk", "boni", "explbonus", "explorationbonus", "ucbbonus"),
    "v_ref": (
        "ref",
        "refv",
        "refvalue",
        "valueref",
        "valuesref",
        "reference",
        "vreference",
        "referencevalue",
    ),
}
_SUFFIX = re.compile(r"(_([hkt]+|table|arr|array|term|values))+$", re.IGNORECASE)  # as in b_k or bonus_table


def refuse_misspelt(unread: Mapping[str, Shape], absent: Mapping[str, Shape]) -> None:
    """Raise if an array that no claim reads seems to be one of the `absent`, which would then go unchecked.

    If the two differ in their number of axes, their names must differ only in case or underscores.
    """
    for name, shape in unread.items():
        for wanted, due in absent.items():
            if _folded(name) == _folded(wanted) or (len(shape) == len(due) and _may_mean(name, wanted)):
                raise InputError(
                    f"There is an array {name!r:.60}, which no claim reads, and no {wanted}. "
                    f"Did you mean {wanted}? If it is something else, give it another name."
                )


def refuse_misspelt_in(block: Block, read: Collection[str]) -> None:
    """Apply `refuse_misspelt` to the arrays that an agent exposes. `read` are those that claims read."""
    standard, arrays = shapes(*block.policy.shape[:3]), block.arrays
    refuse_misspelt(
        {name: array.shape[:-1] for name, array in arrays.items() if name not in (*standard, *read)},
        {name: standard[name] for name in OPTIONAL if name not in arrays},
    )


def refuse_misspelt_attributes(agent: Any, arrays: Mapping[str, Shape], required: Collection[str]) -> None:
    """Raise if the agent lacks an optional array, and has an attribute of its shape and nearly its name.

    Attributes are the agent's own business, so another word, such as b for bonus, does not count.
    """
    names = [name for name in dir(agent) if name not in arrays and not name.startswith("_")]
    optional = [name for name in arrays if name not in (*Trajectories._fields, *required)]
    for wanted in (name for name in optional if not hasattr(agent, name)):
        for name in names:
            if (
                _is_spelt_like(name, wanted)
                and getattr(getattr(agent, name, None), "shape", None) == arrays[wanted]
            ):
                raise InputError(
                    f"The agent has {name} and no {wanted}. Did you mean {wanted}? "
                    f"If it is something else, set {wanted} = None."
                )


def hint(missing: Collection[str], found: Collection[str]) -> str:
    """Return a question for each `missing` array that seems to be among the `found` under another name."""
    return "".join(
        f" Did you mean {wanted}, for {name!r:.60}?"
        for wanted in missing
        for name in found
        if _may_mean(name, wanted)
    )


def _may_mean(name: str, wanted: str) -> bool:
    """Whether a name is a misspelling of `wanted`, or another word for it."""
    word = _folded(_SUFFIX.sub("", name))
    others = _OTHER_NAMES.get(wanted, ())
    return _is_spelt_like(name, wanted) or word in others or word.removesuffix("s") in others


def _is_spelt_like(name: str, wanted: str) -> bool:
    name = _SUFFIX.sub("", name).casefold()
    given, due = _folded(name), _folded(wanted)
    if given == due:
        return True
    # A word more or a different initial makes another quantity, as in bonus_sum or n_ref.
    # In a whole word, such as bonus, the initial can be mistyped as any letter can.
    is_word = wanted.isalpha() and len(due) >= max(len(given), 5)
    has_initial = is_word or given[:1] == due[:1]
    if name.startswith(f"{wanted}_") or not has_initial or abs(len(given) - len(due)) > 2:
        return False
    return SequenceMatcher(a=given, b=due).ratio() >= 0.75


def _folded(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())
