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
    """A numbered statement of a paper. The audit computes its verdict from the evidence that it names.

    Claims, proofs and other statements may be given by id or as objects.

    id              such as lemma-4.3, or eq-12 for equation (12)
    says            what it states, in a sentence
    nature          the kind of assertion, which decides what can refute it: "definition", "always" (on every
                    run), "step" (of one step, whatever came before), "likely" (on every run with no failure
                    event), "probability" (an event is rare) or "order" (a bound with an Õ)
    latex           its formula, a line at a time, without $
    given           its premises, in words
    rests_on        the statements that the paper's argument for it uses
    code            for a definition, the code that implements it
    proofs          symbolic proofs that together establish all of it
    claims          run-time claims that test it; for an Õ, the same bound with its constants made explicit
    witnesses       the names of the paper's witness files that refute it
    related         proofs and claims about a part of it or a consequence. They do not enter its verdict
    implemented_if  for a definition, the claims that an agent meets if it implements it
    title           what the paper calls it. By default it is made from the id: (12), Lemma 4.3

    >>> import rposat
    >>> rposat.Statement("lemma-2", "Q is optimistic.", "likely", rests_on="lemma-1", claims="optimism").title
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
    """An error in a paper, with its evidence and its repair. A paper lists its most important errata first.

    id           a short name for the erratum
    where        the place in the paper, in words
    kind         "false" if a witness or an exact computation contradicts the text, "gap" if a step does not
                 follow, or "typo"
    derivation   how it leaves the argument for its `statements`: "follows", "typo" or "gap". By default
                 "gap", unless its kind is "typo"
    statements   the statements that it affects
    cause        in a sentence, why its `statements` are refuted. The audit groups them under each such
                 sentence, so errata with one cause repeat it word for word
    finding      says what is wrong
    shown_by     the proofs and claims whose failure shows the error
    witnesses    the names of the witness files that show it
    repair       its first sentence says what to change, and may appear in the audit's conclusion
    repaired_by  the proofs and claims that check the repair

    >>> import rposat
    >>> rposat.Erratum(
    ...     id="lost-root", where="Lemma 2", kind="false", statements="lemma-2",
    ...     finding="The bound has 1/n for 1/√n.", repair="Restore the square root.",
    ... ).derivation
    'gap'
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
