"""The table of statements and the errata: our reading of the paper, and the evidence that each points to."""

import re
import tomllib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, Literal

from rposat.claims.catalogue import CLAIMS
from rposat.errors import unknown
from rposat.schema import Record

Derivation = Literal["follows", "typo", "gap"]
HERE = Path(__file__).parent

# What kind of thing a statement says decides which witnesses can refute it.
REFUTED_BY = {
    "definition": (),  # it asserts nothing
    "always": ("run",),  # an identity or bound on every run
    "step": ("run", "snapshot"),  # an implication about one step, whatever came before
    "likely": ("run",),  # it holds on every run inside the good event
    "probability": (),  # it bounds a chance, which one run cannot contradict
    "order": ("asymptotic",),  # it has an Õ
}


class Statement(Record):
    """
    given      its premises
    rests_on   the statements that the printed argument for it uses
    code       for a definition, what implements it
    proofs     symbolic proofs that together establish all of it
    claims     run-time claims that test it; for an Õ, the same bound with its constants made explicit
    witnesses  files in witnesses/ that refute it
    related    proofs and claims about a part of it or a consequence. They do not enter its verdict
    """

    id: str
    says: str
    nature: Literal["definition", "always", "step", "likely", "probability", "order"]
    given: str = ""
    rests_on: tuple[str, ...] = ()
    code: str = ""
    proofs: tuple[str, ...] = ()
    claims: tuple[str, ...] = ()
    witnesses: tuple[str, ...] = ()
    related: tuple[str, ...] = ()

    @property
    def title(self) -> str:
        """As the paper names it: (34), Lemma B.4."""
        kind, _, number = self.id.partition("-")
        return f"({number})" if kind == "eq" else f"{kind.capitalize()} {number}"

    @property
    def errata(self) -> list["Erratum"]:
        return [erratum for erratum in ERRATA.values() if self.id in erratum.statements]

    @property
    def derivation(self) -> Derivation:
        """Our reading of its own printed argument: that of its worst erratum."""
        readings = {erratum.derivation for erratum in self.errata}
        return "gap" if "gap" in readings else "typo" if readings else "follows"

    @property
    def rests_on_gaps(self) -> tuple[str, ...]:
        """The statements with a gap that it depends on, directly or not."""
        below = foundations(self.id)
        return tuple(id for id, other in STATEMENTS.items() if id in below and other.derivation == "gap")

    def evidence(self) -> Iterator[str]:
        """The id of every proof and claim that it or its errata name."""
        yield from (*self.proofs, *self.claims, *self.related)
        for erratum in self.errata:
            yield from (*erratum.shown_by, *erratum.repaired_by)


class Erratum(Record):
    """
    kind         false: a witness or an exact computation contradicts it; gap: it does not follow; typo
    derivation   what it does to the argument of its `statements`: a false line may be a harmless slip
    shown_by     the proofs and claims that fail, with `witnesses`
    repaired_by  the proofs and claims that check the repair
    """

    id: str
    where: str
    kind: Literal["false", "gap", "typo"]
    derivation: Derivation
    statements: tuple[str, ...]
    finding: str
    shown_by: tuple[str, ...]
    witnesses: tuple[str, ...] = ()
    repair: str
    repaired_by: tuple[str, ...]


def _table(name: str) -> dict[str, Any]:
    return tomllib.loads((HERE / name).read_text("utf-8"))


STATEMENTS = {id: Statement(id=id, **row) for id, row in _table("statements.toml").items()}
ERRATA = {
    id: Erratum(id=id, **{"derivation": "typo" if row["kind"] == "typo" else "gap"} | row)
    for id, row in _table("errata.toml").items()
}
WITNESSES = {path.stem: path for path in sorted((HERE / "witnesses").glob("*.json"))}


@cache
def foundations(id: str) -> frozenset[str]:
    """Every statement that this one rests on, directly or not."""
    direct = STATEMENTS[id].rests_on
    return frozenset(direct).union(*map(foundations, direct))


def find_id(name: str) -> str:
    """The id of a statement or claim, however a reader of the paper would type it: (34), Lemma B.4, B.4."""
    known = {id.casefold(): id for id in (*STATEMENTS, *CLAIMS)}
    typed = re.sub(r"[\s_]+", "-", name.strip().casefold()).strip("()")
    for prefix in ("", "eq-", "lemma-", "theorem-", "definition-"):
        if prefix + typed in known:
            return known[prefix + typed]
    raise unknown("statement or claim", name, known.values())
