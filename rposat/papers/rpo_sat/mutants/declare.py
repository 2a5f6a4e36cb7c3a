"""How a subclass of RPOSAT is declared wrong or right. Its docstring's first line says what it changes."""

from collections.abc import Callable
from typing import TypeVar

from rposat.papers.rpo_sat.agents.plain import RPOSAT
from rposat.plugin.mutants import Mutant, Variant

Subclass = TypeVar("Subclass", bound=type[RPOSAT])


DECLARED: list[Mutant | Variant] = []


def mutant(
    name: str, line: int, claim: str, *, spreads_to: tuple[str, ...] = ()
) -> Callable[[Subclass], Subclass]:
    return _declaring(lambda agent: Mutant(name, agent, (claim,), line, spreads_to=spreads_to))


def indirect_mutant(name: str, line: int, *shows_in: str) -> Callable[[Subclass], Subclass]:
    return _declaring(lambda agent: Mutant(name, agent, shows_in, line, indirect=True))


def variant(name: str, **settings: bool) -> Callable[[Subclass], Subclass]:
    return _declaring(lambda agent: Variant(name, agent, options=settings))


def _declaring(record: Callable[[type[RPOSAT]], Mutant | Variant]) -> Callable[[Subclass], Subclass]:
    def declare(agent: Subclass) -> Subclass:
        DECLARED.append(record(agent))
        return agent  # still a class, so that --agent module:Class repeats any of its runs

    return declare
