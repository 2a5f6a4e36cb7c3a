"""Versions of a paper's agent that are declared wrong, or right."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from rposat.claims.specs import ids_of


@dataclass(frozen=True)
class Mutant:
    """An agent that is wrong in one way, which `rposat mutants` must catch.

    agent       a class, or a CompiledAgent
    claims      those that should catch it first
    line        the line of the algorithm that is wrong
    change      what is wrong. By default the first line of the class's docstring
    indirect    no claim checks its line, so the fault shows in the lines that depend on it
    spreads_to  for a NaN, which equals nothing: the lines that read it, and fail in the same episode
    options     arguments of `rposat.run`, such as its spec

    >>> Mutant("no-bonus", object, "optimism", change="The bonus is 0.").claims
    ('optimism',)
    """

    name: str
    agent: Any
    claims: Sequence[str]
    line: int = 0
    change: str = ""
    indirect: bool = False
    spreads_to: tuple[str, ...] = ()
    options: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        object.__setattr__(self, "claims", ids_of(self.claims))


@dataclass(frozen=True)
class Variant:
    """Another way to write the agent correctly, to which no claim may object. Its fields are a Mutant's."""

    name: str
    agent: Any
    change: str = ""
    options: Mapping[str, Any] = field(default_factory=dict)
