"""Write names, comments, terms and statements in Coq's syntax. No text of a user's is written as it is."""

import re
import unicodedata
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from textwrap import fill
from typing import Any

from rposat.algebra.coq.terms import (
    TOTALS,
    Name,
    Term,
    Unexportable,
    base_and_exponent,
    claim_of,
    entry,
    name_of,
    term_of,
)
from rposat.algebra.kernel.terms import Theorem

_KEYWORDS = """Axiom CoFixpoint Definition Fixpoint Hypothesis Parameter Prop SProp Set Theorem Type Variable
    as at by cofix else end exists exists2 fix for forall fun if in let match mod return then using where
    with IF Eval Inline lazymatch multimatch""".split()  # noqa: SIM905
_LEVELS = {"->": 99, "<=": 70, "<": 70, "=": 70, "+": 50, "*": 40, "-": 35, "/": 35, "^": 30}
_ON_WHOLES = {"-": "Z.opp", "Rabs": "Z.abs", "Rmax": "Z.max", "Rmin": "Z.min"}
_APPLIED, _ARGUMENT = 10, 9


class Identifiers:
    """Gives each thing an identifier of its own, made of ASCII letters, digits and underscores."""

    def __init__(self, *, any_case: bool = False) -> None:
        self._given: dict[Hashable, str] = {}
        self._fold = str.lower if any_case else str
        self._taken = {*map(self._fold, _KEYWORDS)}

    def __iter__(self) -> Iterator[Any]:
        return iter([*self._given])

    def __call__(self, thing: Hashable, text: str) -> str:
        if thing not in self._given:
            letters = "".join(map(_spelled, unicodedata.normalize("NFKD", text)))
            stem = "_".join(re.findall("[A-Za-z0-9]+", letters))[:80]
            name = stem = stem if stem[:1].isalpha() else f"x{stem}"
            copies = 1
            while self._fold(name) in self._taken:
                copies += 1
                name = f"{stem}_{copies}"
            self._given[thing] = name
            self._taken.add(self._fold(name))
        return self._given[thing]


def _spelled(character: str) -> str:
    words = unicodedata.name(character, "").split()
    return f" {words[-1].lower()} " if words[:1] == ["GREEK"] else " star " if character == "*" else character


def comment(text: str) -> str:
    """Write a comment. Coq reads brackets with stars, and quotation marks, even inside one."""
    plain = "".join(one if one.isprintable() else " " for one in text).replace("*", "⋆").replace('"', "”")
    return fill(f"(** {plain} *)", 110, subsequent_indent="    ")


class Printer:
    """Writes the terms of one file. Each symbol ends in a prime, as no name from a library does."""

    def __init__(self, like: "Printer | None" = None) -> None:
        self.names: Identifiers = like.names if like else Identifiers()

    def name(self, name: Name) -> str:
        return f"{self.names(name, name.label)}'"

    def sign_of(self, name: Name) -> str:
        """Name the hypothesis that gives a symbol its sign."""
        return f"{self.name(name)}sign"

    def real(self, term: Term, level: int = _ARGUMENT) -> str:
        """Write a real number or a claim, in brackets unless it binds as tightly as Coq's `level` asks."""
        return _bracketed(*self.written(term), level)

    def whole(self, term: Term) -> str:
        """Write a whole number, as an argument."""
        text, level = self._whole(term)
        return text if level == 0 and term.free else f"({text})%Z"

    def written(self, term: Term) -> tuple[str, int]:
        """Return the text of a term, and Coq's level for it."""
        kind, parts, head = term.kind, term.parts, term.head
        if kind == "number":
            return str(head).replace("/", " / "), 40 if head.denominator > 1 else 35 if head < 0 else 0
        if kind == "whole" or (kind == "entry" and head.is_whole):
            return f"IZR {_bracketed(*self._whole(term), 0)}{'%Z' if kind == 'whole' else ''}", _APPLIED
        if kind == "entry":
            return self._entry(term)
        if kind == "base":
            return self.written(parts[0])
        if kind in TOTALS:
            return f"{kind} {self.whole(parts[0])} {self.function([head], parts[1])}", _APPLIED
        if kind not in _LEVELS:
            return " ".join([kind, *map(self.real, parts)]), _APPLIED
        level = _LEVELS[kind]
        if kind == "^":
            return f"{self.real(parts[0], _APPLIED)} ^ {head}", level
        if len(parts) == 1:
            return f"{kind} {self.real(parts[0], level - 1)}", level
        left, right = parts
        if (kind, right.kind) in (("+", "-"), ("*", "/")):
            kind, right = right.kind, right.parts[0]
        return f"{self.real(left, level)} {kind} {self.real(right, level - 1)}", level

    def function(self, indices: Sequence[Name], body: Term, *, is_whole: bool = False) -> str:
        text = self.whole(body) if is_whole else self.real(body, 99 if indices else _ARGUMENT)
        return f"(fun {' '.join(map(self.name, indices))} : Z => {text})" if indices else text

    def _entry(self, term: Term) -> tuple[str, int]:
        return " ".join([self.name(term.head), *map(self.whole, term.parts)]), _APPLIED if term.parts else 0

    def _whole(self, term: Term) -> tuple[str, int]:
        kind, parts = term.kind, term.parts
        if kind == "number" and term.head.denominator == 1:
            return str(term.head), 35 if term.head < 0 else 0
        if kind == "entry" and term.head.is_whole:
            return self._entry(term)
        if kind == "whole":
            return self._whole(parts[0])
        if kind == "^":
            return self._whole(parts[0] ** (term.head - 1) * parts[0])
        if kind == "exp":  # the kernel counts a power as whole only if its exponent is at least 0
            return " ".join(["Z.pow", *map(self.whole, base_and_exponent(term))]), _APPLIED
        if kind in _ON_WHOLES:
            return " ".join([_ON_WHOLES[kind], *map(self.whole, parts)]), _APPLIED
        if kind not in ("+", "*"):
            raise Unexportable("an index or a whole number has a quotient or a root in it")
        level, (left, right) = _LEVELS[kind], parts
        if (kind, right.kind) == ("+", "-"):
            kind, right = "-", right.parts[0]
        return f"{_bracketed(*self._whole(left), level)} {kind} {_bracketed(*self._whole(right), 39)}", level

    def within(self, index: Name, last: Term | None) -> str:
        """Say that the index is in its range, which need not end."""
        return f"among {self.whole(last)} {self.name(index)}" if last else f"(0 < {self.name(index)})%Z"

    def everywhere(self, claim: Term, ranges: Mapping[Name, Term | None]) -> str:
        """Say that the claim holds at each value of those indices that it has."""
        return self.over(ranges_in(claim, ranges), claim)

    def over(self, ranges: Mapping[Name, Term | None], claim: Term) -> str:
        text = " -> ".join([*(self.within(*one) for one in ranges.items()), self.real(claim, 99)])
        return f"forall {' '.join(map(self.name, ranges))} : Z, {text}" if ranges else text

    def declared(self, name: Name) -> str:
        return f"{self.name(name)} : {'Z -> ' * name.arity}{'Z' if name.is_whole else 'R'}"

    def signed(self, name: Name) -> str:
        """Say that the symbol has its sign, or that each entry of the array does."""
        indices = places(name.arity)
        value = entry(name, *map(entry, indices))
        sides = ["0", self._entry(value)[0]][:: -1 if name.sign in ("negative", "nonpositive") else 1]
        text = (" <= " if name.sign.startswith("non") else " < ").join(sides)
        text = f"({text})%Z" if name.is_whole else text
        return f"forall {' '.join(map(self.name, indices))} : Z, {text}" if indices else text


def ranges_in(claim: Term, ranges: Mapping[Name, Term | None]) -> dict[Name, Term | None]:
    return {index: last for index, last in ranges.items() if index in claim.free}


def places(count: int) -> tuple[Name, ...]:
    """Return names for the indices of an array, which may be any whole numbers."""
    return tuple(Name(f"i{place}", is_whole=True, tag=-1) for place in range(1, count + 1))


def _bracketed(text: str, level: int, most: int) -> str:
    return text if level <= most else f"({text})"


def conjunction(claims: Iterable[str]) -> str:
    return " /\\\n  ".join(f"({one})" for one in claims) or "True"


class Statement:
    """A theorem as terms: for all `symbols` that have their signs, the premises give the conclusions."""

    def __init__(self, theorem: Theorem) -> None:
        self.ranges = {name_of(index): term_of(last) for index, last in theorem.ranges.items()}
        self.premises = [*map(claim_of, theorem.premises)]
        self.conclusions = [*map(claim_of, theorem.conclusions)]
        everything = Term("", *self.ranges.values(), *self.premises, *self.conclusions)
        self.symbols = sorted(everything.free - self.ranges.keys())
