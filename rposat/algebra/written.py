"""A proof for people to read. Its author writes the prose, and its formulas come from the checked links.

The text is a Jinja template. A blank line ends a paragraph, "# " starts a heading, and **…** a lead. $…$ is
mathematics, and @key is the number of the lemma or display with that key. The methods of `Writer` fill it in.

The author picks a line of a link by the *shape* of each side: a list of terms, without their constants, in
any abbreviations. The constants are read from the line, and the line is shown only if the two are then equal.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from string import ascii_lowercase
from typing import Any, Literal, TypeAlias

from sympy import Dummy, Expr, Integer, Mul, sympify

from rposat.algebra.kernel.steps import SUPPOSED
from rposat.algebra.kernel.terms import Formula, Theorem, parts_of, remembered
from rposat.algebra.notation import Notation
from rposat.algebra.printing import plainly
from rposat.algebra.proof import shared_findings
from rposat.errors import InputError

# None stands for any side, which is then written as it is.
Shape: TypeAlias = Expr | int | Sequence[Expr | int] | None
# An expression multiplied out: each monomial with its constant.
Monomials = Mapping[Expr, Expr]
# The mark around the lead of each kind of passage.
_KINDS: dict[str, Any] = {"**": "paragraph", "%%": "lemma", "$$": "display"}


@dataclass(frozen=True)
class Passage:
    """A part of a written proof. `lead` opens it in bold, or is the number of a display.

    A passage of the kind "lemma" is only the line that names the lemma.
    """

    kind: Literal["heading", "lemma", "paragraph", "display"]
    text: str
    lead: str = ""


@dataclass(frozen=True)
class Shown:
    """A checked relation, with each side as its terms. If it has a condition, the prose must give it."""

    left: tuple[Expr, ...]
    sign: str
    right: tuple[Expr, ...]

    @property
    def flipped(self) -> "Shown":
        return replace(self, left=self.right, sign=self.sign.replace("≤", "≥"), right=self.left)

    def text(self, notation: Notation) -> str:
        return f"{notation.terms(self.left)} {self.sign} {notation.terms(self.right)}"


@dataclass(frozen=True)
class Lines:
    """Some checked formulas. Call it with two shapes to get the one formula that has them."""

    where: str
    formulas: Sequence[Formula]
    writer: "Writer"

    def __call__(self, left: Shape = None, right: Shape = None) -> Shown:
        first, *others = self.every(left, right)
        if others:
            raise self._error(f"{len(others) + 1} formulas, and not one,", left, right)
        return first

    def every(self, left: Shape = None, right: Shape = None) -> list[Shown]:
        """Return all that have these shapes, in their order."""
        found, fits = list[Shown](), [self.writer.fitter(shape) for shape in (left, right)]
        for _, relation in map(parts_of, self.formulas):
            if (first := fits[0](relation.left)) and (second := fits[1](relation.right)):
                found.append(Shown(first, "=" if relation.is_equality else "≤", second))
        if not found:
            raise self._error("no formula", left, right)
        return list(dict.fromkeys(found))

    def _error(self, count: str, *shapes: Shape) -> InputError:
        sides = ("…" if one is None else self.writer.notation.terms(_listed(one)) for one in shapes)
        wanted = " ≤ ".join(sides)
        return InputError(f"The written proof shows {wanted}, but there is {count} like it in {self.where}.")


@dataclass(frozen=True)
class Link:
    """What a link is `given` or supposes in a case, each `step` that it establishes, and what it `proves`."""

    given: Lines
    step: Lines
    proves: Lines


class Writer:
    """Fills in one written proof, from the links that the current check has proved."""

    def __init__(self, notation: Notation) -> None:
        self.notation = replace(notation, short={})
        with shared_findings() as found:
            self._theorems = {proof.id: finding.theorem for proof, finding in found.items()}
        self._numbers: dict[str, str] = {}
        self._lemmas, self._letters = 0, iter(ascii_lowercase)

    def passages(self, template: str, names: Mapping[str, Any]) -> tuple[Passage, ...]:
        """Fill in the template, which may use these names and the methods below."""
        from jinja2 import Environment, StrictUndefined

        tools = self.short, self.define, self.form, self.among, self.link, self.lemma, self.show
        environment = Environment(undefined=StrictUndefined, finalize=self._inline, optimized=False)
        text = environment.from_string(template).render(names, **{one.__name__: one for one in tools})
        return tuple(_passages(re.sub(r"@([\w-]*\w)", lambda key: self._number(key[1]), text)))

    def short(self, name: str, long: Expr) -> Expr:
        """Return a new abbreviation for an expression, which may itself hold abbreviations."""
        symbol = Dummy(name)
        self.notation.short[symbol] = sympify(long).xreplace(self.notation.short)
        return symbol

    def define(self, symbol: Expr, shape: Shape = None) -> Shown:
        """Return the equation that says what an abbreviation stands for."""
        return Shown((symbol,), "=", self.form(self.notation.short[symbol], shape))

    def form(self, expression: Expr, shape: Shape) -> tuple[Expr, ...]:
        """Return the terms of an expression in this shape."""
        if terms := self.fitter(shape)(expression):
            return terms
        wanted = self.notation.terms(_listed(shape))
        raise InputError(f"The written proof has {wanted} for {plainly(expression)}, which has another form.")

    def among(self, *premises: Any) -> Lines:
        """Return the formulas of named premises."""
        where = " or ".join(f"“{one.name}”" for one in premises)
        return Lines(where, [formula for one in premises for formula in one.formulas], self)

    def link(self, id: str) -> Link:
        theorem = self._theorem(id)
        given = [*theorem.premises, *(line.formula for line in theorem.lines if line.rule == SUPPOSED)]
        steps = [one.formula for one in theorem.lines if not one.rule.startswith((SUPPOSED, "given"))]
        parts = {"premises": given, "steps": steps, "conclusions": theorem.conclusions}
        return Link(*(Lines(f"the {name} of the link {id}", some, self) for name, some in parts.items()))

    def lemma(self, key: str, title: str, *ids: str, kind: str = "Lemma") -> str:
        """Open the next lemma, which stands for these links."""
        self._lemmas, self._letters = self._lemmas + 1, iter(ascii_lowercase)
        self._numbers[key] = str(self._lemmas)
        names = ", ".join(f"`{id.replace('-', '_')}`" for id in ids if self._theorem(id))
        return f"\n\n%%{kind} {self._lemmas} ({title}).%% [In Coq: {names}]\n\n"

    def show(self, *formulas: Shown, key: str = "", end: str = ".") -> str:
        """Display formulas on one line. With a key it is numbered, by the key itself before any lemma."""
        if key:
            self._numbers[key] = f"L{self._lemmas}{next(self._letters)}" if self._lemmas else key
        line = ",\N{EM SPACE}".join(one.text(replace(self.notation, displayed=True)) for one in formulas)
        return f"\n\n$${self._numbers.get(key, '')}$${line}{end}\n\n"

    def fitter(self, shape: Shape) -> Callable[[Expr], tuple[Expr, ...]]:
        """Return a function that gives an expression's terms in this shape, or () if it has another."""
        if shape is None:
            return lambda side: (side,)
        return partial(
            _fitted, {one: _monomials(one.xreplace(self.notation.short)) for one in _listed(shape)}
        )

    def _theorem(self, id: str) -> Theorem:
        if (theorem := self._theorems.get(id)) is None:
            raise InputError(f"The written proof names the link {id}, which was not proved.")
        return theorem

    def _number(self, key: str) -> str:
        if key not in self._numbers:
            raise InputError(f"The written proof refers to @{key}, but no lemma or display has that key.")
        return self._numbers[key]

    def _inline(self, value: Any) -> Any:
        if isinstance(value, Shown):
            return f"${value.text(self.notation)}$"
        return f"${self.notation.terms(_listed(value))}$" if isinstance(value, Expr | tuple) else value


def _listed(shape: Any) -> list[Expr]:
    return [sympify(one) for one in (shape if isinstance(shape, list | tuple) else [shape])]


def _fitted(terms: Mapping[Expr, Monomials], side: Expr) -> tuple[Expr, ...]:
    """Return the terms, each with the positive constant that makes their sum the side, or () if none do."""
    rest, waiting, constants = _monomials(side), dict(terms), {}
    while waiting:
        # A constant can be read from a monomial that no other waiting term has.
        sharers = Counter(monomial for own in waiting.values() for monomial in own)
        marks = ((term, one) for term, own in waiting.items() for one in own if sharers[one] == 1)
        term, mark = next(marks, (None, None))
        if mark not in rest:
            return (side,) if side == 0 and [*terms] == [0] else ()
        own = waiting.pop(term)
        constants[term] = rest[mark] / own[mark]
        rest = _collected([*rest.items(), *((one, -constants[term] * x) for one, x in own.items())])
    if rest or not all(one > 0 for one in constants.values()):
        return ()
    return tuple(_times(constants[term], term) for term in terms)


def _times(constant: Expr, term: Expr) -> Expr:
    """Multiply, but leave a bracket closed."""
    return Mul(constant, term, evaluate=False) if term.is_Add and constant != 1 else constant * term


@remembered
def _monomials(part: Expr) -> Monomials:
    """Multiply out an expression. What is under a root, a sum or a function is left as it is."""
    if part.is_Add:
        return _collected(pair for term in part.args for pair in _monomials(term).items())
    if part.is_Mul or (part.is_Pow and part.base.is_Add and part.exp.is_Integer and part.exp > 1):
        factors = part.args if part.is_Mul else [part.base] * int(part.exp)
        return reduce(_multiplied, map(_monomials, factors))
    if part.is_Pow and part.base.is_Add and (split := part.base.primitive())[0] != 1:
        return {split[1] ** part.exp: split[0] ** part.exp}  # sympy turns 3(n − 1) into 3n − 3
    is_constant = part.as_base_exp()[0].is_Rational
    return _collected([(Integer(1), part) if is_constant else (part, Integer(1))])


def _multiplied(first: Monomials, second: Monomials) -> Monomials:
    return _collected((x * y, a * b) for x, a in first.items() for y, b in second.items())


def _collected(pairs: Iterable[tuple[Expr, Expr]]) -> Monomials:
    totals: dict[Expr, Expr] = defaultdict(int)
    for monomial, constant in pairs:
        totals[monomial] += constant
    return {monomial: total for monomial, total in totals.items() if total != 0}


def _passages(text: str) -> Iterator[Passage]:
    for part in filter(None, (re.sub("[ \n]+", " ", one).strip() for one in re.split(r"\n *\n", text))):
        if part.startswith("# "):
            yield Passage("heading", part[2:])
        elif found := re.fullmatch(r"(\$\$|\*\*|%%)(.*?)\1 ?(.*)", part):
            yield Passage(_KINDS[found[1]], found[3], found[2])
        else:
            yield Passage("paragraph", part)
