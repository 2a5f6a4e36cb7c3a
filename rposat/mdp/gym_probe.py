"""Whether a Gymnasium environment plays as its table says, once wrappers and subclasses have had their say.

A wrapper is judged by what it does, since its name says nothing. The environment inside it is made to play
a script of outcomes from the table, and the wrapper must pass each of them on unchanged.
"""

import json
import random
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import cycle, islice, product
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from rposat.errors import InputError
from rposat.mdp.values import shown
from rposat.user_code import described

# P[state][action] = [(probability, next state, reward, terminated), …]
Table = dict[int, dict[int, list[tuple[float, Any, float, bool]]]]

_STEPS = 5_000  # A change made at one step in 500 escapes with probability e⁻¹⁰.
_MOST_RESETS = 10  # A wrapper may reset until it likes the start, which a script never changes.
# Gymnasium's own wrappers that only watch. They are not played, since some open a window or write a video.
_WATCHERS = ("TimeLimit", "OrderEnforcing", "RenderCollection", "RecordVideo", "HumanRendering")


class _Move(NamedTuple):
    state: int
    action: int
    target: Any
    reward: float
    terminated: bool


def time_limit(made: Any) -> int | None:
    """The shortest of the time limits. The spec gives only the outermost."""
    from gymnasium.wrappers import TimeLimit

    return min((w._max_episode_steps for w in _wrappers(made) if isinstance(w, TimeLimit)), default=None)


def check_wrappers(made: Any, table: Table, horizon: int) -> list[str]:
    """Refuse a wrapper that changes the MDP within `horizon` steps, and return notices."""
    import gymnasium

    watchers = [getattr(gymnasium.wrappers, name) for name in _WATCHERS]
    wrappers = [wrapper for wrapper in _wrappers(made) if type(wrapper) not in watchers]
    if not wrappers:
        return []
    script, moves = _Script(made.unwrapped, table), _moves(table)
    for wrapper in wrappers:
        with _blamed(f"wrapper {type(wrapper).__name__}"):
            if getattr(wrapper, "action_space", None) != getattr(wrapper.env, "action_space", None):
                raise InputError(f"its actions are {wrapper.action_space}")
            script.forget()
            for episode in _episodes(moves, horizon):
                script.play(wrapper, episode, horizon)
    return (
        ["A wrapper encodes the observations. States keep the table's numbers."] if script.encodings else []
    )


def check_subclass(env: Any, table: Table, starts: list[int] | None, horizon: int) -> None:
    """Refuse a subclass whose own step() or reset() departs from the table, or from `starts` if given.

    It must keep its state in `s`, as the toy-text environments do, so that every state can be tried.
    """
    classes = [vars(kind) for kind in type(env).__mro__ if kind.__module__ != "gymnasium.core"]
    if all(sum(method in own for own in classes) < 2 for method in ("step", "reset")):
        return
    pairs = [(state, action) for state in table for action in table[state] if table[state][action]]
    possible_starts = set(starts or table)
    with _blamed(f"class {type(env).__name__}"):
        env.reset(seed=0)
        if not hasattr(env, "s"):
            return
        tried, left = list(islice(cycle(pairs), max(len(pairs), _STEPS))), 0
        # Each move is tried first in its episode, and then later in one, for a step() that has a memory.
        for length, (state, action) in product((1, horizon), tried):
            if not left:
                env.reset()
                left = length
                if env.s not in possible_starts:
                    raise InputError(
                        f"it starts in state {shown(env.s)}, which its start distribution rules out"
                    )
            env.s = state
            observation, reward, terminated, _, _ = env.step(action)
            left = 0 if terminated else left - 1
            if isinstance(observation, Real) and observation != env.s and not terminated:
                raise InputError(f"it shows state {shown(env.s)} as {shown(observation)}")
            if not any(
                probability > 0 and _same(reward, paid) and terminated == ends and (ends or env.s == target)
                for probability, target, paid, ends in table[state][action]
            ):
                raise InputError(
                    f"at state {state}, action {action}, it {'ends in' if terminated else 'goes to'} "
                    f"state {shown(env.s)} and pays {shown(reward)}"
                )


class _Script:
    """Takes the place of an environment's reset() and step(), and gives the outcome that it is told to."""

    def __init__(self, env: Any, table: Table) -> None:
        self.env = env
        self.reset_info: dict[str, Any] = {}
        self.step_info: dict[str, Any] = {}
        with suppress(Exception):  # A wrapper may read the info. A bare table has no methods to give any.
            self.reset_info = env.reset(seed=0)[1]
            self.step_info = env.step(next(iter(table[env.s])) if hasattr(env, "s") else 0)[4]
        env.np_random = np.random.default_rng(0)
        env.reset, env.step = self._reset, self._step
        self.forget()

    def forget(self) -> None:
        self.encodings: dict[Any, int] = {}
        self.decodings: dict[int, Any] = {}

    def play(self, wrapper: Any, episode: list[_Move], horizon: int) -> None:
        """Raise if the wrapper changes anything in the episode."""
        self.move = episode[0]
        self.actions: list[Any] = []
        self.resets = 0
        self._check_state(wrapper.reset()[0], self.move.state, "at the start")
        for step, move in enumerate(episode, 1):
            self.move, self.actions = move, []
            observation, reward, terminated, truncated, _ = wrapper.step(move.action)
            place = f"at step {step}, state {move.state}, action {move.action}"
            if self.actions != [move.action]:
                raise InputError(f"{place}, it takes the actions {shown(np.ravel(self.actions).tolist())}")
            if not _same(reward, move.reward):
                raise InputError(f"{place}, it pays {shown(reward)} in place of {move.reward:g}")
            if bool(terminated) != move.terminated or (truncated and not terminated and step < horizon):
                raise InputError(f"{place}, it {'prolongs' if move.terminated else 'ends'} the episode")
            if not terminated:
                self._check_state(observation, move.target, place)

    def _check_state(self, observation: Any, state: int, place: str) -> None:
        """The observation is the state's number, or a code such as one-hot that stands for it alone."""
        if self.env.s != state:
            raise InputError(f"{place}, it moves to state {shown(self.env.s)} in place of {state}")
        if isinstance(observation, Real):
            faithful = observation == state
        else:
            code = hash(json.dumps(observation, default=lambda array: array.tolist()))
            faithful = self.encodings.setdefault(state, code) == code
            faithful &= self.decodings.setdefault(code, state) == state
        if not faithful:
            raise InputError(f"{place}, it shows state {state} as {shown(observation)}")

    def _reset(self, *, seed: Any = None, options: Any = None) -> tuple[Any, ...]:
        self.resets += 1
        if options or self.resets > _MOST_RESETS:
            raise InputError(f"it chooses the start, by {'options' if options else 'resetting repeatedly'}")
        self.env.s = self.move.state
        return self.move.state, dict(self.reset_info)

    def _step(self, action: Any) -> tuple[Any, ...]:
        if self.actions:
            raise InputError(f"at state {self.move.state}, it takes several steps for one")
        if self.env.s != self.move.state:
            raise InputError(f"it moves from state {self.move.state} to {shown(self.env.s)} before a step")
        self.actions.append(action)
        self.env.s = self.move.target
        return self.move.target, self.move.reward, self.move.terminated, False, dict(self.step_info)


def _wrappers(made: Any) -> list[Any]:
    """From the inside out, so that the first to show a change is the one that makes it."""
    return [] if made is made.unwrapped else [*_wrappers(made.env), made]


def _moves(table: Table) -> list[_Move]:
    return [
        _Move(state, action, target, reward, terminated)
        for state, offered in table.items()
        for action, outcomes in offered.items()
        for probability, target, reward, terminated in outcomes
        if probability > 0
    ]


def _episodes(moves: list[_Move], horizon: int) -> Iterator[list[_Move]]:
    """Every move on its own, and then random walks, for wrappers that have memory or draw at random."""
    yield from ([move] for move in moves)
    leaving: dict[int, list[_Move]] = {}
    for move in moves:
        leaving.setdefault(move.state, []).append(move)
    chooser, steps = random.Random(0), 0
    while moves and steps < _STEPS:
        # Half of the walks avoid ending, so that late steps are reached.
        lasting, walk = chooser.random() < 0.5, [chooser.choice(moves)]
        while len(walk) < horizon and not walk[-1].terminated and (onward := leaving.get(walk[-1].target)):
            safe = [move for move in onward if not move.terminated] if lasting else []
            walk.append(chooser.choice(safe or onward))
        steps += len(walk)
        yield walk


def _same(reward: Any, listed: float) -> bool:
    """Equal but for rounding to single precision."""
    return bool(abs(reward - listed) <= 1e-7 * abs(listed))


@contextmanager
def _blamed(culprit: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(
            f"The {culprit} does not play the transition table: {error}. "
            "Leave it out, or put the change into env.unwrapped.P."
        ) from None
    except Exception as error:  # Other people's code may raise anything.
        raise InputError(
            f"The {culprit} could not be checked against the transition table ({described(error)})."
        ) from error
