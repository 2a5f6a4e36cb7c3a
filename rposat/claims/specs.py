"""Specs: the claims that an agent owes, and those that must be exercised for its run to pass."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from rposat.errors import InputError


@dataclass(frozen=True)
class Spec:
    """What an agent owes, by the ids of claims. Without `owes` it is a departure from the default spec.

    Departures combine, as in `--spec custom-bonus,custom-step`.

    owes         all that it owes
    waives       what it does not owe: a line of the algorithm, and every claim whose derivation uses it
    adds         what it owes besides
    requires     what a run must exercise. By default all that it owes of the paper's own claims
    if_possible  what a run must exercise too, unless it could not have
    agents       the paper's agents that owe it by default
    lenient      the agent need not clip its values, nor report a bonus or a reference

    >>> Spec("my-bonus", waives="bonus-formula").waives
    ('bonus-formula',)
    """

    name: str
    owes: Sequence[str] | None = None
    waives: Sequence[str] = ()
    adds: Sequence[str] = ()
    requires: Sequence[str] | None = None
    if_possible: Sequence[str] = ()
    agents: Sequence[str] = ()
    lenient: bool = False

    def __post_init__(self) -> None:
        for field in fields(self)[1:-1]:
            if (value := getattr(self, field.name)) is not None:
                object.__setattr__(self, field.name, ids_of(value))


def ids_of(named: Any) -> tuple[str, ...]:
    """From an id or a thing with an id, or several of either."""
    several = isinstance(named, list | tuple | set | frozenset)
    ids = tuple(getattr(one, "id", one) for one in (named if several else [named]))
    for id in ids:
        if not isinstance(id, str):
            raise InputError(f"Expected an id, or a claim or statement that has one, not {id!r:.60}.")
    return ids


def departing(default: Spec, departures: Sequence[Spec]) -> Spec:
    """One spec that departs from `default` in all of these ways."""

    def gathered(field: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys(id for one in (default, *departures) for id in getattr(one, field) or ()))

    told = [one.requires for one in departures if one.requires is not None]
    return replace(
        default,
        name=",".join(one.name for one in departures),
        requires=[id for ids in told for id in ids] if told else default.requires,
        lenient=any(one.lenient for one in (default, *departures)),
        waives=gathered("waives"),
        adds=[id for id in gathered("adds") if id not in gathered("waives")],
        if_possible=gathered("if_possible"),
    )
