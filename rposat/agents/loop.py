"""The loop over episodes and blocks that joins any compiled learner to the simulator.

Only this loop holds the true model.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba.core.errors import NumbaError

from rposat.agents.simulator import Environment, draw_uniforms, rollout
from rposat.compiled import aligned_empty, inlined, is_fixed, kernel
from rposat.errors import AgentStartError, InputError
from rposat.files import located
from rposat.mdp import MDP
from rposat.seeding import taking_turns
from rposat.trace import Block, Quantity, Settings, Snapshot, Trajectories, reported
from rposat.trace.reported import block_of, exposed, shapes_reported
from rposat.user_code import described

_CANNOT_COMPILE = (
    "numba cannot compile the agent. Each of its functions must be under @rposat.compiled.inlined, "
    "and may allocate nothing. It says:"
)
Tables = tuple[np.ndarray, ...]


class Rewarded(NamedTuple):
    """The trajectories of a block, as a learner in rewards sees them."""

    states: np.ndarray
    actions: np.ndarray
    rewards: np.ndarray


# A block has the episode axis last, so writing one episode touches every cache line. Buffering this many
# episodes lets each line be written once.
_GATHERED = 8


@inlined
def record(source: np.ndarray, recent: np.ndarray, t: int) -> None:
    row = recent[t % _GATHERED]
    for entry in range(len(row)):
        row[entry] = source[entry]


@inlined
def flush(recent: np.ndarray, table: np.ndarray, t: int) -> None:
    """Move the episodes gathered up to column t into `table`."""
    first = np.uint64(t - t % _GATHERED)
    if (t + 1) % _GATHERED == 0:
        for entry in range(len(table)):
            for offset in range(_GATHERED):  # a loop of a constant length is unrolled
                table[entry, first + np.uint64(offset)] = recent[offset, entry]
    else:
        for offset in range(t % _GATHERED + 1):
            for entry in range(len(table)):
                table[entry, first + np.uint64(offset)] = recent[offset, entry]


@inlined
def no_plan(learner: Any) -> None:
    """The policy is ready from the episode before."""


@inlined
def no_cost_table(learner: Any, costs: np.ndarray) -> None:
    """Bandit feedback: the learner sees only the costs that it paid."""


@inlined
def never_full(learner: Any) -> bool:
    return False


@dataclass(frozen=True)
class CompiledAgent:
    """An agent whose episodes run in compiled code. It draws nothing itself: the harness samples its policy.

    Its state is the *learner*, a NamedTuple whose arrays change in place. The learner has `policy`, `q`, `v`
    and any of the paper's quantities, as contiguous float64 arrays. An extra row for step H + 1 is ignored.
    Every function but `start` must be under `@rposat.compiled.inlined`, and may allocate nothing.

    start(snapshot, settings)     returns the learner. `snapshot.shape` is (H, S, A)
    learn(learner, played, t, k)  updates it after episode k, which is column t of `played.states` [H+1,B],
                                  `.actions` and `.costs` [H,B]; or `.rewards` if the paper is in rewards
    plan(learner)                 is called before each episode, and may set the policy
    reveal(learner, costs)        is called before `learn` with every mean cost [H,S,A], for an algorithm
                                  that has full-information feedback
    is_full(learner)              is called before each episode. If it returns true, the learner has run out
                                  of room, and `learner.with_larger_pool()` takes its place
    lagged                        the agent computes Q^k from the episodes before k
    restores                      `start` can resume from a snapshot at any episode
    maximises                     the agent works in rewards. The paper that lists the agent sets this
    quantities                    the further arrays that it reports. The paper sets these too
    compared                      `rposat.compare` includes it when no agents are named

    This agent never learns, so on this bandit it loses 0.5 − 0.25 in each episode:

    >>> import collections, numpy as np, rposat
    >>> from rposat.compiled import inlined
    >>> Learner = collections.namedtuple("Learner", "policy q v")
    >>> def start(snapshot, settings):
    ...     H, S, A = snapshot.shape
    ...     return Learner(np.full((H, S, A), 1 / A), np.zeros((H, S, A)), np.zeros((H, S)))
    >>> @inlined
    ... def learn(learner, played, t, k):
    ...     pass
    >>> agent = rposat.CompiledAgent(start, learn)
    >>> rposat.run("bandit:costs=0.25/0.75", 100, agent=agent, claims="well-formed").regret
    25.0
    """

    start: Callable[[Any, Any], Any]
    learn: Callable[[Any, Any, int, int], None]
    plan: Callable[[Any], None] = no_plan
    reveal: Callable[[Any, np.ndarray], None] = no_cost_table
    is_full: Callable[[Any], bool] = never_full
    lagged: bool = False
    restores: bool = False
    maximises: bool = False
    quantities: Sequence[Quantity] = field(default=(), compare=False)
    compared: bool = True

    def __call__(
        self, mdp: MDP, settings: Settings, start: Snapshot, rng: np.random.Generator, block_size: int
    ) -> Iterator[Block]:
        """Play episodes start.episode + 1, …, K, in blocks of `block_size`."""
        if start.episode and not self.restores:
            raise InputError("The agent cannot start from a snapshot.")
        learner, environment = self._learner(start, settings.knowing(mdp.costs)), Environment.of(mdp)
        before = ["policy", *(one.name for one in self.quantities if one.before)]
        views = self._views(learner, start.shape)
        names = sorted(views, key=lambda name: name not in before)
        early = sum(name in before for name in names)
        live = tuple(views[name].reshape(-1) for name in names)
        recent = tuple(np.empty((min(_GATHERED, block_size), len(array))) for array in live)
        functions = (self.learn, self.plan, self.reveal, self.is_full)
        make_loop = _kept_episode_loop if all(map(is_fixed, functions)) else _episode_loop
        loop = make_loop(*functions, self.maximises, early)
        for done in range(start.episode, settings.episodes, block_size):
            B = min(block_size, settings.episodes - done)
            uniform_draws, played = draw_uniforms(rng, mdp.horizon, B), Trajectories.empty(mdp.horizon, B)
            seen = Rewarded(*played[:2], np.empty_like(played.costs)) if self.maximises else played
            arrays = {name: aligned_empty(*views[name].shape, B) for name in names}
            out, reached = tuple(array.reshape(-1, B) for array in arrays.values()), 0
            given = len(out), live, recent, uniform_draws, played, seen, out, done
            try:
                while (reached := loop(environment, learner, *given, reached)) < B:
                    learner = learner.with_larger_pool()
            except NumbaError as error:
                cause = "\n".join([line for line in str(error).splitlines() if line.strip()][1:4])
                raise InputError(f"{_CANNOT_COMPILE}\n{cause:.600}") from None
            block = block_of(played._asdict() | arrays, single_precision=False)
            yield reported.values_in_costs(block) if self.maximises else block

    def _learner(self, start: Snapshot, settings: Settings) -> Any:
        with taking_turns():
            try:
                return self.start(start, settings)
            except Exception as error:
                message = f"Before the first episode, the agent raised {described(error)}"
                raise AgentStartError(message) from error

    def _views(self, learner: Any, sizes: tuple[int, ...]) -> dict[str, np.ndarray]:
        """Return the learner's own arrays. Each must be as declared, since compiled code checks no index."""
        views, shapes = {}, shapes_reported(learner, self.quantities, sizes)
        for name, shape in shapes.items():
            required = name in ("policy", "q", "v", *exposed(learner))
            if name in Trajectories._fields or not (required or hasattr(learner, name)):
                continue
            array = getattr(learner, name, None)
            if not (isinstance(array, np.ndarray) and array.dtype == np.float64 and array.flags.c_contiguous):
                raise InputError(f"The learner's {name} must be a contiguous float64 array.")
            padded = name != "policy" and shape and array.shape == (shape[0] + 1, *shape[1:])
            views[name] = array[:-1] if padded else array
            with located("In the learner"):
                reported.check_shape(name, views[name].shape, shape)
        return views


def _episode_loop(learn: Any, plan: Any, reveal: Any, is_full: Any, maximises: bool, early: int) -> Any:
    """Return the kernel that plays a block. The first `early` tables are recorded before the update.

    It closes over the functions, because numba cannot cache a kernel that takes one. Unless they are fixed,
    each run makes its own kernel, and so sees the globals as they are now.
    """

    def play_episodes(
        environment: Environment,
        learner: Any,
        tables: int,
        live: Tables,
        recent: Tables,
        uniform_draws: np.ndarray,
        played: Trajectories,
        seen: Any,
        out: Tables,
        done: int,
        begin: int,
    ) -> int:
        """Play from column `begin`. Return the column reached, which is below B if the learner is full.

        `tables` is the length of `out`. As a constant, it would make the compiler repeat `flush` for each.
        """
        for t in range(begin, len(uniform_draws)):
            if is_full(learner):
                return t
            plan(learner)
            rollout(environment, learner.policy, uniform_draws, played, t)
            if maximises:
                for h in range(len(played.costs)):
                    seen[2][h, t] = 1 - played.costs[h, t]
            for index in range(early):
                record(live[index], recent[index], t)
            reveal(learner, environment.costs)
            learn(learner, seen, t, done + t + 1)
            for index in range(early, len(live)):
                record(live[index], recent[index], t)
            if (t + 1) % _GATHERED == 0 or t + 1 == len(uniform_draws):
                for index in range(tables):
                    flush(recent[index], out[index], t)
        return len(uniform_draws)

    return kernel(play_episodes)


# Reading the globals of fixed functions again would take longer than a short run does.
_kept_episode_loop = cache(_episode_loop)
