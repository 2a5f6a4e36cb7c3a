"""How a subclass of RPOSAT is declared wrong or right. Its docstring's first line says what it changes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeVar

from rposat.agents.plain import RPOSAT

Subclass = TypeVar("Subclass", bound=type[RPOSAT])


@dataclass(frozen=True)
class Mutant:
    """`claims` are those that should catch it first.

    That is the claim of its `line`, unless it is `indirect`: a trace does not show the counts or the order
    of a loop, so no claim checks them, and a fault there shows in the lines that depend on it.
    `spreads_to` is for a NaN: it equals nothing, so the lines that read it fail in the same episode.
    """

    name: str
    agent: type[RPOSAT]
    line: int
    claims: tuple[str, ...]
    indirect: bool = False
    spreads_to: tuple[str, ...] = ()


@dataclass(frozen=True)
class Variant:
    """`settings` are the reading of Algorithm 1 that it follows, and declares."""

    name: str
    agent: type[RPOSAT]
    settings: Mapping[str, bool]


DECLARED: list[Mutant | Variant] = []


def mutant(
    name: str, line: int, claim: str, *, spreads_to: tuple[str, ...] = ()
) -> Callable[[Subclass], Subclass]:
    return _declaring(lambda agent: Mutant(name, agent, line, (claim,), spreads_to=spreads_to))


def indirect_mutant(name: str, line: int, *shows_in: str) -> Callable[[Subclass], Subclass]:
    return _declaring(lambda agent: Mutant(name, agent, line, shows_in, indirect=True))


def variant(name: str, **settings: bool) -> Callable[[Subclass], Subclass]:
    return _declaring(lambda agent: Variant(name, agent, settings))


def _declaring(record: Callable[[type[RPOSAT]], Mutant | Variant]) -> Callable[[Subclass], Subclass]:
    def declare(agent: Subclass) -> Subclass:
        DECLARED.append(record(agent))
        return agent  # still a class, so that --agent module:Class repeats any of its runs

    return declare
