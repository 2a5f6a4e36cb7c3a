"""The loop over episodes and blocks that joins any compiled learner to the simulator.

A learner is a NamedTuple with `model`, `policy`, `q`, `v`, `bonus`, `with_larger_pool()` and perhaps `v_ref`.
It changes those arrays in place. Only this loop holds the true model.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from rposat.agents.empirical import pool_needed
from rposat.agents.simulator import World, draw_luck, rollout
from rposat.compiled import inlined, kernel
from rposat.mdp import MDP
from rposat.trace import Block, Settings, Snapshot, Trajectories

Player = Callable[[MDP, Settings, Snapshot, np.random.Generator, int], Iterator[Block]]
EpisodeLoop = Callable[..., int]


class Tables(NamedTuple):
    """What a block reports, flattened: [entries] in the learner, [entries,B] in the block."""

    policy: np.ndarray
    q: np.ndarray
    v: np.ndarray
    bonus: np.ndarray
    v_ref: np.ndarray  # no entries if the learner keeps none


# Episodes are gathered this many at a time, so that each cache line of a block is written at once.
_GATHERED = 8


@inlined
def record(source: np.ndarray, recent: np.ndarray, t: int) -> None:
    row = recent[t % _GATHERED]
    for entry in range(len(row)):
        row[entry] = source[entry]


@inlined
def flush(recent: np.ndarray, table: np.ndarray, t: int) -> None:
    """Move the episodes gathered up to column t into `table`."""
    first = t - t % _GATHERED
    for entry in range(len(table)):
        line = table[entry, first:]
        if t + 1 - first == _GATHERED:  # a loop of a constant length is unrolled
            for offset in range(_GATHERED):
                line[offset] = recent[offset, entry]
        else:
            for offset in range(t + 1 - first):
                line[offset] = recent[offset, entry]


@inlined
def no_plan(learner: Any) -> None:
    """The policy is ready from the episode before."""


@inlined
def no_cost_table(learner: Any, costs: np.ndarray) -> None:
    """Bandit feedback: the learner sees only the costs that it paid."""


def episode_loop(
    name: str,
    learn: Callable[[Any, Trajectories, int, int], None],
    *,
    plan: Callable[[Any], None] = no_plan,
    reveal: Callable[[Any, np.ndarray], None] = no_cost_table,
) -> EpisodeLoop:
    """A kernel, compiled at its first call, that plays episodes with these `inlined` functions.

    plan(learner)                 before episode k
    reveal(learner, costs)        after it, with the mean costs [H,S,A]
    learn(learner, played, t, k)  then, with the episode in column t; it leaves Q^k, V^k and b^k in place

    They are closed over and not passed in, because numba cannot cache a kernel that takes a function.
    """

    def play_episodes(
        world: World,
        learner: Any,
        live: Tables,
        recent: Tables,
        luck: np.ndarray,
        played: Trajectories,
        out: Tables,
        done: int,
        begin: int,
    ) -> int:
        """From column `begin`. Returns the column reached: short of B if the pool must grow."""
        H, S, _ = learner.policy.shape
        for t in range(begin, len(luck)):
            if pool_needed(learner.model, S, H) > len(learner.model.seen):
                return t
            plan(learner)
            rollout(world, learner.policy, luck, played, t)
            record(live.policy, recent.policy, t)
            reveal(learner, world.costs)
            learn(learner, played, t, done + t + 1)
            record(live.q, recent.q, t)
            record(live.v, recent.v, t)
            record(live.bonus, recent.bonus, t)
            record(live.v_ref, recent.v_ref, t)
            if (t + 1) % _GATHERED == 0 or t + 1 == len(luck):
                for index in range(len(out)):
                    flush(recent[index], out[index], t)
        return len(luck)

    play_episodes.__qualname__ = f"play_{name}"  # names its cache file
    return kernel(play_episodes)


def play_blocks(
    loop: EpisodeLoop, learner: Any, mdp: MDP, episodes: range, rng: np.random.Generator
) -> Iterator[Block]:
    """Episodes `episodes.start` + 1, …, `episodes.stop`, in blocks of `episodes.step`."""
    H = mdp.horizon
    world, has_reference = World.of(mdp), hasattr(learner, "v_ref")
    v_ref = learner.v_ref[:H] if has_reference else np.empty(0)
    reported = (learner.policy, learner.q, learner.v[:H], learner.bonus, v_ref)
    live = Tables(*(array.reshape(-1) for array in reported))
    recent = Tables(*(np.empty((_GATHERED, len(array))) for array in live))
    for done in episodes:
        B = min(episodes.step, episodes.stop - done)
        luck, played = draw_luck(rng, H, B), Trajectories.empty(H, B)
        policy, q, v, bonus, v_ref = arrays = [np.empty((*array.shape, B)) for array in reported]
        out = Tables(*(array.reshape(-1, B) for array in arrays))
        reached = 0
        while (reached := loop(world, learner, live, recent, luck, played, out, done, reached)) < B:
            learner = learner.with_larger_pool()
        yield Block(*played, policy, q, v, bonus, v_ref if has_reference else None)
