"""A paper's statements as a whole: what rests on what, and what a follow-up paper leaves standing."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from graphlib import CycleError, TopologicalSorter

from rposat.errors import InputError, unknown
from rposat.plugin.statements import Cause, Derivation, Erratum, Statement

_KINDS = ("", "eq-", "lemma-", "theorem-", "definition-", "proposition-", "corollary-")


@dataclass(frozen=True)
class Outline:
    """A paper's statements and errata. Three fields say what a follow-up paper does to those it inherits.

    inherited  the statements that it leaves as they were
    obsolete   maps each statement whose evidence no longer applies to the reason
    unsettled  maps each statement whose argument uses something that was replaced to the reason
    """

    statements: Mapping[str, Statement] = field(default_factory=dict)
    errata: Mapping[str, Erratum] = field(default_factory=dict)
    inherited: frozenset[str] = frozenset()
    obsolete: Mapping[str, str] = field(default_factory=dict)
    unsettled: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def foundations(self) -> dict[str, frozenset[str]]:
        """For each statement, every one that it rests on, directly or not."""
        direct = {id: one.rests_on for id, one in self.statements.items()}
        below: dict[str, frozenset[str]] = {}
        try:
            for id in TopologicalSorter(direct).static_order():
                below[id] = frozenset(direct[id]).union(*(below[other] for other in direct[id]))
        except CycleError as error:
            raise InputError(f"These statements rest on each other: {' → '.join(error.args[1])}.") from None
        return below

    def errata_of(self, id: str) -> list[Erratum]:
        return [erratum for erratum in self.errata.values() if id in erratum.statements]

    def derivation(self, id: str) -> Derivation:
        """Say whether the statement's argument follows, has a typo or has a gap, by its worst erratum."""
        readings = {erratum.derivation for erratum in self.errata_of(id)}
        return "gap" if "gap" in readings else "typo" if readings else "follows"

    def rests_on_gaps(self, id: str) -> tuple[str, ...]:
        """The statements with a gap that it depends on, directly or not."""
        return tuple(
            one for one in self.statements if one in self.foundations[id] and self.derivation(one) == "gap"
        )

    def causes(self, refuted: Collection[str]) -> list[Cause]:
        """Group the `refuted` statements by the causes that their errata give, in the errata's order.

        A statement may be under several causes, or under none.
        """
        by_cause: dict[str, list[Erratum]] = {}
        for erratum in self.errata.values():
            if erratum.cause and any(id in refuted for id in erratum.statements):
                by_cause.setdefault(erratum.cause, []).append(erratum)
        causes = []
        for says, errata in by_cause.items():
            named = {id for erratum in errata for id in erratum.statements}
            statements = tuple(id for id in self.statements if id in named and id in refuted)
            causes.append(Cause(says, statements, tuple(erratum.id for erratum in errata)))
        return causes

    def evidence(self, id: str) -> Iterator[str]:
        """The id of every proof and claim that it or its errata name."""
        statement = self.statements[id]
        yield from (*statement.proofs, *statement.claims, *statement.related)
        for erratum in self.errata_of(id):
            yield from (*erratum.shown_by, *erratum.repaired_by)

    def find(self, name: str, claims: Collection[str]) -> str:
        """The id of a statement or claim, however a reader would type it: (34), Lemma 4.3, 4.3."""
        known = {id.casefold(): id for id in (*self.statements, *claims)}
        if name in known.values():
            return name
        typed = re.sub(r"[\s_]+", "-", name.strip().casefold()).strip("()")
        for kind in _KINDS:
            if kind + typed in known:
                return known[kind + typed]
        raise unknown("statement or claim", name, known.values())

    def extended(
        self, statements: Mapping[str, Statement], errata: Mapping[str, Erratum], lost: Mapping[str, str]
    ) -> "Outline":
        """The outline of a follow-up paper. `lost` says why a claim or proof no longer means what it did."""
        kept = {id: one for id, one in self.statements.items() if id not in statements}
        obsolete = {id: reason for id, reason in self.obsolete.items() if id in kept}
        for id, one in kept.items():
            if reasons := [
                lost[name] for name in (*one.implemented_if, *one.claims, *one.proofs) if name in lost
            ]:
                obsolete[id] = reasons[0]
        changed = {id: "is replaced" for id in self.statements if id in statements}
        changed |= dict.fromkeys(obsolete, "no longer applies")
        unsettled = {id: reason for id, reason in self.unsettled.items() if id in kept}
        for id in kept:
            if below := [other for other in changed if other in self.foundations[id]]:
                # The highest of them is the one that a reader of its proof would meet first.
                other = max(below, key=lambda other: (other in statements, len(self.foundations[other])))
                unsettled[id] = f"It rests on {self.statements[other].title}, which {changed[other]}."
        still = {
            id: replace(one, statements=about)
            for id, one in self.errata.items()
            if (about := [name for name in one.statements if name in kept])
        }
        return Outline(
            {**self.statements, **statements}, {**still, **errata}, frozenset(kept), obsolete, unsettled
        )
