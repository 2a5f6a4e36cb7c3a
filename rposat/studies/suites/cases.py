"""A case as a TOML file declares it, for the gate and for sweeps. Its paths are relative to that file."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import fields
from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator, model_validator

from rposat.claims.specs import SPECS
from rposat.errors import InputError, unknown
from rposat.generate.snapshots import COUNTS, LAST_EPISODE, POLICIES, REFERENCES
from rposat.schema import Record
from rposat.trace import Settings, as_seed, whole_number

MOST_SEEDS = 100_000
SETTINGS = tuple(field.name for field in fields(Settings)[1:])


class Table(Record):
    """Keys may be spelt as their flags are (bonus-scale), and in the singular or the plural."""

    other_names: ClassVar[Mapping[str, str]] = {}

    @model_validator(mode="before")
    @classmethod
    def _respelt(cls, table: Any) -> Any:
        return cls.with_own_keys(table) if isinstance(table, dict) else table

    @classmethod
    def own_key(cls, key: str) -> str | None:
        word = key.strip().casefold().replace("-", "_").replace(" ", "_")
        forms = (cls.other_names.get(word, word), word.removesuffix("s"), f"{word}s")
        return next((form for form in forms if form in cls.model_fields), None)

    @classmethod
    def with_own_keys(cls, table: Mapping[str, Any]) -> dict[str, Any]:
        respelt: dict[str, Any] = {}
        for key, value in table.items():
            if (own := cls.own_key(key)) is None:
                raise unknown("key", key, cls.model_fields)
            if own in respelt:
                raise InputError(f"{own} is given twice, once as {key!r}.")
            respelt[own] = _listed_seeds(key, value) if own == "seeds" else value
        return respelt


def _listed_seeds(key: str, value: Any) -> list[Any]:
    if key.casefold() == "seeds" and re.fullmatch(r"[2-9]|[1-9]\d{1,18}", str(value)):
        raise InputError(
            f"seeds = {value} could be a count or a seed. "
            f'Write seeds = "0..{int(value) - 1}" for that many, or seed = {value} for that one.'
        )
    return value if isinstance(value, list) else [value]


def _whole(name: str, most: int = 2 * LAST_EPISODE) -> BeforeValidator:
    def read(value: Any) -> int:
        grouped = isinstance(value, str) and re.fullmatch(r"\d{1,3}([, ]\d{3})+", value.strip())
        return whole_number(name, re.sub("[, ]", "", value) if grouped else value, most=most)

    return BeforeValidator(read)


def _one_of(kind: str, known: tuple[str, ...]) -> BeforeValidator:
    def read(value: Any) -> str:
        if (name := str(value).strip().casefold()) not in known:
            raise unknown(kind, str(value), known)
        return name

    return BeforeValidator(read)


def _not_a_flag(value: Any) -> Any:
    if isinstance(value, bool):
        raise InputError(f"Expected a number, not {str(value).lower()}.")
    return value


def _text(value: Any) -> str:
    if not isinstance(value, str) or not value.strip() or "\0" in value:
        raise InputError(f"Expected a name or a path in quotes, not {value!r:.60}.")
    return value.strip().replace("\\", "/")  # so that a suite written on Windows runs anywhere


def _names(value: Any) -> tuple[str, ...]:
    entries = value if isinstance(value, list | tuple) else [value]
    return tuple(_text(name) for entry in entries for name in _text(entry).split(","))


def _seeds(entries: list[Any]) -> tuple[int, ...]:
    seeds: list[int] = []
    for entry in entries:
        first, dots, last = str(entry).partition("..")
        low, high = (whole_number("A seed", end, least=0) for end in (first, last if dots else first))
        if not 0 <= high - low < MOST_SEEDS - len(seeds):
            raise InputError(f"A range of seeds goes upward, and there are at most {MOST_SEEDS:,} in all.")
        seeds += range(low, high + 1)
    if not seeds:
        raise InputError("There must be at least one seed.")
    for seed, count in Counter(seeds).most_common(1):
        if count > 1:
            raise InputError(f"The seed {seed} is listed {count} times.")
    return tuple(sorted(seeds))


def _start(value: Any) -> Any:
    if isinstance(value, bool) or not isinstance(value, int | str):
        raise InputError(f"The start is a state's label, not {value!r:.60}.")
    return value


Number = Annotated[float, BeforeValidator(_not_a_flag)]
Text = Annotated[str, BeforeValidator(_text)]
Names = Annotated[tuple[str, ...], BeforeValidator(_names)]


class Recipe(Table):
    """The arguments of `rposat snapshot`."""

    episode: Annotated[int | None, _whole("episode", LAST_EPISODE)] = None
    counts: Annotated[str, _one_of("counts", COUNTS)] = "drawn"
    references: Annotated[str, _one_of("references", REFERENCES)] = "premise"
    policy: Annotated[str, _one_of("policy", POLICIES)] = "uniform"
    seed: Annotated[int, BeforeValidator(as_seed)] = 0


def _recipe(value: Any) -> Any:
    """true takes every default, and a number is the episode."""
    if isinstance(value, bool):
        return {} if value else None
    return value if isinstance(value, dict) else {"episode": value}


class Case(Table):
    """A run for each seed, or one trace. A setting left out is the default, or the trace's own."""

    other_names: ClassVar[Mapping[str, str]] = {"from": "snapshot"}

    mdp: Text | None = None
    horizon: Annotated[int | None, _whole("horizon")] = None
    start: Annotated[int | str | None, BeforeValidator(_start)] = None
    agent: Text = "rpo-sat"
    rewards: bool = False
    trace: Text | None = None
    snapshot: Annotated[Recipe | None, BeforeValidator(_recipe)] = None
    snapshot_file: Text | None = None
    episodes: Annotated[int | None, _whole("episodes")] = None
    stop_after: Annotated[int | None, _whole("stop_after")] = None
    seeds: Annotated[tuple[int, ...], BeforeValidator(_seeds)] = (0,)
    delta: Number | None = None
    bonus_scale: Number | None = None
    lagged: bool | None = None
    half_step: bool | None = None
    spec: Annotated[str | None, _one_of("spec", tuple(SPECS))] = None
    claims: Names | None = None
    extra_claims: Names = ()
    require: Names | None = None

    @classmethod
    def with_own_keys(cls, table: Mapping[str, Any]) -> dict[str, Any]:
        respelt = super().with_own_keys(table)
        given = respelt.get("snapshot")
        if isinstance(given, str) and not re.fullmatch(r"[\d\s.,_eE+-]+", given):
            respelt["snapshot_file"] = respelt.pop("snapshot")
        return respelt

    @model_validator(mode="after")
    def _consistent(self) -> "Case":
        Settings(1, **self.settings)
        if self.snapshot and self.snapshot_file:
            raise InputError("A snapshot comes from a file or from its arguments, not both.")
        if self.trace and (played := self.model_fields_set & {"agent", "rewards", "seeds"}):
            raise InputError(f"A trace was played already, so it takes no {' or '.join(sorted(played))}.")
        if self.mdp is None and self.trace is None:
            raise InputError('The MDP is missing. Add one, such as mdp = "river-swim:states=3,horizon=3".')
        if self.mdp is None and (self.horizon or self.start is not None or self.snapshot):
            raise InputError("horizon, start and a snapshot's arguments describe the MDP, so they need mdp.")
        return self

    @property
    def settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in SETTINGS if getattr(self, name) is not None}

    def declared(self) -> dict[str, Any]:
        """Its keys that differ from their defaults, in one spelling, as JSON."""
        return self.model_dump(mode="json", exclude_defaults=True)
