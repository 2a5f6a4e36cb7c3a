"""The base of every result: a record with a verdict, which is written as strict JSON and read back."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, fields, is_dataclass
from functools import cache
from importlib import metadata
from math import isfinite
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import BeforeValidator, GetPydanticSchema, ValidationInfo, WrapValidator

from rposat.files import check_format, located
from rposat.plugin.load import AnyPaper, stored_paper
from rposat.plugin.paper import Paper
from rposat.schema import validated
from rposat.stored import Stored, stored, stored_properties
from rposat.trace import Settings

FORMAT = 1


class Document(Stored):
    """What a command finds. Each subclass is a frozen pydantic dataclass, and `document` names its kind.

    `verdict` sums it up in words, and `exit_code` is what the command exits with. Both are stored.
    """

    document: ClassVar[str]

    if TYPE_CHECKING:  # A subclass has them as fields, or as `stored` properties.

        @property
        def verdict(self) -> str: ...

        @property
        def exit_code(self) -> int: ...

    @stored
    def versions(self) -> dict[str, str]:
        return versions(_mdp_names(self))

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.verdict}>"

    def to_json(self) -> dict[str, Any]:
        """Return what --json prints."""
        return plain(self._members())

    def to_write(self) -> dict[str, Any]:
        """Return `to_json`, though a large part may stay a record that `plain` converts as it is written."""
        return self.to_json()

    def _members(self) -> dict[str, Any]:
        judged = {"exit_code": self.exit_code, "verdict": self.verdict}
        return {"format": FORMAT, "document": self.document} | judged | _written(self)

    @classmethod
    def from_json(cls, members: Mapping[str, Any], *, where: str = "results", paper: AnyPaper = None) -> Self:
        """Read what `to_json` of this or an earlier release gave. `paper` is for one that is not installed.

        Any damage is an InputError that opens with `where`.
        """
        with located(where):
            check_format(members.get("format"), FORMAT)
        return validated(cls, dict(members), where=where, context=paper)

    @classmethod
    def _upgraded(cls, members: dict[str, Any]) -> dict[str, Any]:
        return {"versions": {}} | members


@dataclass(frozen=True)
class StoredSettings(Settings):
    """Settings as they are read back. `own` has those that the paper adds to every paper's."""

    own: Mapping[str, Any] = field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        members = super().to_json()
        own = members.pop("own")
        return members | own


def _read_settings(given: Any, read: Callable[[Any], Settings]) -> Settings:
    if not isinstance(given, dict):
        return read(given)
    common = {one.name: given[one.name] for one in fields(Settings) if one.name in given}
    own = {name: value for name, value in given.items() if name not in common}
    return StoredSettings(**asdict(read(common)), own=own)


def _read_paper(given: Any, info: ValidationInfo) -> Paper:
    return given if isinstance(given, Paper) else stored_paper(str(given), info.context)


# This marks a field that pydantic leaves as it is given.
UNCHECKED = GetPydanticSchema(lambda _, schema_of: schema_of(Any))
# The types of a field that holds the settings of any paper, and of one whose JSON is the id of a paper.
AnySettings = Annotated[Settings, WrapValidator(_read_settings)]
NamedPaper = Annotated[Paper, UNCHECKED, BeforeValidator(_read_paper)]


def plain(value: Any) -> Any:
    """Return `value` as strict JSON: a record becomes an object, and a number that is not finite is null."""
    if hasattr(value, "to_json"):
        return value.to_json()
    if isinstance(value, Paper):
        return value.id
    if is_dataclass(value):
        value = _written(value)
    if isinstance(value, Mapping):
        return {key: plain(member) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [plain(member) for member in value]
    return None if isinstance(value, float) and not isfinite(value) else value


def _fields(record: Any) -> dict[str, Any]:
    left_out = getattr(record, "unwritten", ())
    return {one.name: getattr(record, one.name) for one in fields(record) if one.name not in left_out}


def _written(record: Any) -> dict[str, Any]:
    """Return the fields and the `stored` properties that a record's JSON holds."""
    kind: type = type(record)
    return _fields(record) | {name: getattr(record, name) for name in stored_properties(kind)}


def document(kind: str, /, **members: Any) -> dict[str, Any]:
    """Return the JSON of what a command prints that is no result, and so has no verdict."""
    return {"format": FORMAT, "document": kind, **plain(members), "versions": versions(_mdp_names(members))}


def versions(mdp_names: Iterable[str] = ()) -> dict[str, str]:
    """Return the versions that a result on these MDPs depends on. NumPy's decides what a seed draws."""
    found = {"rposat": _installed("rposat"), "numpy": np.__version__}
    if any(name.startswith("gym:") for name in mdp_names):
        found["gymnasium"] = _installed("gymnasium")
    return found


@cache
def _installed(distribution: str) -> str:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:  # as in a checkout that is only on the path
        return "unknown"


def _mdp_names(value: Any) -> Iterator[str]:
    """Yield the name of the MDP of a result, or those of the runs and cases inside it."""
    if isinstance(value, Stored):
        value = _fields(value)
    if isinstance(name := value.get("mdp") if isinstance(value, dict) else getattr(value, "mdp", None), str):
        yield name
    elif isinstance(value, dict | list | tuple):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _mdp_names(member)
