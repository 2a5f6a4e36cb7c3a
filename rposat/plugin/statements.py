"""A paper's statements and errata: a reading of the paper, and the evidence that each points to."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, get_args

from rposat.claims.specs import ids_of
from rposat.errors import InputError, unknown

Derivation = Literal["follows", "typo", "gap"]
Nature = Literal["definition", "always", "step", "likely", "probability", "order"]
Kind = Literal["false", "gap", "typo"]
# In a TOML table, one id may stand for a list of one.
Ids = Sequence[str] | str

# What kind of thing a statement says decides which witnesses can refute it.
REFUTED_BY = {
    "definition": (),  # it asserts nothing
    "always": ("run",),  # an identity or bound on every run
    "step": ("run", "snapshot"),  # an implication about one step, whatever came before
    "likely": ("run",),  # it holds on every run inside the good event
    "probability": (),  # it bounds a chance, which one run cannot contradict
    "order": ("asymptotic",),  # it has an Õ
}


@dataclass(frozen=True)
class Statement:
    """A numbered statement. Its verdict is computed from the evidence that it names, by id or as objects.

    id              such as lemma-4.3, or eq-12 for (12)
    nature          what it asserts: see REFUTED_BY
    latex           its formula, a line at a time, without $
    given           its premises, in words
    rests_on        the statements that the printed argument for it uses
    claims          run-time claims that test it; for an Õ, the same bound with its constants made explicit
    proofs          symbolic proofs that together establish all of it
    witnesses       the paper's witness files that refute it
    related         proofs and claims about a part of it or a consequence. They do not enter its verdict
    code            for a definition, what implements it
    implemented_if  for a definition, the claims that an agent meets if it implements it
    title           as the paper names it. By default from the id: (12), Lemma 4.3

    >>> Statement("lemma-2", "Q is optimistic.", "likely", rests_on="lemma-1", claims="optimism").title
    'Lemma 2'
    """

    __pydantic_config__: ClassVar = {"extra": "forbid"}

    id: str
    says: str
    nature: Nature = "always"
    latex: Ids = ()
    given: str = ""
    rests_on: Ids = ()
    code: str = ""
    proofs: Ids = ()
    claims: Ids = ()
    witnesses: Ids = ()
    related: Ids = ()
    implemented_if: Ids = ()
    title: str = ""

    def __post_init__(self) -> None:
        _settle(self, "latex", "rests_on", "proofs", "claims", "witnesses", "related", "implemented_if")
        kind, _, number = str(self.id).partition("-")
        usual = f"({number})" if kind == "eq" else f"{kind.capitalize()} {number}".rstrip()
        object.__setattr__(self, "title", self.title or usual)
        if not isinstance(self.id, str):
            raise InputError(f"A statement's id is text, such as lemma-1, not {self.id!r:.60}.")
        if str(self.nature) not in REFUTED_BY:
            raise InputError(f"In the statement {self.id}: {unknown('nature', str(self.nature), REFUTED_BY)}")
        if self.nature == "definition" and (self.claims or self.proofs or self.witnesses):
            raise InputError(
                f"{self.id} is a definition, which asserts nothing. Name its claims in implemented_if."
            )


@dataclass(frozen=True, kw_only=True)
class Erratum:
    """What does not stand as printed, and what mends it. List the most important first.

    kind         false: a witness or an exact computation contradicts it; gap: it does not follow; typo
    derivation   what it does to the argument of its `statements`. By default a gap, unless it is a typo
    cause        in a sentence, why its `statements` are refuted. The audit groups them under each such
                 sentence, so errata with one cause repeat it word for word
    shown_by     the proofs and claims that fail, with `witnesses`
    repair       its first sentence says what to change, and may appear in the audit's conclusion
    repaired_by  the proofs and claims that check the repair
    """

    __pydantic_config__: ClassVar = {"extra": "forbid"}

    id: str
    where: str
    kind: Kind
    derivation: Derivation | None = None
    statements: Ids
    cause: str = ""
    finding: str
    shown_by: Ids = ()
    witnesses: Ids = ()
    repair: str
    repaired_by: Ids = ()

    def __post_init__(self) -> None:
        _settle(self, "statements", "shown_by", "witnesses", "repaired_by")
        if self.kind not in get_args(Kind):
            raise InputError(f"In the erratum {self.id}: {unknown('kind', str(self.kind), get_args(Kind))}")
        object.__setattr__(self, "derivation", self.derivation or ("typo" if self.kind == "typo" else "gap"))


@dataclass(frozen=True)
class Cause:
    """Why some statements are refuted, and the errata that say so."""

    says: str
    statements: tuple[str, ...]
    errata: tuple[str, ...]


def _settle(record: Any, *names: str) -> None:
    for name in names:
        object.__setattr__(record, name, ids_of(getattr(record, name)))
