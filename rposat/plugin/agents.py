"""Agents by name: the built-in ones, and anybody's class."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from rposat.agents.baselines import BASELINES
from rposat.agents.loop import Player
from rposat.agents.outside import Outside
from rposat.agents.plain import RPOSAT
from rposat.agents.reference_loop import ABLATIONS, play_reference
from rposat.errors import InputError, unknown
from rposat.user_code import Reference


@dataclass(frozen=True)
class Agent:
    """`spec` is what it owes by default. `words` are the flags that name it in a command, if any can.

    `lagged` says that it counts an episode after computing Q^k, whatever the settings are.
    """

    name: str
    play: Player
    spec: str = "rpo-sat"
    words: tuple[str, ...] | None = None
    lagged: bool = False

    @property
    def compiled(self) -> bool:
        return not isinstance(self.play, Outside)

    @property
    def maximises(self) -> bool:
        return isinstance(self.play, Outside) and self.play.maximises

    @property
    def can_restore(self) -> bool:
        if not isinstance(self.play, Outside):
            return True
        factory = self.play.factory
        return getattr(getattr(factory, "func", factory), "restore", None) is not None  # through a partial


AnyAgent = str | Agent | Callable[..., Any]


_SPECS = {
    "rpo-sat-kl": "custom-step",
    "rpo-sat-fixed-step": "custom-step",
    "rpo-sat-classic": "custom-bonus",
    "ucbvi": "value-iteration",
    "ucbvi-bernstein": "value-iteration-bernstein",
}

REFERENCE = Agent("rpo-sat", play_reference, words=())
BUILT_IN = {"rpo-sat": REFERENCE} | {
    name: Agent(name, play, _SPECS.get(name, spec), ("--agent", name), lagged)
    for players, spec, lagged in (
        ({"rpo-sat-numpy": Outside(RPOSAT)} | ABLATIONS, "rpo-sat", False),
        (BASELINES, "optimistic", True),
    )
    for name, play in players.items()
}


def find_agent(agent: AnyAgent) -> Agent:
    """From a built-in's name, `module:Class` or `file.py:Class`, or a class."""
    if isinstance(agent, Agent):
        return agent
    if not isinstance(agent, str):
        return Agent(getattr(agent, "__name__", "agent"), Outside(_checked(agent)), words=_words_for(agent))
    if agent in BUILT_IN:
        return BUILT_IN[agent]
    if ":" not in agent:
        raise InputError(f"{unknown('agent', agent, BUILT_IN)} Your own is module:Class or file.py:Class.")
    reference = Reference.of(agent)
    found = reference.load()
    if isinstance(found, Agent):  # such as maximising(Class)
        return replace(found, name=agent, words=("--agent", agent))
    _checked(found)
    return Agent(agent, Outside(reference), words=("--agent", agent))


def maximising(agent: AnyAgent) -> Agent:
    """An agent that maximises rewards: `update` gets 1 − cost, and its q, v and v_ref are sums of those."""
    found = find_agent(agent)
    if found.name in BUILT_IN or not isinstance(found.play, Outside):
        raise InputError(f"{found.name} is built in, and minimises costs.")
    words = found.words and (*found.words, "--rewards")
    return replace(found, play=replace(found.play, maximises=True), words=words)


def _checked(factory: Any) -> Any:
    if not callable(factory):
        raise InputError(
            f"An agent is a class, which the harness constructs, not an instance of {type(factory).__name__}."
        )
    return factory


def _words_for(factory: Any) -> tuple[str, ...] | None:
    """A class that sits at the top of a file can be named on the command line."""
    name, module = getattr(factory, "__qualname__", "<"), sys.modules.get(getattr(factory, "__module__", ""))
    file = getattr(module, "__file__", None)
    # Importing a script would run it again.
    if not file or factory.__module__ == "__main__" or getattr(module, name, None) is not factory:
        return None
    path = Path(file).relative_to(Path.cwd()) if Path(file).is_relative_to(Path.cwd()) else file
    return "--agent", f"{factory.__module__ if getattr(module, '__package__', '') else path}:{name}"
