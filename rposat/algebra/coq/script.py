"""The lemmas of one file, and what is in scope while each is proved.

A proof is the text of a Coq term. One that is worth keeping becomes a lemma of its own, which takes the
indices and the hypotheses that it mentions. So Coq works in a small context, and proves nothing twice.
"""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from rposat.algebra.coq.terms import Name, Term
from rposat.algebra.coq.text import Printer

_PRIMED = re.compile(r"\w+'\w*")
_LONG = 60  # a function of an argument with more letters than this gets a name


def call(function: str, *arguments: object) -> str:
    return f"({' '.join(map(str, [function, *arguments]))})" if arguments else function


class Known(NamedTuple):
    """A claim that `lemma` proves, once it has its `arguments`.

    Each of those is a text, or an index that may take any value, or such an index with its last value.
    """

    claim: Term
    lemma: str
    arguments: tuple[str | Name | tuple[Name, Term | None], ...] = ()


@dataclass(frozen=True)
class Scope:
    """Every index with its last value, if it has one. A case, with its `hypotheses`, fixes those `held`."""

    ranges: Mapping[Name, Term | None]
    held: frozenset[Name] = frozenset()
    hypotheses: Mapping[str, str] = field(default_factory=dict)
    facts: Mapping[Term, Known] = field(default_factory=dict)


class Script(Printer):
    """Collects definitions and lemmas. Their names have a prime in the middle, as no other name does."""

    def __init__(self, ranges: Mapping[Name, Term | None]) -> None:
        super().__init__()
        self.scope = Scope(ranges)
        self._sentences: dict[str, str] = {}
        self._texts: dict[Term, tuple[str, int]] = {}
        self._hypotheses: dict[Hashable, str] = {}
        self._lemmas: dict[Hashable, list[tuple[str, set[str]]]] = {}

    def written(self, term: Term) -> tuple[str, int]:
        if term not in self._texts:
            text, level = super().written(term)
            if len(text) > _LONG and term.kind.isalpha():
                indices = [
                    self.name(one) for one in (*self.scope.ranges, *self._places()) if one in term.free
                ]
                name = f"t'{len(self._sentences)}"
                binders = "".join(f" ({one} : Z)" for one in indices)
                self._sentences[name] = f"Local Definition {name}{binders} := {text}."
                text, level = call(name, *indices), 0
            self._texts[term] = text, level
        return self._texts[term]

    def _places(self) -> list[Name]:
        """Return the variables that the exporter itself binds, such as those of `places`."""
        return sorted(one for one in self.names if one.tag < 0)

    def range_of(self, index: Name) -> str:
        """Name the hypothesis that the index is in its present range."""
        return self.hypothesis((index, self.scope.ranges[index]))

    def hypothesis(self, about: Hashable) -> str:
        return self._hypotheses.setdefault(about, f"c'{len(self._hypotheses)}")

    @contextmanager
    def changed(self, **changes: Any) -> Iterator[None]:
        outer, self.scope = self.scope, replace(self.scope, **changes)
        try:
            yield
        finally:
            self.scope = outer

    def learn(self, known: Known) -> None:
        """Add a fact to the scope. If it is there already, it may hold at more values, and stays."""
        if known.claim not in self.scope.facts:
            self.scope = replace(self.scope, facts={**self.scope.facts, known.claim: known})

    def for_all(self, ranges: Mapping[Name, Term | None], prove: Callable[[], str | None]) -> Any:
        """Prove something at every value of these indices. Return None if `prove` does."""
        with self.changed(ranges={**self.scope.ranges, **ranges}):
            binders = [f"({self.name(index)} : Z)" for index in ranges]
            binders += [f"({self.range_of(one)} : {self.within(one, last)})" for one, last in ranges.items()]
            proof = prove()
        return f"(fun {' '.join(binders)} => {proof})" if proof and ranges else proof

    def lemma(self, claim: str, proof: str) -> tuple[str, list[str]]:
        """Make a lemma of the proof. Return its name, and the indices and hypotheses that it takes."""
        scope, used = self.scope, {*_PRIMED.findall(f"{claim} {proof}")}
        given = {self.range_of(index): self.within(index, last) for index, last in scope.ranges.items()}
        given = {name: text for name, text in {**given, **scope.hypotheses}.items() if name in used}
        used.update(_PRIMED.findall(" ".join(given.values())))
        used -= {self.name(one) for one in self._places()} - {*_PRIMED.findall(claim)}
        binders = {
            name: "Z" for name in map(self.name, [*scope.ranges, *self._places()]) if name in used
        } | given
        if binders:
            typed = " ".join(f"({name} : {kind})" for name, kind in binders.items())
            claim, proof = f"forall {typed}, {claim}", f"fun {typed} => {proof}"
        name = f"l'{len(self._sentences)}"
        self._sentences[name] = f"Local Lemma {name} : {claim}.\nProof. exact_no_check ({proof}). Qed."
        return name, [*binders]

    def once(self, claim: Term, prove: Callable[[], str | None], way: Hashable = None) -> Any:
        """Prove the claim in a lemma, unless one that was proved in the same `way` serves here."""
        found = self._lemmas.setdefault((claim, way), [])
        here = {*map(self.range_of, self.scope.ranges), *self.scope.hypotheses}
        for earlier, needs in found:
            if needs <= here:
                return earlier
        if (proof := prove()) is None:
            return None
        name, binders = self.lemma(self.real(claim, 99), proof)
        found.append((call(name, *binders), here & {*binders}))
        return found[-1][0]

    def known(self, claim: Term, proof: str) -> Known:
        """Make a lemma of a fact, which holds at every value of each index that no case has fixed."""
        free = {index: last for index, last in self.scope.ranges.items() if index not in self.scope.held}
        meanings: dict[str, Any] = {self.name(index): index for index in free}
        meanings |= {self.range_of(index): (index, last) for index, last in free.items()}
        name, binders = self.lemma(self.real(claim, 99), proof)
        return Known(claim, name, tuple(meanings.get(one, one) for one in binders))

    def needed_by(self, proofs: Iterable[str]) -> list[str]:
        """Return the definitions and lemmas that these proofs rest on, in order."""
        used, kept = {name for proof in proofs for name in _PRIMED.findall(proof)}, []
        for name, sentence in reversed(self._sentences.items()):
            if name in used:
                used.update(_PRIMED.findall(sentence))
                kept.append(sentence)
        return kept[::-1]
