"""Versions of a paper's agent that are declared wrong, or right."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from rposat.claims.specs import ids_of


@dataclass(frozen=True)
class Mutant:
    """An agent that is wrong in one way, which `rposat mutants` must catch. List it in a paper's `mutants`.

    name        what results and `--agent` call it
    agent       a class, or a CompiledAgent
    claims      the claims that should be the first to fail, as ids or as claims
    line        the line of the algorithm that is wrong
    change      says what is wrong. By default the first line of the class's docstring
    indirect    no claim checks the wrong line itself, so the fault shows in the lines that depend on it
    spreads_to  the claims of other lines that may fail in the same episode, as when they read a NaN
    options     arguments of `rposat.run` for its runs, such as its spec

    >>> import rposat
    >>> class NoBonus(rposat.RPOSAT):
    ...     def compute_bonus(self, h):
    ...         return 0 * super().compute_bonus(h)
    >>> rposat.Mutant("no-bonus", NoBonus, "bonus-formula", line=8, change="The bonus is 0.").claims
    ('bonus-formula',)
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
    """Another correct way to write the agent, which no claim may fail. List it in a paper's `mutants`.

    name     what results and `--agent` call it
    agent    a class, or a CompiledAgent
    change   says what differs. By default the first line of the class's docstring
    options  arguments of `rposat.run` for its runs

    >>> import rposat
    >>> rposat.Variant("counts-late", rposat.RPOSAT, "It counts last.", {"lagged": True}).options
    {'lagged': True}
    """

    name: str
    agent: Any
    change: str = ""
    options: Mapping[str, Any] = field(default_factory=dict)
