"""A stretch of consecutive episodes of a run."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

# The target size of one [H,S,A,B] array. Smaller blocks spend more on Python's overhead, and larger ones
# no longer fit the processor's cache.
_ARRAY_BYTES = 2**21
# A compiled loop over very few episodes is slow, so a large MDP gets larger blocks if memory allows.
_FEWEST_EPISODES = 112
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

    `single_precision` says that the agent reported float32, which widens the tolerance.
    """

    states: np.ndarray
    actions: np.ndarray
    costs: np.ndarray
    policy: np.ndarray
    q: np.ndarray
    v: np.ndarray
    bonus: np.ndarray | None = None
    v_ref: np.ndarray | None = None
    single_precision: bool = False

    def __len__(self) -> int:
        return self.states.shape[-1]

    @property
    def arrays(self) -> Mapping[str, np.ndarray]:
        """Every array that it has, by name."""
        return {name: array for name, array in vars(self).items() if isinstance(array, np.ndarray)}

    def first(self, episodes: int) -> "Block":
        cut: dict = {name: array[..., :episodes].copy() for name, array in self.arrays.items()}
        return block_of(cut, self.single_precision)


@dataclass(frozen=True)
class ExtendedBlock(Block):
    """A block with arrays of the agent's own, each […,B]."""

    own: Mapping[str, np.ndarray] = field(default_factory=dict)

    @property
    def arrays(self) -> Mapping[str, np.ndarray]:
        return {**super().arrays, **self.own}


def block_of(arrays: Mapping[str, np.ndarray], single_precision: bool) -> Block:
    standard = {name: array for name, array in arrays.items() if name in Block.__dataclass_fields__}
    if own := {name: array for name, array in arrays.items() if name not in standard}:
        return ExtendedBlock(**standard, single_precision=single_precision, own=own)
    return Block(**standard, single_precision=single_precision)


def first_episodes(blocks: Iterable[Block], episodes: int) -> Iterator[Block]:
    """The blocks that hold this many episodes, with the last one cut to fit."""
    for block in blocks:
        yield block if len(block) <= episodes else block.first(episodes)
        episodes -= len(block)
        if episodes <= 0:
            return


def episodes_per_block(numbers_per_episode: int) -> int:
    """How many episodes fit the byte budget, if the largest array holds this many numbers for each."""
    size = 8 * numbers_per_episode
    episodes = max(_ARRAY_BYTES // size, min(_FEWEST_EPISODES, _LARGEST_ARRAY_BYTES // size), 1)
    return episodes if episodes < 16 else episodes // 16 * 16  # what a vectorised loop takes in one turn
