"""An MDP from the transition table of a Gymnasium environment, such as the toy-text ones."""

import sys
import warnings
from collections.abc import Mapping
from contextlib import redirect_stdout
from dataclasses import replace
from typing import Any

import numpy as np

from rposat.errors import InputError, unknown
from rposat.mdp.gym_options import read_options
from rposat.mdp.gym_probe import Table, check_subclass, check_wrappers, time_limit
from rposat.mdp.model import MDP
from rposat.mdp.outcomes import TERMINATED, Outcomes, read_outcomes
from rposat.mdp.values import flag
from rposat.user_code import Reference, described

# Options that act inside step(), and leave the table describing another MDP.
_OUTSIDE_THE_TABLE = ("fickle_passenger",)
_START_NAMES = ("initial_state_distrib", "isd")


def load_gym(name: str, options: dict[str, Any], start_given: bool) -> MDP:
    """The table and start distribution of `ID` or `module:ID`. `options` but `horizon` go to its constructor.

    If `start_given`, the caller replaces the start, so the environment needs none.
    """
    horizon = options.get("horizon")
    # What other people's code prints must not mix with a command's JSON.
    with warnings.catch_warnings(action="ignore"), redirect_stdout(sys.stderr):
        made, notices = _make(name, {key: text for key, text in options.items() if key != "horizon"})
        with made:
            env, limit = made.unwrapped, time_limit(made)
            table = _table(env)
            outcomes = _outcomes(table)
            start = outcomes.state_labels[0] if start_given else _start(env)
            mdp = read_outcomes(outcomes, horizon=limit if horizon is None else horizon, start=start)
            starts = [state for state, weight in zip(table, mdp.start, strict=False) if weight > 0]
            vars(env)["render_mode"] = None  # Or each step that is tried would be drawn.
            check_subclass(env, table, None if start_given else starts, mdp.horizon)
            notices += check_wrappers(made, table, min(mdp.horizon, limit or mdp.horizon))
            if _table(env) != table:
                raise InputError("The transition table changes while the environment is played.")
    if horizon is None:
        notices.append(f"The horizon is the environment's time limit, {limit}.")
    return replace(mdp, notices=(*mdp.notices, *notices))


def _make(name: str, options: dict[str, str]) -> tuple[Any, list[str]]:
    import gymnasium
    from gymnasium.envs.registration import load_env_creator

    module, _, env_id = (part.strip() for part in name.rpartition(":"))
    if name in gymnasium.registry:  # A namespace may hold a colon.
        env_id = name
    elif module:
        Reference.of(f"{module}:__name__").load()  # Importing it registers the environment.
    if env_id not in gymnasium.registry:
        raise unknown("Gymnasium environment", env_id, gymnasium.registry)
    try:
        spec = gymnasium.registry[env_id]
        entry = spec.entry_point
        creator = load_env_creator(entry) if isinstance(entry, str) else entry
        arguments, notices = read_options(options, creator, spec.kwargs)
        return gymnasium.make(env_id, disable_env_checker=True, **arguments), notices
    except InputError:
        raise
    except Exception as error:  # Other people's constructors raise anything on a bad option.
        raise InputError(f"Gymnasium could not make this ({described(error)}).") from error


def _start(env: Any) -> Any:
    for name in _START_NAMES:
        if (start := getattr(env, name, None)) is not None:
            return start
    raise InputError(
        f"This environment has no start distribution ({' or '.join(_START_NAMES)}). "
        "Give one: --start STATE, or start=STATE in load_mdp."
    )


def _table(env: Any) -> Table:
    """A copy of env.P, in the order of its states and actions."""
    if not hasattr(env, "P"):
        raise InputError("This environment has no transition table (env.unwrapped.P) to solve exactly.")
    for option in _OUTSIDE_THE_TABLE:
        if getattr(env, option, False):
            raise InputError(f"The transition table does not describe {option}. Leave that option out.")
    try:
        table = {
            state: {
                action: [
                    (float(probability), target, float(reward), _ends(terminated))
                    for probability, target, reward, terminated in outcomes
                ]
                for action, outcomes in _numbered(actions)
            }
            for state, actions in _numbered(env.P)
        }
        for state, actions in table.items():
            for action, outcomes in actions.items():
                for _, target, _, terminated in outcomes:
                    if not terminated and target not in table:
                        raise ValueError(f"P[{state}][{action}] leads to {target!r}, which is not in P")
        if not table:
            raise ValueError("it is empty")
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(
            "The table is not P[state][action] = [(probability, next state, reward, terminated), …]: "
            f"{error}."
        ) from error
    return table


def _numbered(items: Any) -> list[tuple[int, Any]]:
    """The items of a dict or a list, by their whole-number keys."""
    if not isinstance(items, Mapping):
        return list(enumerate(items))
    for key in items:
        if isinstance(key, str | tuple) or key != int(key):
            raise ValueError(f"the key {key!r} is not a whole number")
    return [(int(key), items[key]) for key in sorted(items)]


def _ends(terminated: Any) -> bool:
    return flag(terminated, "terminated") if isinstance(terminated, str) else bool(terminated)


def _outcomes(table: Table) -> Outcomes:
    actions = sorted({action for offered in table.values() for action in offered})
    index = {state: i for i, state in enumerate(table)}
    lines = [
        (index[state], a, TERMINATED if terminated else index[target], probability, reward)
        for state, offered in table.items()
        for a, action in enumerate(actions)
        for probability, target, reward, terminated in offered.get(action, ())
    ]
    columns = np.array(lines, dtype=np.float64).reshape(-1, 5).T
    sources, choices, targets = columns[:3].astype(np.int64)
    return Outcomes(list(table), actions, sources, choices, targets, columns[3], columns[4], maximises=True)
